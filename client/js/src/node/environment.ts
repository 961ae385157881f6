import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { DeniableError } from "../core/errors.js";

export function isSet(variable: string): boolean {
  const value = process.env[variable]?.trim().toLowerCase() ?? "";
  return !["", "0", "false", "no", "off"].includes(value);
}

export function ledgerPath(app: string, stateDir: string | undefined): string {
  if (stateDir !== undefined && (typeof stateDir !== "string" || !stateDir)) {
    throw new DeniableError("stateDir must be the path of a folder");
  }
  // Taken as it is, "~" would name a new folder, with a new budget, in each working directory.
  const folder = stateDir?.replace(/^~(?=$|[\\/])/, () => homedir());
  return resolve(folder ?? join(userStateDir(), "deniable"), `${app}.ledger`);
}

function userStateDir(): string {
  const { LOCALAPPDATA, XDG_STATE_HOME = "" } = process.env;
  if (process.platform === "win32") return LOCALAPPDATA || join(homedir(), "AppData", "Local");
  if (process.platform === "darwin") return join(homedir(), "Library", "Application Support");
  return isAbsolute(XDG_STATE_HOME) ? XDG_STATE_HOME : join(homedir(), ".local", "state");
}

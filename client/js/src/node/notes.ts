/** A process's notes: one file each, so that writing one needs no lock. */

import * as fs from "node:fs";
import { join } from "node:path";
import type { Notes } from "../host.js";
import { ifPresent, ignoringErrors, makeFile } from "./files.js";

const DRAFT = ".draft";

export class FileNotes implements Notes {
  constructor(private readonly folder: string) {}

  add(key: string, note: string): void {
    const path = join(this.folder, key);
    const file = makeFile(path + DRAFT);
    try {
      fs.writeFileSync(file, note);
      fs.fsyncSync(file);
      fs.renameSync(path + DRAFT, path);
    } finally {
      fs.closeSync(file);
      fs.rmSync(path + DRAFT, { force: true });
    }
  }

  all(): [key: string, note: string][] {
    return this.#names().flatMap((name): [string, string][] => {
      if (!/^\d+-[\da-f]+$/.test(name)) return [];
      const note = ifPresent(() => fs.readFileSync(join(this.folder, name), "utf8"));
      return note ? [[name, note]] : [];
    });
  }

  erase(key: string): void {
    ignoringErrors(() => fs.unlinkSync(join(this.folder, key)));
  }

  /** A process that was killed while writing leaves a draft, which may hold true values. */
  eraseDraftsBefore(moment: number): void {
    for (const name of this.#names()) {
      if (name.endsWith(DRAFT) && Number.parseInt(name, 10) < moment) this.erase(name);
    }
  }

  /** A folder that cannot be listed has none. The ledger shares the disk, and names the trouble. */
  #names(): string[] {
    let names: string[] = [];
    ignoringErrors(() => (names = fs.readdirSync(this.folder).sort()));
    return names;
  }
}

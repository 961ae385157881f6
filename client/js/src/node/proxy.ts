/** The proxy variables, which Node 20 does not read itself. */

export function proxyFor(target: URL): URL | undefined {
  const proxy = variable(`${target.protocol.slice(0, -1)}_proxy`) || variable("all_proxy");
  if (!proxy || isExempt(target)) return undefined;
  const address = proxy.includes("://") ? proxy : `http://${proxy}`;
  // Going around a proxy that cannot be used would show the device's address.
  if (!address.startsWith("http://") || !URL.canParse(address)) {
    throw new Error("the proxy variable does not name an HTTP proxy");
  }
  return new URL(address);
}

export function proxyHeaders({ username, password }: URL): Record<string, string> {
  if (!username) return {};
  const credentials = Buffer.from(decodeURIComponent(`${username}:${password}`));
  return { "Proxy-Authorization": `Basic ${credentials.toString("base64")}` };
}

function isExempt({ host, hostname }: URL): boolean {
  return variable("no_proxy")
    .split(",")
    .map((entry) => entry.trim().toLowerCase().replace(/^\.+/, ""))
    .some((entry) => {
      const matches = (name: string) => name === entry || name.endsWith(`.${entry}`);
      return entry === "*" || (entry && [host, hostname].some(matches));
    });
}

function variable(name: string): string {
  return process.env[name] ?? process.env[name.toUpperCase()] ?? "";
}

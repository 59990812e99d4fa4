import { isIPv4 } from "node:net";

const host = String.raw`(\[[0-9a-fA-F:.]+\]|[^\s:/@?#[\]]+)`;
const url = new RegExp(String.raw`^(https?)://${host}(?::(\d+))?/*$`);
const hostPort = new RegExp(String.raw`^${host}:\d+$`);

/** Gives each replica's host:port, and whether they speak plain text. */
export function parseAddresses(addresses: string, hasCA: boolean): { targets: string[]; plain: boolean } {
  const parsed = addresses.split(",").map((address) => parse(address.trim(), hasCA));
  const plain = parsed.every((one) => one.plain);
  if (!plain && parsed.some((one) => one.plain)) {
    throw new TypeError(`of the gate's addresses "${addresses}", some use TLS and some don't`);
  }
  return { targets: parsed.map((one) => one.target), plain };
}

function parse(address: string, hasCA: boolean): { target: string; plain: boolean } {
  const bare = hostPort.exec(address)?.[1];
  if (bare) {
    return { target: address, plain: !hasCA && isLoopback(bare) };
  }
  const [, scheme, name, port] = url.exec(address) ?? [];
  if (!name) {
    throw new TypeError(`the gate's address "${address}" must be http://HOST:PORT, https://HOST:PORT or HOST:PORT`);
  }
  const plain = scheme === "http";
  return { target: `${name}:${port ?? (plain ? "80" : "443")}`, plain };
}

function isLoopback(name: string): boolean {
  return name === "localhost" || name === "[::1]" || (isIPv4(name) && name.startsWith("127."));
}

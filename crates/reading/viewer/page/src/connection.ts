// Requests to the server. While it does not answer they wait, and once it does they are made again.

import { byId } from "./dom";
import { addressOfView, state } from "./state";

export type Query = Record<string, string | number>;

/** A request may take long, so after this time a cheap one finds out whether the server is there. */
const PATIENCE_MS = 2000;
const PROBE_MS = 4000;
const RETRY_MS = 500;
const FORBIDDEN = 403;
const SILENT = "The server does not answer. Is `skewline view` still running, and the tunnel open? This page keeps trying.";
const REFUSED = "This address lacks the token of the server that is running now.";

/** Ends all requests that are under way. */
let line = new AbortController();
let check: Promise<void> | null = null;

function pause(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** Earlier entries of the history have the token of a server that is gone. */
function currentToken(): string {
  const given = new URLSearchParams(location.search).get("token") ?? "";
  const replaced = (sessionStorage.getItem("replaced") ?? "").split(" ");
  return (replaced.includes(given) && sessionStorage.getItem("token")) || given;
}

function urlOf(route: string, query: Query = {}): string {
  const all = new URLSearchParams({ token: currentToken() });
  for (const [name, value] of Object.entries({ ...query, run: state.run })) all.set(name, String(value));
  return `api/${route}?${all.toString()}`;
}

async function probe(): Promise<void> {
  for (;;) {
    const response = await fetch(urlOf("progress"), { signal: AbortSignal.timeout(PROBE_MS) }).catch(() => null);
    byId("outage").hidden = response !== null && response.status !== FORBIDDEN;
    if (byId("outage").hidden) return;
    byId("trouble").textContent = response ? REFUSED : SILENT;
    line.abort();
    line = new AbortController();
    await pause(RETRY_MS);
  }
}

/** Ends when the server answers. */
function reach(): Promise<void> {
  return (check ??= probe().finally(() => (check = null)));
}

async function attempt(url: string): Promise<[Response, string] | null> {
  const watch = setInterval(() => void reach(), PATIENCE_MS);
  try {
    const response = await fetch(url, { signal: line.signal });
    return response.status === FORBIDDEN ? null : [response, await response.text()];
  } catch {
    return null;
  } finally {
    clearInterval(watch);
  }
}

/** Fails only if the server says why. */
export async function ask<T>(route: string, query: Query = {}): Promise<T> {
  for (;;) {
    const [response, text] = (await attempt(urlOf(route, query))) ?? [];
    if (response?.ok && text) return JSON.parse(text) as T;
    if (response) throw new Error(text);
    await Promise.all([reach(), pause(RETRY_MS)]);
  }
}

const address = byId<HTMLInputElement>("address");
address.oninput = () => address.setCustomValidity("");
byId("outage").onsubmit = (event) => {
  event.preventDefault();
  const [, port, token] = /^\s*(?:http:\/\/)?(?:127\.0\.0\.1|localhost|\[::1\]):(\d+)\/?\?token=(\w+)/.exec(address.value) ?? [];
  if (!port || !token) {
    address.setCustomValidity("That is not an address that `skewline view` prints.");
    address.reportValidity();
    return;
  }
  // A server that refuses us is the right one, and a tunnel may reach it by another port than it prints.
  const target = new URL(addressOfView());
  Object.assign(target, { search: `token=${token}` }, byId("trouble").textContent === SILENT && { port });
  const replaced = [sessionStorage.getItem("replaced"), new URLSearchParams(location.search).get("token")];
  sessionStorage.setItem("replaced", replaced.join(" "));
  sessionStorage.setItem("token", token);
  // An address that differs from the last in no more than its hash is not loaded anew.
  if (target.origin === location.origin && target.search === location.search) location.reload();
  else location.replace(target);
};

// Calls the server. Paths are relative, so the page also works under a proxy's prefix.

import { askForKey, key } from "./key.js";
import { ServerError } from "./problems.js";

export const UNREACHABLE = "The server cannot be reached.";

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
export async function call(path, options = {}) {
  for (;;) {
    const headers = new Headers(key ? { Authorization: `Bearer ${key}` } : {});
    const response = await fetch(path, { ...options, headers }).catch(() => {
      throw new Error(UNREACHABLE);
    });
    if (response.ok) return response;
    if (response.status === 401 && (await askForKey())) continue;
    const body = await response.json().catch(() => null);
    throw new ServerError(body?.error ?? { message: `status ${response.status}` });
  }
}

/** @param {string} path */
export const get = async (path) => (await call(path)).json();

/**
 * The server-sent events that answer a request, up to the one that says it is done.
 * @param {string} path
 * @param {object} request
 * @param {AbortSignal} signal
 */
export async function* stream(path, request, signal) {
  const response = await call(path, { method: "POST", body: JSON.stringify(request), signal });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const piece = await reader?.read().catch(() => undefined);
    if (!piece || piece.done) throw new Error("The connection ended before the reply did.");
    const lines = (rest + piece.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines.filter((line) => line.startsWith("data: "))) {
      signal.throwIfAborted();
      if (line === "data: [DONE]") return;
      const event = JSON.parse(line.slice("data: ".length));
      if (event.error) throw new ServerError(event.error);
      if (event.type?.endsWith(".done")) return;
      yield event;
    }
  }
}

/** @param {Record<string, string>} models */
export function openRealtime(models) {
  const url = new URL(`v1/realtime?${new URLSearchParams(models)}`, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  // A subprotocol may hold only some characters, so the others are percent-encoded.
  const encoded = key.replace(/[^\w.-]/g, (it) => `%${it.charCodeAt(0).toString(16)}`);
  return new WebSocket(url, ["realtime", ...(key ? [`openai-insecure-api-key.${encoded}`] : [])]);
}

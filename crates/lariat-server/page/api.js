// Calls the server. Paths are relative, so the page also works under a proxy's prefix.

import { byId } from "./dom.js";

export async function call(path, options = {}) {
  for (;;) {
    const key = sessionStorage.getItem("key");
    const headers = key ? { Authorization: `Bearer ${key}` } : {};
    const response = await fetch(path, { ...options, headers }).catch((error) => {
      throw error.name === "AbortError" ? error : new Error("The server cannot be reached.");
    });
    if (response.ok) return response;
    if (response.status === 401 && (await askForKey(Boolean(key)))) continue;
    const body = await response.json().catch(() => null);
    throw new Error(body?.error?.message ?? `The server answered ${response.status}.`);
  }
}

export function post(path, request, signal) {
  return call(path, { method: "POST", body: JSON.stringify(request), signal });
}

async function askForKey(wasRefused) {
  const [dialog, input] = [byId("key-dialog"), byId("key")];
  byId("key-refused").hidden = !wasRefused;
  input.value = "";
  dialog.showModal();
  await new Promise((closed) => dialog.addEventListener("close", closed, { once: true }));
  const isGiven = input.checkValidity();
  if (isGiven) sessionStorage.setItem("key", input.value.trim());
  return isGiven;
}

/** The server-sent events of a response, up to the one that says it is done. */
export async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const { value, done } = await reader.read();
    if (done) throw new Error("The connection ended before the reply did.");
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const line of lines.filter((line) => line.startsWith("data: "))) {
      if (line === "data: [DONE]") return;
      const event = JSON.parse(line.slice("data: ".length));
      if (event.error) throw new Error(event.error.message);
      if (event.type?.endsWith(".done")) return;
      yield event;
    }
  }
}

// The server's API key, which is kept until the tab is closed.

import { byId } from "./dom.js";

export let key = "";
/** @type {Promise<boolean> | undefined} */
let asking;

// Where storage is blocked these throw, and the key lasts until a reload.
try {
  key = sessionStorage.getItem("key") ?? "";
} catch {}

/** Gives whether the user has entered one. Requests that need it at the same time share a dialog. */
export function askForKey() {
  asking ??= ask().finally(() => {
    asking = undefined;
  });
  return asking;
}

async function ask() {
  const [dialog, input] = [byId("key-dialog", HTMLDialogElement), byId("key", HTMLInputElement)];
  byId("key-refused", HTMLElement).hidden = !key;
  input.value = "";
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((closed) => dialog.addEventListener("close", closed, { once: true }));
  if (dialog.returnValue !== "save") return false;
  key = input.value.trim();
  try {
    sessionStorage.setItem("key", key);
  } catch {}
  return true;
}

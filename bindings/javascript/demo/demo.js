// Loads a model, chats with it, and stops either. `?hub=URL` names a mirror of the hub.

import { CancelledError, Engine } from "lariat";

/** @type {(selector: string) => HTMLInputElement} */
const find = (selector) => /** @type {HTMLInputElement} */ (document.querySelector(selector));
const [status, bar] = [
  find("[role=status]"),
  /** @type {HTMLProgressElement} */ (document.querySelector("progress")),
];

/** @type {Engine | undefined} */
let engine;
/** @type {import("lariat").Session | undefined} */
let chat;

/** @param {(signal: AbortSignal) => Promise<string>} work It gives the status to show at its end. */
async function untilStopped(work) {
  const stop = new AbortController();
  find("#stop").onclick = () => stop.abort();
  setBusy(true);
  status.textContent = await work(stop.signal).catch((error) =>
    error instanceof CancelledError ? "Stopped." : error.message,
  );
  setBusy(false);
}

/** @param {boolean} isBusy */
function setBusy(isBusy) {
  find("#load button").disabled = find("#file").disabled = isBusy;
  find("#send button").disabled = isBusy || !chat;
  find("#stop").disabled = !isBusy;
  bar.hidden = true;
}

/** @param {import("lariat").Progress} progress */
function show({ stage, item, done, total }) {
  status.textContent = `${stage} ${item}`;
  bar.hidden = false;
  if (total) bar.value = done / total;
  else bar.removeAttribute("value");
}

/** @param {import("lariat").ModelSource} source */
function load(source) {
  return untilStopped(async (signal) => {
    status.textContent = "Starting.";
    await engine?.close();
    chat = undefined;
    const storage = { endpoint: new URLSearchParams(location.search).get("hub") ?? undefined };
    engine = await Engine.load(source, { storage, signal, onProgress: show });
    chat = engine.session({ temperature: 0 });
    find("#chat").replaceChildren();
    return `${engine.status.model?.name} is ready.`;
  });
}

/** @param {string} role */
function addParagraph(role) {
  return find("#chat").appendChild(Object.assign(document.createElement("p"), { className: role }));
}

find("#load").onsubmit = (event) => {
  event.preventDefault();
  load(find("#source").value.trim());
};

find("#file").onchange = () => {
  const files = Array.from(find("#file").files ?? []);
  if (files.length) load(files);
};

find("#send").onsubmit = (event) => {
  event.preventDefault();
  const [session, text] = [chat, find("#message").value];
  if (!session) return;
  find("#message").value = "";
  addParagraph("user").append(text);
  untilStopped(async (signal) => {
    status.textContent = "Replying.";
    const [task, paragraph] = [session.send(text, { signal }), addParagraph("assistant")];
    for await (const piece of task.text()) paragraph.append(piece);
    const { usage, timings } = await task;
    return `${usage.completionTokens} tokens in ${timings.decode.toFixed(1)} s.`;
  });
};

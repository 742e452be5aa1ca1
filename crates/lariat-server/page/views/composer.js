// The box in which the user writes, with its pictures and its buttons.

import { setDraft } from "../chats.js";
import { button, byId, element, setText } from "../dom.js";
import { canSee, chosenModel, modelsThat } from "../models.js";
import { failure } from "../problems.js";
import { canSend, send } from "../replies.js";
import { toggleDictation } from "../sound/dictation.js";
import { toggleVoice } from "../sound/voice.js";
import { notify, state } from "../state.js";

const box = byId("prompt", HTMLTextAreaElement);
const files = byId("files", HTMLInputElement);
const attachments = byId("attachments", HTMLElement);
const attach = byId("attach", HTMLButtonElement);
const dictate = byId("dictate", HTMLButtonElement);
const voice = byId("voice", HTMLButtonElement);
const primary = byId("send", HTMLButtonElement);

/** @type {string[] | undefined} */
let shownImages;

export const focusBox = () => box.focus();

/** @param {KeyboardEvent} event */
export const isSendKey = (event) => event.key === "Enter" && !event.shiftKey && !event.isComposing;

function fitBox() {
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight}px`;
}

/**
 * @param {string} src
 * @param {number} index
 */
function attachment(src, index) {
  return button(element("img", { src, alt: `Remove image ${index + 1}` }), () => {
    setDraft(state.chat, { images: state.chat.draft.images.toSpliced(index, 1) });
    focusBox();
  });
}

export function drawComposer() {
  const { text, images } = state.chat.draft;
  if (box.value !== text) {
    box.value = text;
    fitBox();
  }
  if (images !== shownImages) attachments.replaceChildren(...images.map(attachment));
  shownImages = images;

  const [hears, speaks] = ["transcribe", "speak"].map((it) => modelsThat(it).length > 0);
  attach.hidden = !canSee();
  dictate.hidden = !hears;
  dictate.ariaPressed = String(state.dictation === "recording");
  voice.hidden = !(hears && speaks && chosenModel());
  voice.ariaPressed = String(Boolean(state.voice));
  setText(primary, state.running ? "Stop" : "Send");
  primary.classList.toggle("stop", Boolean(state.running));
  primary.disabled = !state.running && !canSend();
}

/**
 * @param {File} file
 * @returns {Promise<string>}
 */
function dataUrl(file) {
  return new Promise((resolve, reject) => {
    if (!file.type.startsWith("image/")) return reject(new Error(`${file.name} is not an image.`));
    const reader = new FileReader();
    reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
    reader.onload = () => resolve(String(reader.result));
    reader.readAsDataURL(file);
  });
}

/** @param {File[]} chosen */
async function addImages(chosen) {
  if (!canSee()) return notify(failure(new Error("This model cannot see images.")));
  const { chat } = state;
  for (const file of chosen) {
    await dataUrl(file).then(
      (url) => setDraft(chat, { images: [...chat.draft.images, url] }),
      (error) => notify(failure(error)),
    );
  }
}

/**
 * @param {Event} event
 * @param {DataTransfer | null} data
 */
function takeFiles(event, data) {
  if (!data?.files.length) return;
  event.preventDefault();
  addImages([...data.files]);
}

export function connectComposer() {
  box.oninput = () => {
    fitBox();
    setDraft(state.chat, { text: box.value });
  };
  box.onkeydown = (event) => {
    if (!isSendKey(event)) return;
    event.preventDefault();
    send();
  };
  primary.onclick = () => {
    if (state.running) state.running.controller.abort();
    else send();
    focusBox();
  };
  dictate.onclick = toggleDictation;
  voice.onclick = toggleVoice;
  attach.onclick = () => files.click();
  files.onchange = () => {
    addImages([...(files.files ?? [])]);
    files.value = "";
  };
  // Office programs put a picture of copied text on the clipboard too.
  box.onpaste = (event) => {
    if (!event.clipboardData?.getData("text/plain")) takeFiles(event, event.clipboardData);
  };
  document.ondrop = (event) => takeFiles(event, event.dataTransfer);
  document.ondragover = (event) => event.preventDefault();
  window.onresize = fitBox;
  box.disabled = false;
  focusBox();
}

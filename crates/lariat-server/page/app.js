// The conversation, the composer and the model picker.

import { call, events, post } from "./api.js";
import { button, byId, element, notify } from "./dom.js";
import { Reply } from "./reply.js";
import { offerDictation, readAloudButton, stopReading } from "./voice.js";

const [picker, prompt, log, scroller] = ["model", "prompt", "messages", "scroller"].map(byId);
const NEAR_THE_END_PX = 60;

/** The capabilities of each model. */
const models = new Map();
/** What was asked, and the text of its reply. */
let turns = [];
let running = null;
let retry = null;

const can = (model, feature) => models.get(model)?.includes(feature) ?? false;
const modelFor = (feature) => [...models.keys()].find((model) => can(model, feature));
const attached = () => Array.from(byId("attachments").querySelectorAll("img"), (image) => image.src);

function refresh() {
  byId("send").hidden = Boolean(running);
  byId("stop").hidden = !running;
  byId("send").disabled = !picker.value || !(prompt.value.trim() || attached().length);
  byId("attach").hidden = !can(picker.value, "image_input");
  prompt.style.height = "auto";
  prompt.style.height = `${prompt.scrollHeight}px`;
}

function follow(change) {
  const wasAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_THE_END_PX;
  change();
  if (wasAtEnd) scroller.scrollTop = scroller.scrollHeight;
}

async function findModels() {
  const { data } = await (await call("v1/models")).json();
  notify("Loading the models…");
  let failure;
  for (const { id, capabilities, likely_capabilities: likely } of data) {
    try {
      // A server may offer dozens of models, so one is loaded to find out only if its files leave a doubt.
      const isClear = likely?.length && !(likely.includes("transcribe") && likely.includes("completion"));
      const ask = async () => (await (await call(`v1/models/${encodeURIComponent(id)}`)).json()).capabilities;
      models.set(id, capabilities ?? (isClear ? likely : await ask()));
      if (can(id, "chat")) picker.append(element("option", { value: id }, id));
      refresh();
    } catch (error) {
      failure = new Error(`${id}: ${error.message}`);
    }
  }
  notify(failure ?? (picker.value ? "" : "None of this server's models can chat."));
  if (modelFor("transcribe")) {
    offerDictation(byId("dictate"), modelFor("transcribe"), (text) => {
      prompt.value = [prompt.value.trimEnd(), text].filter(Boolean).join(" ");
      prompt.focus();
      refresh();
    });
  }
}

function send() {
  if (running || byId("send").disabled) return;
  const [text, images] = [prompt.value.trim(), attached()];
  const parts = images.map((url) => ({ type: "image_url", image_url: { url } }));
  turns.push({ asked: images.length ? [...parts, { type: "text", text }] : text, answer: "" });
  const pictures = images.map((src) => element("img", { src, alt: "Attached image" }));
  log.append(element("article", { className: "user" }, ...pictures, text));
  prompt.value = "";
  byId("attachments").replaceChildren();
  answer();
}

/** Replies to the last turn. Earlier ones with no reply are left out, since templates want turns to alternate. */
async function answer() {
  const turn = turns.at(-1);
  const earlier = turns.slice(0, -1).filter(({ answer }) => answer);
  const messages = earlier.flatMap(({ asked, answer }) => [
    { role: "user", content: asked },
    { role: "assistant", content: answer },
  ]);
  messages.push({ role: "user", content: turn.asked });

  const reply = new Reply(follow);
  retry?.remove();
  log.append(reply.node);
  running = new AbortController();
  notify();
  refresh();
  scroller.scrollTop = scroller.scrollHeight;
  let failure;
  try {
    const request = { model: picker.value, messages, stream: true, trim: true };
    for await (const chunk of events(await post("v1/chat/completions", request, running.signal))) reply.add(chunk);
  } catch (error) {
    failure = error;
  }
  running = null;
  turn.answer = reply.text;
  retry = button("Retry", () => {
    reply.node.remove();
    answer();
  });
  const voice = reply.text && modelFor("speak");
  reply.end([...(voice ? [readAloudButton(voice, () => reply.spoken)] : []), retry], failure);
  refresh();
}

function attach(files) {
  if (!can(picker.value, "image_input")) return notify(new Error("This model cannot see images."));
  for (const file of files) {
    if (!file.type.startsWith("image/")) {
      notify(new Error(`${file.name} is not an image.`));
      continue;
    }
    const reader = new FileReader();
    reader.onerror = () => notify(new Error(`${file.name} cannot be read.`));
    reader.onload = () => {
      const remove = button(element("img", { src: reader.result, alt: `Remove ${file.name}` }), () => {
        remove.remove();
        refresh();
      });
      byId("attachments").append(remove);
      refresh();
    };
    reader.readAsDataURL(file);
  }
}

function takeFiles(event, { files }) {
  if (files.length === 0) return;
  event.preventDefault();
  attach(files);
}

byId("composer").onsubmit = (event) => {
  event.preventDefault();
  send();
  prompt.focus();
};
prompt.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  send();
};
document.onkeydown = ({ key }) => {
  if (key === "Escape") running?.abort();
};
byId("stop").onclick = () => {
  running?.abort();
  prompt.focus();
};
byId("new-chat").onclick = () => {
  running?.abort();
  stopReading();
  turns = [];
  log.replaceChildren();
  prompt.focus();
};
byId("attach").onclick = () => byId("files").click();
byId("files").onchange = ({ target }) => {
  attach(target.files);
  target.value = "";
};
// Office programs put a picture of copied text on the clipboard too.
prompt.onpaste = (event) => {
  if (!event.clipboardData.getData("text/plain")) takeFiles(event, event.clipboardData);
};
document.ondrop = (event) => takeFiles(event, event.dataTransfer);
document.ondragover = (event) => event.preventDefault();
prompt.oninput = picker.onchange = refresh;

findModels().catch(notify);

// The dialog for a conversation's system prompt and sampling. Each field is named as in the API.

import { setSummary } from "../chats.js";
import { byId } from "../dom.js";
import { silence } from "../sound/owner.js";
import { state } from "../state.js";

const form = byId("settings", HTMLFormElement);
const system = byId("system", HTMLTextAreaElement);
const numbers = [...form.querySelectorAll("input")];

export function showSettings() {
  // Voice mode would go on with the settings that it began with.
  if (state.voice) silence();
  const { chat } = state;
  system.value = chat.system;
  for (const input of numbers) input.value = String(chat.sampling[input.name] ?? "");
  form.onsubmit = ({ submitter }) => {
    if (submitter?.id !== "save-settings") return;
    const given = numbers.filter(({ value }) => value).map((it) => [it.name, it.valueAsNumber]);
    setSummary(chat, { system: system.value.trim(), sampling: Object.fromEntries(given) });
  };
  byId("settings-dialog", HTMLDialogElement).showModal();
}

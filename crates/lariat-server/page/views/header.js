// The model picker, and the buttons beside it.

import { chooseModel, newChat } from "../chats.js";
import { byId, element } from "../dom.js";
import { chosenModel, modelsThat } from "../models.js";
import { silence } from "../sound/owner.js";
import { changed, state } from "../state.js";
import { focusBox } from "./composer.js";
import { showSettings } from "./settings.js";

const picker = byId("model", HTMLSelectElement);
const listToggle = byId("show-chats", HTMLButtonElement);

export function drawHeader() {
  const offered = modelsThat("chat");
  if (offered.join("\n") !== Array.from(picker.options, ({ value }) => value).join("\n")) {
    picker.replaceChildren(...offered.map((id) => element("option", { value: id }, id)));
  }
  if (picker.value !== chosenModel()) picker.value = chosenModel();
  listToggle.ariaExpanded = String(state.isListShown);
  document.body.classList.toggle("listing", state.isListShown);
}

export function connectHeader() {
  picker.onchange = () => {
    const model = picker.value;
    // Voice mode would go on with the model that it began with.
    if (state.voice) silence();
    chooseModel(model);
  };
  listToggle.onclick = () => {
    state.isListShown = !state.isListShown;
    changed();
  };
  byId("show-settings", HTMLButtonElement).onclick = showSettings;
  byId("new-chat", HTMLButtonElement).onclick = () => {
    newChat();
    focusBox();
  };
}

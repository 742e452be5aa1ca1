// The list of conversations, and the dialog that renames, exports or deletes one.

/** @import { Chat } from "../state.js" */

import { deleteChat, exportChat, openChat, setSummary, titleOf } from "../chats.js";
import { button, byId, element, setChildren, setText } from "../dom.js";
import { state } from "../state.js";
import { focusBox } from "./composer.js";

const list = byId("chats", HTMLElement);
const dialog = byId("chat-dialog", HTMLDialogElement);
const name = byId("chat-name", HTMLInputElement);

/** @type {WeakMap<Chat, { node: HTMLElement, open: HTMLElement, more: HTMLElement }>} */
const rows = new WeakMap();

/** @param {Chat} chat */
function manage(chat) {
  name.value = titleOf(chat);
  byId("chat-form", HTMLFormElement).onsubmit = ({ submitter }) => {
    if (submitter?.id === "rename") setSummary(chat, { title: name.value.trim() });
  };
  byId("export", HTMLButtonElement).onclick = () => exportChat(chat);
  byId("delete", HTMLButtonElement).onclick = () => {
    if (!confirm(`Delete “${titleOf(chat)}”? This cannot be undone.`)) return;
    dialog.close();
    deleteChat(chat);
    byId("new-chat", HTMLElement).focus();
  };
  dialog.showModal();
  name.select();
}

/** @param {Chat} chat */
function newRow(chat) {
  const open = button("", () => openChat(chat.id).then(focusBox));
  const more = button("⋯", () => manage(chat));
  return { node: element("li", {}, open, more), open, more };
}

export function drawList() {
  const chats = [...state.chats.values()].sort((a, b) => b.updated - a.updated);
  const nodes = chats.map((chat) => {
    const row = rows.get(chat) ?? newRow(chat);
    rows.set(chat, row);
    setText(row.open, titleOf(chat));
    row.open.ariaCurrent = String(chat === state.chat);
    row.more.ariaLabel = `Rename, export or delete ${titleOf(chat)}`;
    return row.node;
  });
  setChildren(list, nodes);
}

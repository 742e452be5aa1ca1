// What can be done to a conversation. Each action changes the state, and saves what it changed.

/** @import { Change } from "./database.js" */
/** @import { Chat, Message, Reply, Summary, Turn } from "./state.js" */

import { element } from "./dom.js";
import * as saving from "./saving.js";
import { silence } from "./sound/owner.js";
import { changed, emptyChat, newId, notify, state } from "./state.js";

const OPENING_LENGTH = 80;

/**
 * @param {Chat} chat
 * @param {Change[]} changes
 */
function keep(chat, ...changes) {
  // A reply may end after its conversation was deleted.
  if (chat !== state.chat && !state.chats.has(chat.id)) return;
  if (!state.chats.has(chat.id)) history.replaceState(null, "", `#${chat.id}`);
  state.chats.set(chat.id, chat);
  saving.save(chat, ...changes);
  changed();
}

/**
 * @param {Chat} chat
 * @param {Partial<Summary>} fields
 * @returns {Change[]}
 */
function assign(chat, fields) {
  Object.assign(chat, fields);
  return Object.keys(fields).map((name) => ["summaries", /** @type {keyof Summary} */ (name)]);
}

/**
 * @param {Chat} chat
 * @param {Partial<Summary>} fields
 */
export function setSummary(chat, fields) {
  keep(chat, ...assign(chat, fields));
}

/** @param {string} model */
export function chooseModel(model) {
  state.chat.model = model;
  if (state.chats.has(state.chat.id)) setSummary(state.chat, { model });
  changed();
}

/**
 * @param {Chat} chat
 * @param {Partial<Message>} parts
 * @returns {Change[]}
 */
function assignDraft(chat, parts) {
  chat.draft = { ...chat.draft, ...parts };
  return Object.keys(parts).map((part) => [part === "text" ? "drafts" : "images"]);
}

/**
 * @param {Chat} chat
 * @param {Partial<Message>} parts
 */
export function setDraft(chat, parts) {
  keep(chat, ...assignDraft(chat, parts));
}

/**
 * Takes `removed` out and puts `added` in, together with a change to the draft.
 * @param {Chat} chat
 * @param {{ removed?: Turn[], added?: Turn[], draft?: Message }} change
 */
export function setTurns(chat, { removed = [], added = [], draft }) {
  const ids = new Set([...removed, ...added].map(({ id }) => id));
  chat.turns = [...chat.turns.filter(({ id }) => !ids.has(id)), ...added];
  chat.turns.sort((a, b) => (a.id < b.id ? -1 : 1));
  const opening = chat.turns[0]?.text.slice(0, OPENING_LENGTH) ?? "";
  /** @type {Change[]} */
  const changes = [...ids].flatMap((id) => [
    ["turns", id],
    ["replies", id],
  ]);
  const summary = assign(chat, { opening, updated: Date.now() });
  keep(chat, ...changes, ...summary, ...assignDraft(chat, draft ?? {}));
}

/**
 * Its id comes after the last turn's, even if the clock has been put back.
 * @param {Chat} chat
 * @param {Message} message
 * @returns {Turn}
 */
export function nextTurn(chat, message) {
  const [id, last] = [newId(), chat.turns.at(-1)?.id ?? ""];
  return {
    ...message,
    id: id > last ? id : id.replace(/^\d+/, `${Number.parseInt(last, 10) + 1}`),
  };
}

/**
 * @param {Chat} chat
 * @param {string} id
 * @param {Reply} reply
 */
export function setReply(chat, id, reply) {
  chat.turns = chat.turns.map((turn) => (turn.id === id ? { ...turn, reply } : turn));
  keep(chat, ["replies", id]);
}

/** @param {Chat} chat */
function isEmpty({ title, system, sampling, turns, draft }) {
  const count = Object.keys(sampling).length + turns.length + draft.images.length;
  return count === 0 && !(title || system || draft.text);
}

/** @param {Chat} chat */
function show(chat) {
  const left = state.chat;
  state.isListShown = false;
  if (chat !== left) {
    silence();
    state.running?.controller.abort();
    Object.assign(state, { chat, editing: undefined });
    if (state.chats.has(left.id) && isEmpty(left)) saving.forget(left);
  }
  const place = state.chats.has(chat.id) ? `#${chat.id}` : location.pathname + location.search;
  history.replaceState(null, "", place);
  notify();
}

export function newChat() {
  show(emptyChat(state.chat.model));
}

/** @param {string} id */
export async function openChat(id) {
  const chat = state.chats.get(id);
  if (chat && (await saving.load(chat))) show(chat);
}

/** @param {Chat} chat */
export function deleteChat(chat) {
  saving.forget(chat);
  if (chat === state.chat) newChat();
  changed();
}

/** @param {Chat} chat */
export const titleOf = ({ title, opening }) => title || opening || "New conversation";

/** @param {Chat} chat */
export async function exportChat(chat) {
  if (!(await saving.load(chat))) return;
  const { model, system, sampling, turns, draft } = chat;
  const content = { version: 1, title: titleOf(chat), model, system, sampling, turns, draft };
  const file = new Blob([JSON.stringify(content, null, 2)], { type: "application/json" });
  const href = URL.createObjectURL(file);
  element("a", { href, download: `${titleOf(chat)}.json` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Opens the conversation that the address names, so each tab keeps its own over a reload. */
export async function restoreChats() {
  await saving.start((deleted) => {
    if (deleted !== state.chat) return;
    newChat();
    if (deleted.draft.text || deleted.draft.images.length) setDraft(state.chat, deleted.draft);
    if (deleted.turns.length) notify({ text: "That conversation was deleted in another tab." });
  });
  window.onhashchange = () => openChat(location.hash.slice(1));
  await openChat(location.hash.slice(1));
  changed();
}

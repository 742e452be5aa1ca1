// Keeps the database and the other tabs in step with this one. What cannot be written stays in
// memory, and is written with a later change.

/** @import { Change } from "./database.js" */
/** @import { Chat } from "./state.js" */

import * as database from "./database.js";
import { failure } from "./problems.js";
import { changed, emptyChat, state } from "./state.js";

const tabs = new BroadcastChannel("lariat");
/** @type {Map<Chat, Map<string, Change>>} */
const unsaved = new Map();
/** @type {WeakSet<Chat>} */
const stored = new WeakSet();
/** Counts this tab's changes, so that a read which one has overtaken can be repeated. */
let revision = 0;

/** @param {unknown} error */
function report(error) {
  const { cause, text } = failure(error);
  const reasons = new Map([
    ["QuotaExceededError", "This browser's storage is full. Delete a conversation to make room."],
    ["VersionError", "A newer Lariat has stored this browser's conversations, and can open them."],
  ]);
  const reason = error instanceof Error ? reasons.get(error.name) : undefined;
  const words = `${reason ?? "This browser's storage is blocked."} What is new lasts until you close the tab, unless you export it.`;
  if (state.notices.storage?.text === words) return;
  state.notices.storage = { text: words, cause: cause ?? text, isError: true };
  changed();
}

function withdrawReport() {
  if (unsaved.size > 0 || !state.notices.storage) return;
  state.notices.storage = undefined;
  changed();
}

/**
 * @param {Chat} chat
 * @param {Change[]} changes
 */
export async function save(chat, ...changes) {
  revision += 1;
  const isKeystroke = changes.length === 1 && changes[0]?.[0] === "drafts";
  const all = [...changes, ...(isKeystroke ? [] : (unsaved.get(chat)?.values() ?? []))];
  const isNew = !stored.has(chat);
  stored.add(chat);
  try {
    await database.write(chat, all, isNew);
    for (const change of all) unsaved.get(chat)?.delete(change.join());
    if (unsaved.get(chat)?.size === 0) unsaved.delete(chat);
    if (isNew || !isKeystroke) tabs.postMessage(chat.id);
    withdrawReport();
  } catch (error) {
    if (isNew) stored.delete(chat);
    if (!state.chats.has(chat.id)) return;
    const left = unsaved.get(chat) ?? new Map();
    for (const change of all) left.set(change.join(), change);
    unsaved.set(chat, left);
    report(error);
  }
}

/** @param {Chat} chat */
export async function forget(chat) {
  revision += 1;
  state.chats.delete(chat.id);
  unsaved.delete(chat);
  try {
    await database.remove(chat.id);
    tabs.postMessage(chat.id);
    withdrawReport();
  } catch (error) {
    report(error);
  }
  // There may be room for these now.
  for (const other of unsaved.keys()) save(other);
}

/**
 * @template T
 * @param {() => Promise<T>} read
 */
async function current(read) {
  for (;;) {
    const before = revision;
    const found = await read();
    if (revision === before) return found;
  }
}

/**
 * Gives whether its turns are there. The text in this tab's box is never replaced.
 * @param {Chat} chat
 */
export async function load(chat) {
  if (chat.isLoaded || unsaved.has(chat)) return true;
  try {
    const { turns, draft } = await current(() => database.readContent(chat.id));
    Object.assign(chat, { turns, isLoaded: true }, chat === state.chat ? {} : { draft });
  } catch (error) {
    report(error);
  }
  return chat.isLoaded;
}

/** @param {import("./state.js").Summary} summary */
function adopt(summary) {
  const chat = state.chats.get(summary.id) ?? emptyChat();
  if (unsaved.has(chat)) return;
  Object.assign(chat, summary, { isLoaded: false });
  stored.add(chat);
  state.chats.set(chat.id, chat);
}

/** @param {(chat: Chat) => void} onDeleted Gets what another tab has deleted. */
export async function start(onDeleted) {
  tabs.onmessage = async ({ data: id }) => {
    const found = await current(() => database.readSummaries(id)).catch(report);
    const known = state.chats.get(id);
    found?.forEach(adopt);
    if (known && found?.length === 0) {
      state.chats.delete(id);
      unsaved.delete(known);
      withdrawReport();
      onDeleted(known);
    }
    await load(state.chat);
    changed();
  };
  try {
    await database.open();
    (await database.readSummaries()).forEach(adopt);
  } catch (error) {
    report(error);
  }
}

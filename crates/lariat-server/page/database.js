// The stored form of conversations, in IndexedDB. Each part that changes alone is a record of its
// own, so a keystroke rewrites no picture, and two tabs do not undo each other's changes.
//
//   summaries [chat]      a Summary            turns   [chat, turn]  a Message, with its id
//   drafts    [chat]      the text in the box  replies [chat, turn]  a Reply, with its turn's id
//   images    [chat]      the images there

/** @import { Chat, Message, Reply, Summary, Turn } from "./state.js" */

/**
 * What has changed in a conversation: a field of its summary, a part of its draft, or a part of a turn.
 * @typedef {["summaries", keyof Summary] | ["drafts" | "images"] | ["turns" | "replies", string]} Change
 */

const VERSION = 1;
const STORES = ["summaries", "drafts", "images", "turns", "replies"];

/** @type {IDBDatabase | undefined} */
let database;
/** @type {unknown} Why there is none. */
let cause;

/**
 * @template T
 * @param {IDBRequest<T>} request
 * @returns {Promise<T>}
 */
function result(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

export async function open() {
  try {
    const request = indexedDB.open("lariat", VERSION);
    request.onupgradeneeded = () => {
      for (const name of STORES) request.result.createObjectStore(name);
    };
    database = await result(request);
    // A newer page in another tab cannot upgrade it while this one has it open.
    database.onversionchange = () => {
      database?.close();
      [database, cause] = [undefined, new DOMException("it was upgraded", "VersionError")];
    };
  } catch (error) {
    cause = error;
    throw error;
  }
}

/** @param {IDBTransactionMode} mode */
function begin(mode) {
  if (!database) throw cause;
  return database.transaction(STORES, mode);
}

/**
 * @param {IDBTransaction} transaction
 * @returns {Promise<unknown>}
 */
function completion(transaction) {
  return new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error ?? new Error("it is no longer stored"));
  });
}

/** @param {string} id */
const recordsOf = (id) => IDBKeyRange.bound([id], [id, []]);

/**
 * @param {string} [id] Without one, it gives them all.
 * @returns {Promise<Summary[]>}
 */
export async function readSummaries(id) {
  return result(
    begin("readonly")
      .objectStore("summaries")
      .getAll(id && [id]),
  );
}

/**
 * @param {string} id
 * @returns {Promise<{ turns: Turn[], draft: Message }>}
 */
export async function readContent(id) {
  const transaction = begin("readonly");
  const read = (/** @type {string} */ name) =>
    result(transaction.objectStore(name).getAll(recordsOf(id)));
  const [[text = ""], [images = []], turns, replies] = await Promise.all([
    read("drafts"),
    read("images"),
    read("turns"),
    read("replies"),
  ]);
  /** @type {Map<string, Reply>} */
  const byTurn = new Map(replies.map(({ id, ...reply }) => [id, reply]));
  return {
    turns: turns.map((turn) => ({ ...turn, reply: byTurn.get(turn.id) })),
    draft: { text, images },
  };
}

/**
 * Writes all the changes or none, as `chat` has them now.
 * @param {Chat} chat
 * @param {Change[]} changes
 * @param {boolean} isNew
 */
export async function write(chat, changes, isNew) {
  const transaction = begin("readwrite");
  const summaries = transaction.objectStore("summaries");
  const { turns, draft, isLoaded: _, ...summary } = chat;
  const byId = new Map(turns.map((turn) => [turn.id, turn]));
  for (const [name, id] of changes) {
    const store = transaction.objectStore(name);
    if (name === "drafts") store.put(draft.text, [chat.id]);
    if (name === "images") store.put(draft.images, [chat.id]);
    if (name !== "turns" && name !== "replies") continue;
    const { reply, ...turn } = byId.get(id) ?? { reply: undefined };
    const record = name === "turns" ? byId.has(id) && turn : reply && { id, ...reply };
    if (record) store.put(record, [chat.id, id]);
    else store.delete([chat.id, id]);
  }
  if (isNew) summaries.put(summary, [chat.id]);
  if (isNew || changes.every(([name]) => name === "drafts")) {
    // This goes through even if the page is closed next.
    transaction.commit();
  } else {
    const request = summaries.get([chat.id]);
    request.onsuccess = () => {
      // Another tab has deleted it.
      if (!request.result) return transaction.abort();
      const own = changes.flatMap(([name, it]) =>
        name === "summaries" ? [[it, summary[it]]] : [],
      );
      summaries.put({ ...request.result, ...Object.fromEntries(own) }, [chat.id]);
    };
  }
  await completion(transaction);
}

/** @param {string} id */
export async function remove(id) {
  const transaction = begin("readwrite");
  for (const name of STORES) transaction.objectStore(name).delete(recordsOf(id));
  await completion(transaction);
}

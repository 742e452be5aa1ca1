// All that the page knows. Actions change it and call `changed`, and the views draw from it.

/**
 * @typedef {{ text: string, cause?: string }} Problem Plain words, and the server's own.
 * @typedef {Problem & { isError?: boolean, retry?: () => void }} Notice
 * @typedef {{ text: string, reasoning: string, notes: string[], problem?: Problem }} Reply
 * @typedef {{ text: string, images: string[] }} Message Each image is a data URL.
 * @typedef {Message & { id: string, reply?: Reply }} Turn Ids sort by time.
 * @typedef {{ id: string, capabilities: string[] }} Model
 *
 * @typedef {object} Summary What the list of conversations holds of each.
 * @property {string} id
 * @property {string} title Empty unless the user has given one.
 * @property {string} opening The start of its first message.
 * @property {number} updated
 * @property {string} model
 * @property {string} system
 * @property {Record<string, number>} sampling By the API's names.
 *
 * @typedef {object} Content
 * @property {Turn[]} turns
 * @property {Message} draft
 * @property {boolean} isLoaded Whether `turns` and `draft` are as new as what is stored.
 *
 * @typedef {Summary & Content} Chat
 */

export const newId = () => `${Date.now()}-${crypto.getRandomValues(new Uint32Array(1))[0]}`;

/** @returns {Chat} */
export function emptyChat(model = "") {
  const summary = { id: newId(), title: "", opening: "", updated: Date.now() };
  const content = { turns: [], draft: { text: "", images: [] }, isLoaded: true };
  return { ...summary, model, system: "", sampling: {}, ...content };
}

export const state = {
  /** The open conversation. It is in `chats` once it has any content. */
  chat: emptyChat(),
  /** @type {Map<string, Chat>} */
  chats: new Map(),
  /** @type {Model[]} */
  models: [],
  /**
   * The reply that is being written. Its turn replaces the one of the same id only on the screen.
   * @type {{ chat: Chat, turn: Turn, controller: AbortController } | undefined}
   */
  running: undefined,
  /** @type {{ id: string, text: string } | undefined} */
  editing: undefined,
  /** The id of the turn whose reply is being read aloud. */
  reading: "",
  /** @type {"" | "recording" | "transcribing"} */
  dictation: "",
  /** @type {"" | "starting" | "listening" | "thinking" | "speaking"} */
  voice: "",
  /**
   * Each source has its own, so that one does not hide another's way forward.
   * @type {{ storage?: Notice, models?: Notice, action?: Notice }}
   */
  notices: {},
  /** For screen readers, which would stutter on a reply that they read as it came. */
  announcement: "",
  /** On a narrow screen, the list of conversations takes the place of the open one. */
  isListShown: false,
};

/** @type {(() => void)[]} */
export const views = [];
let frame = 0;

export function changed() {
  cancelAnimationFrame(frame);
  frame = 0;
  for (const draw of views) draw();
}

/** For changes that come faster than the screen shows them. */
export function changedSoon() {
  frame ||= requestAnimationFrame(changed);
}

/** @param {Notice} [notice] */
export function notify(notice) {
  state.notices.action = notice;
  changed();
}

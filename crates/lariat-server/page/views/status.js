// What the page is doing, and what has gone wrong.

/** @import { Notice } from "../state.js" */

import { button, byId, element, problemNodes, setChildren, setText } from "../dom.js";
import { state } from "../state.js";
import { focusBox } from "./composer.js";

const ACTIVITIES = {
  "": "",
  recording: "Dictating. Press the microphone again when you have finished.",
  transcribing: "Transcribing…",
  starting: "Starting voice mode…",
  listening: "Listening",
  thinking: "Thinking",
  speaking: "Speaking. Talk to interrupt.",
};

const activity = byId("activity", HTMLElement);
/** @type {WeakMap<Notice, HTMLElement>} */
const nodes = new WeakMap();

/** @param {Notice} notice */
function nodeOf(notice) {
  const known = nodes.get(notice);
  if (known) return known;
  const { isError, retry } = notice;
  const node = element("div", isError ? { className: "error", role: "alert" } : {});
  node.append(...problemNodes(notice));
  const again = () => {
    focusBox();
    retry?.();
  };
  if (retry) node.append(button("Try again", again));
  nodes.set(notice, node);
  return node;
}

export function drawStatus() {
  const { storage, models, action } = state.notices;
  const notices = [storage, models, action].filter((notice) => notice !== undefined);
  setChildren(byId("notice", HTMLElement), notices.map(nodeOf));
  activity.className = state.voice;
  // A screen reader's own voice would be heard as the user's, and would interrupt the reply.
  activity.ariaLive = state.voice === "thinking" || state.voice === "speaking" ? "off" : "polite";
  setText(activity, ACTIVITIES[state.voice || state.dictation]);
  setText(byId("announcement", HTMLElement), state.announcement);
}

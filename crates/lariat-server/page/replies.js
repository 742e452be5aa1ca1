// Sends a message, or sends one again. A request that fails costs the user nothing they had.

/** @import { Chat, Reply, Turn } from "./state.js" */

import { stream } from "./api.js";
import { nextTurn, setReply, setTurns } from "./chats.js";
import { canSee, chosenModel, findModels } from "./models.js";
import { explain, failure, ServerError } from "./problems.js";
import { chatMessages, notesOn } from "./prompt.js";
import { silence } from "./sound/owner.js";
import { changed, changedSoon, notify, state } from "./state.js";

const SAVE_EVERY_MS = 1000;

export function canSend() {
  const { text, images } = state.chat.draft;
  return !state.running && Boolean(chosenModel()) && Boolean(text.trim() || images.length);
}

/** @param {{ predicted_n: number, predicted_per_second?: number, prompt_ms: number }} timings */
function readout({ predicted_n: tokens, predicted_per_second: rate, prompt_ms: wait }) {
  const speed = rate ? [`${rate.toFixed(1)} tokens/s`] : [];
  return [...speed, `${tokens} tokens`, `first after ${(wait / 1000).toFixed(2)} s`];
}

/**
 * Streams a reply to `turn` onto the screen, and changes nothing in the conversation.
 * @param {Chat} chat
 * @param {Turn} turn
 * @param {(reply: Reply) => void} [onProgress] Gets what there is so far, now and then.
 */
async function generate(chat, turn, onProgress) {
  const turns = [...chat.turns.filter(({ id }) => id < turn.id), { ...turn, reply: undefined }];
  const messages = chatMessages(chat.system, turns, canSee());
  const request = { ...chat.sampling, model: chosenModel(), messages, stream: true, trim: true };
  /** @type {Reply} */
  const reply = { text: "", reasoning: "", notes: notesOn(turns, canSee()) };
  const running = {
    chat,
    turn: { ...turn, reply: { ...reply } },
    controller: new AbortController(),
  };
  const { signal } = running.controller;
  Object.assign(state, { running, editing: undefined, announcement: "Replying" });
  notify();
  let [pieces, firstAt, savedAt] = [0, 0, 0];
  let error;
  try {
    for await (const { choices, timings } of stream("v1/chat/completions", request, signal)) {
      const { delta, finish_reason: ending, trimmed_messages: trimmed } = choices[0];
      reply.text += delta.content ?? "";
      reply.reasoning += delta.reasoning_content ?? "";
      if (trimmed) reply.notes.push(`${trimmed} old messages left out`);
      if (ending === "length") reply.notes.push("Cut short by the token limit or a full context");
      if (timings) reply.notes.unshift(...readout(timings));
      if (!delta.content && !delta.reasoning_content) continue;
      const now = performance.now();
      firstAt ||= now;
      // Until the server gives its own count, a piece stands for a token.
      const rate = (1000 * pieces++) / (now - firstAt);
      const speed = Number.isFinite(rate) ? [`about ${rate.toFixed(0)} tokens/s`] : [];
      running.turn = { ...turn, reply: { ...reply, notes: [...speed, ...reply.notes] } };
      changedSoon();
      if (savedAt && now - savedAt < SAVE_EVERY_MS) continue;
      savedAt = now;
      onProgress?.({ ...reply, notes: [...reply.notes, "Unfinished"] });
    }
  } catch (thrown) {
    reply.notes.push(signal.aborted ? "Stopped" : "Unfinished");
    if (!signal.aborted) error = thrown;
  }
  state.running = undefined;
  state.announcement = error ? "" : signal.aborted ? "Stopped" : reply.text;
  if (error instanceof ServerError && error.name === "model_not_found") findModels();
  return { reply, error, isStopped: signal.aborted };
}

export async function send() {
  silence();
  if (!canSend()) return;
  const { chat } = state;
  const written = chat.draft;
  const turn = nextTurn(chat, { ...written, text: written.text.trim() });
  setTurns(chat, { added: [turn], draft: { text: "", images: [] } });
  const { reply, error } = await generate(chat, turn, (sofar) => setReply(chat, turn.id, sofar));
  if (!error || reply.text || reply.reasoning) {
    return setReply(chat, turn.id, error ? { ...reply, problem: explain(error) } : reply);
  }
  // Left in the conversation, it would have every later message refused too.
  const text = [written.text, chat.draft.text].filter(Boolean).join("\n\n");
  const images = [...written.images, ...chat.draft.images];
  setTurns(chat, { removed: [turn], draft: { text, images } });
  notify(failure(error, send));
}

/**
 * Replaces a turn, and drops those after it, once the new reply has ended without an error.
 * @param {Turn} old
 * @param {string} text
 */
export async function resend(old, text = old.text) {
  if (state.running) return;
  silence();
  const { chat } = state;
  const removed = chat.turns.filter(({ id }) => id > old.id);
  const turn = { ...old, text };
  const { reply, error, isStopped } = await generate(chat, turn);
  if (!error && (reply.text || !isStopped)) {
    return setTurns(chat, { removed, added: [{ ...turn, reply }] });
  }
  if (chat !== state.chat) return changed();
  if (text !== old.text) state.editing = { id: old.id, text };
  notify(error ? failure(error) : undefined);
}

// Turns what the page shows into the messages that a model gets.

/** @import { Message, Turn } from "./state.js" */

const UNSEEN = "[A picture was attached here, which you cannot see.]";

/**
 * Many templates need the two sides to take turns, so a message that has no reply joins the next.
 * @param {Turn[]} turns
 * @param {boolean} canSee
 */
export function messagesOf(turns, canSee) {
  /** @type {(Message & { role: "user" | "assistant" })[]} */
  const messages = [];
  for (const { text, images, reply } of turns) {
    const last = messages.at(-1)?.role === "user" ? messages.pop() : undefined;
    const texts = [last?.text, ...(canSee ? [] : images.map(() => UNSEEN)), text];
    messages.push({
      role: "user",
      text: texts.filter(Boolean).join("\n\n"),
      images: [...(last?.images ?? []), ...(canSee ? images : [])],
    });
    if (reply?.text) messages.push({ role: "assistant", text: reply.text, images: [] });
  }
  return messages;
}

/**
 * @param {string} system
 * @param {Turn[]} turns
 * @param {boolean} canSee
 */
export function chatMessages(system, turns, canSee) {
  const messages = messagesOf(turns, canSee).map(({ role, text, images }) => {
    const parts = images.map((url) => ({ type: "image_url", image_url: { url } }));
    return { role, content: parts.length ? [...parts, { type: "text", text }] : text };
  });
  return [...(system ? [{ role: "system", content: system }] : []), ...messages];
}

/**
 * @param {Turn[]} turns
 * @param {boolean} canSee
 */
export function realtimeItems(turns, canSee) {
  return messagesOf(turns, canSee).map(({ role, text, images }) => {
    const parts = images.map((url) => ({ type: "input_image", image_url: url }));
    const words = { type: role === "user" ? "input_text" : "output_text", text };
    return { type: "message", role, content: [...parts, words] };
  });
}

/**
 * @param {Turn[]} turns
 * @param {boolean} canSee
 */
export function notesOn(turns, canSee) {
  const hasUnseen = !canSee && turns.some(({ images }) => images.length > 0);
  return hasUnseen ? ["This model cannot see the pictures in this conversation"] : [];
}

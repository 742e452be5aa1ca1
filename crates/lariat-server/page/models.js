// Finds out what the server's models can do.

import { get } from "./api.js";
import { failure } from "./problems.js";
import { changed, state } from "./state.js";

/** @param {string} feature */
export const modelsThat = (feature) =>
  state.models.filter(({ capabilities }) => capabilities.includes(feature)).map(({ id }) => id);

/** The conversation's own if the server still offers it. It is empty if no model chats. */
export function chosenModel() {
  const offered = modelsThat("chat");
  return offered.find((id) => id === state.chat.model) ?? offered[0] ?? "";
}

export const canSee = () => modelsThat("image_input").includes(chosenModel());

/**
 * A server may offer dozens of models, so one is loaded to find out only if its files leave a doubt.
 * @param {{ id: string, status: string, capabilities?: string[], likely_capabilities?: string[] }} entry
 * @returns {string[] | undefined}
 */
function knownCapabilities({ status, capabilities, likely_capabilities: likely = [] }) {
  const isAmbiguous = likely.includes("transcribe") && likely.includes("completion");
  return (
    capabilities ?? (likely.length && !isAmbiguous && status !== "failed" ? likely : undefined)
  );
}

async function lookUp() {
  /** @type {Parameters<typeof knownCapabilities>[0][]} */
  const entries = (await get("v1/models")).data;
  state.models = entries.map((it) => ({ id: it.id, capabilities: knownCapabilities(it) ?? [] }));
  changed();
  let notice;
  for (const model of state.models.filter(({ capabilities }) => capabilities.length === 0)) {
    try {
      model.capabilities = (await get(`v1/models/${encodeURIComponent(model.id)}`)).capabilities;
      changed();
    } catch (error) {
      notice = failure(error, findModels);
      notice.text = `${model.id}: ${notice.text}`;
    }
  }
  const none = new Error("None of this server's models can chat.");
  return notice ?? (chosenModel() ? undefined : failure(none, findModels));
}

let isLooking = false;

export async function findModels() {
  if (isLooking) return;
  isLooking = true;
  if (state.notices.models || !chosenModel())
    state.notices.models = { text: "Finding the models…" };
  changed();
  state.notices.models = await lookUp().catch((error) => failure(error, findModels));
  isLooking = false;
  changed();
}

// Writes what the user says into the box.

import { call } from "../api.js";
import { setDraft } from "../chats.js";
import { modelsThat } from "../models.js";
import { failure } from "../problems.js";
import { changed, notify, state } from "../state.js";
import { openMicrophone } from "./microphone.js";
import { silence, takeSound } from "./owner.js";

/**
 * Records until the signal, or until the microphone is unplugged.
 * @param {AbortSignal} signal
 * @returns {Promise<Blob>}
 */
async function record(signal) {
  const recorder = new MediaRecorder(await openMicrophone(signal));
  return new Promise((resolve, reject) => {
    recorder.ondataavailable = ({ data }) => resolve(data);
    recorder.onerror = ({ error }) => reject(error);
    signal.addEventListener("abort", () => recorder.stop());
    recorder.start();
  });
}

/** @param {Blob} recording */
async function transcribe(recording) {
  const body = new FormData();
  body.set("model", modelsThat("transcribe")[0] ?? "");
  body.set("file", recording);
  state.dictation ||= "transcribing";
  notify();
  try {
    const request = () => call("v1/audio/transcriptions", { method: "POST", body });
    const words = recording.size > 0 ? (await (await request()).json()).text : "";
    const text = [state.chat.draft.text.trimEnd(), words].filter(Boolean).join(" ");
    if (words) setDraft(state.chat, { text });
    else notify({ text: "No speech was heard." });
  } catch (error) {
    notify(failure(error, () => transcribe(recording)));
  }
  if (state.dictation === "transcribing") state.dictation = "";
  changed();
}

export async function toggleDictation() {
  if (state.dictation === "recording") return silence();
  const signal = takeSound();
  signal.onabort = () => {
    state.dictation = "";
    changed();
  };
  state.dictation = "recording";
  notify();
  const recording = await record(signal).catch((error) => {
    if (!signal.aborted) notify(failure(error, toggleDictation));
  });
  if (!signal.aborted) silence();
  if (recording && signal.reason !== "cancelled") await transcribe(recording);
}

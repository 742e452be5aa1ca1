// Reads a reply aloud.

import { stream } from "../api.js";
import { spokenText } from "../markdown.js";
import { modelsThat } from "../models.js";
import { failure } from "../problems.js";
import { changed, notify, state } from "../state.js";
import { silence, takeSound } from "./owner.js";
import { Playback } from "./playback.js";

/** The rate of all the server's speech. At any other, the joins between pieces would click. */
export const SAMPLE_RATE = 24_000;

/** @param {import("../state.js").Turn} turn */
export async function toggleReading(turn) {
  if (state.reading === turn.id) return silence();
  const input = spokenText(turn.reply?.text ?? "");
  if (!input) return notify({ text: "This reply has only code, which is not read aloud." });
  const signal = takeSound();
  const speakers = new AudioContext({ sampleRate: SAMPLE_RATE });
  const playback = new Playback(speakers, SAMPLE_RATE);
  signal.onabort = () => {
    playback.stop();
    speakers.close();
    state.reading = "";
    changed();
  };
  state.reading = turn.id;
  notify();
  const [model] = modelsThat("speak");
  const request = { model, input, response_format: "pcm", stream_format: "sse" };
  let error;
  try {
    for await (const { audio } of stream("v1/audio/speech", request, signal)) playback.add(audio);
  } catch (thrown) {
    error = thrown;
  }
  await playback.played();
  if (signal.aborted) return;
  silence();
  if (error) notify(failure(error, () => toggleReading(turn)));
}

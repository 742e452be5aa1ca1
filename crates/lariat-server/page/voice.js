// Dictation and reading aloud, on the server's own speech models.

import { call, events, post } from "./api.js";
import { button, notify } from "./dom.js";

let reading = null;

/** Makes `toggle` start and end a recording, whose words go to `onText`. */
export function offerDictation(toggle, model, onText) {
  let recorder = null;
  // Browsers keep the microphone from pages that are on neither loopback nor HTTPS.
  toggle.hidden = !navigator.mediaDevices;
  toggle.onclick = async () => {
    if (recorder) return recorder.stop();
    toggle.disabled = true;
    let microphone;
    try {
      microphone = await navigator.mediaDevices.getUserMedia({ audio: true });
      recorder = new MediaRecorder(microphone);
      Object.assign(toggle, { disabled: false, ariaPressed: "true" });
      notify("Listening. Press the microphone again when you have finished.");
      const recording = await new Promise((resolve, reject) => {
        recorder.ondataavailable = ({ data }) => resolve(data);
        recorder.onerror = ({ error }) => reject(error);
        recorder.start();
      });
      microphone.getTracks().forEach((track) => track.stop());
      Object.assign(toggle, { disabled: true, ariaPressed: "false" });
      notify("Transcribing…");
      const text = await transcribe(model, recording);
      notify(text ? "" : "No speech was heard.");
      onText(text);
    } catch (error) {
      microphone?.getTracks().forEach((track) => track.stop());
      notify(new Error(`Dictation failed: ${error.message}`));
    }
    recorder = null;
    Object.assign(toggle, { disabled: false, ariaPressed: "false" });
  };
}

async function transcribe(model, recording) {
  const body = new FormData();
  body.set("model", model);
  body.set("file", recording);
  const response = await call("v1/audio/transcriptions", { method: "POST", body });
  return (await response.json()).text;
}

export function stopReading() {
  reading?.abort();
}

export function readAloudButton(model, text) {
  let own = null;
  const toggle = button("Read aloud", async () => {
    stopReading();
    if (own) return;
    reading = own = new AbortController();
    toggle.textContent = "Stop reading";
    const speakers = new AudioContext();
    await play(speakers, model, text(), own.signal).catch((error) => own.signal.aborted || notify(error));
    speakers.close();
    own = null;
    toggle.textContent = "Read aloud";
  });
  return toggle;
}

/** Plays each stretch of sound as it comes, right after the one before. */
async function play(speakers, model, input, signal) {
  const request = { model, input, response_format: "pcm", stream_format: "sse" };
  const response = await post("v1/audio/speech", request, signal);
  const sampleRate = Number(response.headers.get("x-sample-rate"));
  const stopped = new Promise((resolve) => (signal.onabort = resolve));
  let [endsAt, played] = [0, null];
  for await (const { audio } of events(response)) {
    const bytes = Uint8Array.from(atob(audio), (byte) => byte.charCodeAt(0));
    const samples = Float32Array.from(new Int16Array(bytes.buffer), (sample) => sample / 32768);
    if (samples.length === 0) continue;
    const buffer = new AudioBuffer({ length: samples.length, sampleRate });
    buffer.copyToChannel(samples, 0);
    const source = new AudioBufferSourceNode(speakers, { buffer });
    source.connect(speakers.destination);
    const startsAt = Math.max(endsAt, speakers.currentTime);
    source.start(startsAt);
    endsAt = startsAt + buffer.duration;
    played = new Promise((resolve) => (source.onended = resolve));
  }
  await Promise.race([played, stopped]);
}

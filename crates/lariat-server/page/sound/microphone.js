// Opens the microphone for as long as its owner has it.

/** @param {AbortSignal} signal Turns it off, even if it comes while the browser asks the user. */
export async function openMicrophone(signal) {
  if (!navigator.mediaDevices) {
    throw new Error("Browsers give the microphone only to a page on localhost or on HTTPS.");
  }
  const audio = { echoCancellation: true, channelCount: 1 };
  const microphone = await navigator.mediaDevices.getUserMedia({ audio });
  const turnOff = () => {
    for (const track of microphone.getTracks()) track.stop();
  };
  signal.addEventListener("abort", turnOff);
  if (signal.aborted) turnOff();
  signal.throwIfAborted();
  return microphone;
}

// Reading aloud, dictation and voice mode each end when anything else begins.

let owner = new AbortController();

/** @param {"cancelled"} [reason] With one, even what was being dictated is dropped. */
export function silence(reason) {
  owner.abort(reason);
}

/** Gives a signal that tells the new owner of the microphone and speakers to let go of them. */
export function takeSound() {
  silence();
  owner = new AbortController();
  return owner.signal;
}

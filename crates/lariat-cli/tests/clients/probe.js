// Runs before the page's own code, and lets a test see what it sends, records and plays.

const probe = { requests: [], tracks: [], played: [], loudAt: 0, mouth: undefined };
window.probe = probe;

const { fetch } = window;
window.fetch = (path, options) => {
  if (typeof options?.body === "string") probe.requests.push(JSON.parse(options.body));
  return fetch(path, options);
};

// What reaches the speakers, as the browser has rendered it.
const { connect } = AudioNode.prototype;
const taps = new WeakMap();
AudioNode.prototype.connect = function (to) {
  if (!(to instanceof AudioDestinationNode)) return connect.call(this, to);
  if (!taps.has(to)) {
    const tap = to.context.createScriptProcessor(2048, 1, 1);
    tap.onaudioprocess = ({ inputBuffer }) => {
      const samples = inputBuffer.getChannelData(0);
      probe.played.push(...Int16Array.from(samples, (it) => it * 32767));
      if (samples.some((it) => Math.abs(it) > 0.01)) probe.loudAt = performance.now();
    };
    connect.call(tap, to);
    taps.set(to, tap);
  }
  connect.call(this, taps.get(to));
  return connect.call(this, to);
};

// The browser's own stand-in for a microphone cannot be told when to speak, so this one replaces
// its sound. The real call is still made, so the page's constraints and permission are checked.
const devices = navigator.mediaDevices ?? {};
const getUserMedia = devices.getUserMedia?.bind(devices);
devices.getUserMedia = async (constraints) => {
  let stream = await getUserMedia(constraints);
  if (!probe.usesDevice) {
    for (const track of stream.getTracks()) track.stop();
    const context = new AudioContext();
    probe.mouth = context.createMediaStreamDestination();
    const hush = new ConstantSourceNode(context, { offset: 0 });
    hush.connect(probe.mouth);
    hush.start();
    stream = probe.mouth.stream;
  }
  probe.tracks.push(...stream.getTracks());
  return stream;
};

probe.say = async (bytes) => {
  const { context } = probe.mouth;
  const buffer = await context.decodeAudioData(Uint8Array.from(bytes).buffer);
  const source = new AudioBufferSourceNode(context, { buffer });
  source.connect(probe.mouth);
  source.start(context.currentTime + 0.3);
  await new Promise((ended) => source.addEventListener("ended", ended));
};

part of '../lariat.dart';

/// Speaks text as it arrives.
final class LiveSpeech extends Task<Speech> {
  LiveSpeech._(_Handle Function() start, Engine engine)
    : super._(start, Speech._read, owner: engine);

  /// Adds text, which may be a part of a word. It waits while a million
  /// characters are queued.
  Future<void> push(String text) => _control('push_text', (_) => {'text': text});

  /// Ends the text. The task speaks the rest, and ends.
  Future<void> end() => _control('end_text');
}

base mixin _Listening<T> on Task<T> {
  /// Adds the microphone's samples, which are copied at once. It waits while 30
  /// seconds of them are queued.
  Future<void> push(Float32List samples) =>
      _control('push_audio', (request) => {'buffer': request.add(samples)});

  /// Ends the audio. The task ends once it has dealt with the rest.
  Future<void> end() => _control('end_audio');
}

/// Writes down audio as it arrives.
final class LiveTranscription extends Task<Transcript> with _Listening<Transcript> {
  LiveTranscription._(_Handle Function() start, Engine engine)
    : super._(start, Transcript._read, owner: engine);
}

/// A spoken conversation. Push what the microphone hears, and pull what is to
/// be played.
final class VoiceSession extends Task<void> with _Listening<void> {
  VoiceSession._(_Handle Function() start, Object owner, List<Tool> tools)
    : super._(start, (_) {}, owner: owner, tools: tools);

  /// Fills [samples] with speech and then silence, and returns how many are
  /// speech. What is pulled counts as heard, so pull at the speakers' own pace,
  /// between replies too.
  int pull(Float32List samples) => _Arena.use((arena) {
    final (pulled, speech) = (arena.take<Float>(samples.lengthInBytes), arena.take<Size>(8));
    _native.check(_native.pullAudio(_started.number, pulled, samples.length, speech));
    samples.setAll(0, pulled.asTypedList(samples.length));
    return speech.value;
  });

  /// Adds typed messages or the results of tools, and has them answered aloud.
  Future<void> send(List<Message> messages) =>
      _control('send', (request) => {'messages': request.messages(messages)});

  /// Ends the person's turn now, as the release of a push-to-talk button does.
  Future<void> endTurn() => _control('end_turn');

  /// Stops the reply, as speech over it would.
  Future<void> interrupt() => _control('interrupt');
}

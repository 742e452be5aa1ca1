part of '../lariat.dart';

/// A conversation that keeps its own history and runs its own tools.
/// [Engine.session] makes one.
final class Session {
  Session._(this._engine, TextOptions options, int? toolRounds)
    : _tools = [...?options.tools?.where((tool) => tool.handler != null)],
      _options = {
        ...options._write(),
        'tools': [...?options.tools?.where((tool) => tool.handler == null)],
      } {
    final config = _encode({'options': _options, 'tools': _tools, 'tool_rounds': toolRounds});
    _handle = _Handle(
      _native.sessions,
      (arena, made) => _native.sessionNew(_engine._handle.number, arena.text(config), made),
    );
  }

  final Engine _engine;
  final List<Tool> _tools;
  final Map<String, Object?> _options;
  late final _Handle _handle;

  /// Adds messages and gets the reply. Tools run while the task is listened to
  /// or awaited. The [options] hold for this turn, on top of the session's.
  Task<Reply> send(List<Message> messages, {TextOptions options = const TextOptions()}) =>
      _start('send', Reply._read, (request) {
        if (options.tools?.any((tool) => tool.handler != null) ?? false) {
          throw _invalid('tools', 'give those that have handlers to Engine.session');
        }
        final more = options._write();
        final sampling = {..._object(_options['sampling']), ..._object(more['sampling'])};
        return {
          'messages': request.messages(messages),
          'options': {..._options, ...more, 'sampling': sampling},
        };
      });

  /// A copy of the messages of the finished turns. Assign to it to edit them or
  /// start over.
  List<Message> get history =>
      _list(_handle.start('history', (_) => {}).resultNow(), Message._read);

  set history(List<Message> messages) => _handle
      .start('set_history', (request) => {'messages': request.messages(messages)})
      .resultNow();

  /// Writes the history and its KV cache to a file. Ends with the tokens of
  /// cache saved.
  Task<int> save(String path) => _start('save', (count) => count as int, (_) => {'path': path});

  /// Replaces the history with that of a saved chat.
  Task<Restored> restore(String path) => _start('restore', Restored._read, (_) => {'path': path});

  /// Carries this conversation on aloud, with a microphone of this rate.
  VoiceSession talk({
    required Engine recognizer,
    required Engine voice,
    required int sampleRate,
    Media? speaker,
    VoiceSessionOptions? options,
  }) {
    _Handle start() {
      final request = _Request();
      final json = _encode({
        'sample_rate': sampleRate,
        'speaker': speaker?._write(request),
        'options': options,
      });
      return _Handle(
        _native.tasks,
        (arena, made) => _native.talk(
          recognizer._handle.number,
          _handle.number,
          voice._handle.number,
          arena.text(json),
          arena.buffers(request.buffers),
          request.buffers.length,
          made,
        ),
      );
    }

    return VoiceSession._(start, (this, recognizer, voice), _tools);
  }

  Task<T> _start<T>(String method, T Function(Object?) convert, _Fields fields) =>
      Task._(() => _handle.start(method, fields), convert, owner: this, tools: _tools);
}

part of '../lariat.dart';

/// Where native code runs.
enum Isolation {
  /// In a process of its own, so that its crash is a [WorkerLostException].
  process,

  /// On a thread of this process.
  thread,
}

/// One model. Each job returns at once, with a [Task].
final class Engine {
  /// An engine with no model. On a desktop system its native code runs in a
  /// process of its own, unless [isolation] says otherwise.
  Engine({Isolation? isolation, Storage? storage, Limits? limits}) {
    final isApart = isolation == null
        ? Platform.isLinux || Platform.isMacOS || Platform.isWindows
        : isolation == Isolation.process;
    final worker = isApart ? '${_nativeFolder.path}/lariat' : null;
    final config = _encode({'worker_executable': worker, 'storage': storage, 'limits': limits});
    _handle = _Handle(
      _native.engines,
      (arena, made) => _native.engineNew(arena.text(config), made),
    );
  }

  /// Downloads a model if need be, and loads it. To be able to cancel that, use
  /// [setModel].
  static Future<Engine> load(
    String source, {
    ModelConfig? config,
    Isolation? isolation,
    Storage? storage,
    Limits? limits,
    void Function(Progress progress)? onProgress,
  }) async {
    final engine = Engine(isolation: isolation, storage: storage, limits: limits);
    try {
      await for (final event in engine.setModel(source, config: config).events) {
        if (event is ProgressEvent) onProgress?.call(event.progress);
      }
    } catch (_) {
      await engine.close();
      rethrow;
    }
    return engine;
  }

  late final _Handle _handle;

  /// Cancels the work and frees the model. It can be called again.
  Future<void> close() => _start<void>('close', (_) {}, (_) => {})._future;

  /// Its health, its model with what that can do, and its worker's process id.
  Status get status => Status._read(_handle.start('status', (_) => {}).resultNow());

  /// Loads a model, in place of the one that it has.
  Task<void> setModel(String source, {ModelConfig? config}) => _start(
    'set_model',
    (_) {},
    (_) => {
      'model': {...?config?._write(), 'source': source},
    },
  );

  /// Replaces the set of LoRA adapters.
  Task<void> setAdapters(List<Adapter> adapters) =>
      _start('set_adapters', (_) {}, (_) => {'adapters': adapters});

  /// Replies to a conversation. Calls to tools come back in the reply; a
  /// [session] runs them.
  Task<Reply> chat(List<Message> messages, {TextOptions? options}) => _start(
    'chat',
    Reply._read,
    (request) => {'messages': request.messages(messages), 'options': options},
  );

  /// Replies with a value of a JSON Schema, which the model is shown and held
  /// to. [fromJson] makes your own type of it.
  Task<T> extract<T>(
    List<Message> messages, {
    required Map<String, Object?> schema,
    required T Function(Object? json) fromJson,
    TextOptions? options,
  }) => _start(
    'extract',
    (text) => fromJson(jsonDecode(text as String)),
    (request) => {'messages': request.messages(messages), 'schema': schema, 'options': options},
  );

  /// The length of a chat's prompt, with its template, tools and images.
  Task<int> countTokens(List<Message> messages, {TextOptions? options}) => _start(
    'count_tokens',
    (count) => count as int,
    (request) => {'messages': request.messages(messages), 'options': options},
  );

  /// A conversation that keeps its history, and runs those of the tools in its
  /// [options] that have handlers, for up to [toolRounds] rounds a turn.
  Session session({String? system, TextOptions options = const TextOptions(), int? toolRounds}) =>
      Session._(this, options, toolRounds)..history = [if (system != null) Message.system(system)];

  /// Continues raw text, in which the spellings of control tokens are those tokens.
  Task<Reply> complete(String prompt, {TextOptions? options}) =>
      _start('complete', Reply._read, (_) => {'prompt': prompt, 'options': options});

  /// The ids of a text's tokens, with none added.
  Task<List<int>> tokenize(String text) =>
      _start('tokenize', (ids) => _list(ids, (id) => id as int), (_) => {'text': text});

  /// The text of tokens.
  Task<String> detokenize(List<int> tokens) =>
      _start('detokenize', (text) => text as String, (_) => {'tokens': tokens});

  /// The result has a vector for each text.
  Task<Embeddings> embed(List<String> texts, {EmbedOptions? options}) =>
      _start('embed', Embeddings._read, (_) => {'texts': texts, 'options': options});

  /// Orders documents by relevance to a query.
  Task<Ranking> rerank(String query, List<String> documents, {RerankOptions? options}) => _start(
    'rerank',
    Ranking._read,
    (_) => {'query': query, 'documents': documents, 'options': options},
  );

  /// Answers typed questions about a text or a JSON value.
  Task<Decisions> decide(Object state, Map<String, Map<String, Object?>> questions) =>
      _start('decide', Decisions._read, (_) => {'state': state, 'questions': questions});

  /// Streams speech as [AudioEvent]s, and keeps none of it.
  Task<Speech> speak(String text, {Media? speaker, SpeechOptions? options}) => _start(
    'speak',
    Speech._read,
    (request) => {'text': text, 'speaker': speaker?._write(request), 'options': options},
  );

  /// Like [speak], but the result's audio has all of the speech.
  Task<Speech> synthesize(String text, {Media? speaker, SpeechOptions? options}) {
    final all = BytesBuilder(copy: false);
    return _start(
      'speak',
      (json) {
        final audio = {
          ..._object(_object(json)['audio']),
          'samples': Float32List.sublistView(all.toBytes()),
        };
        return Speech._read({..._object(json), 'audio': audio});
      },
      (request) => {'text': text, 'speaker': speaker?._write(request), 'options': options},
      see: (event) {
        if (event is AudioEvent) all.add(Uint8List.sublistView(event.audio.samples));
      },
    );
  }

  /// Speaks text that is pushed to it, such as a reply that is still being written.
  LiveSpeech speakLive({Media? speaker, SpeechOptions? options}) => LiveSpeech._(
    () => _handle.start(
      'speak_live',
      (request) => {'speaker': speaker?._write(request), 'options': options},
    ),
    this,
  );

  /// Writes down a file, the content of one, or samples.
  Task<Transcript> transcribe(Media audio, {TranscribeOptions? options}) => _start(
    'transcribe',
    Transcript._read,
    (request) => {'audio': audio._write(request), 'options': options},
  );

  /// Writes down samples that are pushed to it.
  LiveTranscription transcribeLive(int sampleRate, {TranscribeOptions? options}) =>
      LiveTranscription._(
        () => _handle.start(
          'transcribe_live',
          (_) => {'sample_rate': sampleRate, 'options': options},
        ),
        this,
      );

  Task<T> _start<T>(
    String method,
    T Function(Object?) convert,
    _Fields fields, {
    void Function(Event)? see,
  }) => Task._(() => _handle.start(method, fields), convert, owner: this, see: see);
}

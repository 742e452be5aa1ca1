part of '../lariat.dart';

Task<T> _manage<T>(String method, T Function(Object?) convert, Map<String, Object?> fields) =>
    Task._(() {
      final json = _encode(fields);
      return _Handle(
        _native.tasks,
        (arena, made) => _native.manage(arena.text(method), arena.text(json), made),
      );
    }, convert);

/// The models on this machine.
final class Models {
  /// Those of [storage], which by default comes from the environment.
  const Models([this.storage]);

  final Storage? storage;

  /// Downloads and imports a model, or updates it. Ends with its files.
  Task<List<String>> pull(String source, {ModelConfig? config}) =>
      _manage('pull', (files) => _list(files, (file) => file as String), _model(source, config));

  /// Describes a model without loading it.
  Task<Description> inspect(String source, {ModelConfig? config}) =>
      _manage('inspect', Description._read, _model(source, config));

  /// The models in the cache.
  Task<List<CachedModel>> list() =>
      _manage('list', (all) => _list(all, CachedModel._read), {'storage': storage});

  /// Deletes a model from the cache. Ends with the bytes freed.
  Task<int> remove(String source) =>
      _manage('remove', (bytes) => bytes as int, {'source': source, 'storage': storage});

  /// Installs a runtime that is not built in, which is [Runtime.litertLm]. Ends
  /// with its library.
  Task<String> installRuntime(Runtime runtime, {String? wheel}) => _manage(
    'install_runtime',
    (path) => path as String,
    {'runtime': runtime, 'wheel': wheel, 'storage': storage},
  );

  Map<String, Object?> _model(String source, ModelConfig? config) => {
    'model': {...?config?._write(), 'source': source},
    'storage': storage,
  };
}

/// What this build can use on this machine.
Task<SystemInfo> systemInfo({Storage? storage}) =>
    _manage('system_info', SystemInfo._read, {'storage': storage});

/// The text of a subtitle file.
Task<String> subtitles(
  Transcript transcript, {
  SubtitleFormat format = SubtitleFormat.srt,
  SubtitleOptions? options,
}) => _manage('subtitles', (text) => text as String, {
  'transcript': transcript._json,
  'format': format,
  'options': options,
});

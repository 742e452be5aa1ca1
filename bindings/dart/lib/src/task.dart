part of '../lariat.dart';

/// A request that has started. Await it for its result, or listen to its
/// [events]. Cancelling that subscription cancels the work.
base class Task<T> implements Future<T> {
  Task._(
    _Handle Function() start,
    this._convert, {
    Object? owner,
    List<Tool> tools = const [],
    void Function(Event)? see,
  }) : _kept = (owner: owner, tools: tools, see: see) {
    // A task that nobody awaits may fail, as one does when its engine closes.
    _result.future.ignore();
    _events
      ..onListen = _pump
      ..onResume = _pump
      ..onCancel = () {
        cancel();
        _pump();
      };
    try {
      _handle = start();
    } on LariatException catch (error, stack) {
      _fail(error, stack);
    }
  }

  final T Function(Object?) _convert;

  /// An engine that is collected closes, so its tasks keep it.
  final ({Object? owner, List<Tool> tools, void Function(Event)? see}) _kept;
  final _result = Completer<T>();
  final _events = StreamController<Event>();
  _Handle? _handle;
  var _isPumping = false;

  /// What happens while it runs. A failure is the stream's last item. It can
  /// be listened to once, and pausing it pauses the work.
  Stream<Event> get events => _events.stream;

  /// The pieces of the reply's text, in place of [events].
  Stream<String> get text => events.expand((event) => [if (event is TextEvent) event.text]);

  /// Stops the work. The task fails with a [CancelledException] once the native
  /// work has stopped.
  void cancel() {
    if (_handle case final handle?) _native.cancel(handle.number);
  }

  Future<T> get _future {
    _pump();
    return _result.future;
  }

  void _pump() async {
    final handle = _handle;
    if (_isPumping || handle == null) return;
    _isPumping = true;
    try {
      while (!_result.isCompleted && !(_events.hasListener && _events.isPaused)) {
        if (handle.poll() ?? await handle.pollOrWait() case (final name, final value)) {
          _take(name, value);
        }
      }
    } catch (error, stack) {
      cancel();
      _fail(error, stack);
    }
    _isPumping = false;
  }

  void _take(String name, Object? value) {
    switch (name) {
      case 'done':
        _result.complete(_convert(value));
        _events.close().ignore();
      case 'failed':
        throw LariatException._read(value);
      case 'tool_request':
        _runTool(ToolCall._read(value)).ignore();
      default:
        final event = Event._read({name: value});
        _kept.see?.call(event);
        if (_events.hasListener) _events.add(event);
    }
  }

  void _fail(Object error, StackTrace stack) {
    _result.completeError(error, stack);
    _events
      ..addError(error, stack)
      ..close().ignore();
  }

  _Handle get _started =>
      _handle ??
      (throw CancelledException._({'message': 'the task did not start; await it to learn why'}));

  Future<void> _control(String method, [_Fields? fields]) =>
      Task<void>._(() => _started.start(method, fields ?? (_) => {}), (_) {})._future;

  Future<void> _runTool(ToolCall call) async {
    try {
      final handler = _kept.tools.firstWhere((tool) => tool.name == call.name).handler!;
      final result = await handler(
        call.arguments.trim().isEmpty ? {} : _object(jsonDecode(call.arguments)),
      );
      final content = result is String ? result : jsonEncode(result);
      await _control('tool_result', (_) => {'id': call.id, 'content': content});
    } catch (error) {
      await _control('tool_result', (_) => {'id': call.id, 'content': '$error', 'is_error': true});
    }
  }

  @override
  Future<R> then<R>(FutureOr<R> Function(T value) onValue, {Function? onError}) =>
      _future.then(onValue, onError: onError);

  @override
  Future<T> catchError(Function onError, {bool Function(Object error)? test}) =>
      _future.catchError(onError, test: test);

  @override
  Future<T> whenComplete(FutureOr<void> Function() action) => _future.whenComplete(action);

  @override
  Stream<T> asStream() => _future.asStream();

  /// Unlike that of other futures, this also cancels the work.
  @override
  Future<T> timeout(Duration timeLimit, {FutureOr<T> Function()? onTimeout}) => _future.timeout(
    timeLimit,
    onTimeout: () {
      cancel();
      if (onTimeout == null) throw TimeoutException('the task was cancelled', timeLimit);
      return onTimeout();
    },
  );
}

part of '../lariat.dart';

final class _Buffer extends Struct {
  external Pointer<Uint8> data;
  @Size()
  external int length;
}

final class _Event extends Struct {
  @Int32()
  external int kind;
  @Int32()
  external int status;
  external Pointer<Uint8> json;
  external Pointer<Uint8> text;
  @Size()
  external int textLength;
  external Pointer<Float> samples;
  @Size()
  external int sampleCount;
  @Uint32()
  external int sampleRate;
}

typedef _Text = Pointer<Uint8>;
typedef _New = Pointer<Uint64>;
typedef _Buffers = Pointer<_Buffer>;
typedef _Wake = Void Function(Pointer<Void>);

/// The C ABI. None of these calls waits.
final class _Library {
  _Library(DynamicLibrary it)
    : lastError = it.lookupFunction<_Text Function(), _Text Function()>('lariat_last_error'),
      lastErrorJson = it.lookupFunction<_Text Function(), _Text Function()>(
        'lariat_last_error_json',
      ),
      engineNew = it.lookupFunction<Int32 Function(_Text, _New), int Function(_Text, _New)>(
        'lariat_engine_new',
      ),
      sessionNew = it
          .lookupFunction<Int32 Function(Uint64, _Text, _New), int Function(int, _Text, _New)>(
            'lariat_session_new',
          ),
      start = it
          .lookupFunction<
            Int32 Function(Uint64, _Text, _Text, _Buffers, Size, _New),
            int Function(int, _Text, _Text, _Buffers, int, _New)
          >('lariat_start'),
      manage = it
          .lookupFunction<Int32 Function(_Text, _Text, _New), int Function(_Text, _Text, _New)>(
            'lariat_manage',
          ),
      talk = it
          .lookupFunction<
            Int32 Function(Uint64, Uint64, Uint64, _Text, _Buffers, Size, _New),
            int Function(int, int, int, _Text, _Buffers, int, _New)
          >('lariat_talk'),
      poll = it
          .lookupFunction<
            Int32 Function(Uint64, Int32, Pointer<_Event>),
            int Function(int, int, Pointer<_Event>)
          >('lariat_poll'),
      watch = it
          .lookupFunction<
            Int32 Function(Uint64, Pointer<NativeFunction<_Wake>>, Pointer<Void>),
            int Function(int, Pointer<NativeFunction<_Wake>>, Pointer<Void>)
          >('lariat_task_watch'),
      cancel = it.lookupFunction<Int32 Function(Uint64), int Function(int)>('lariat_cancel'),
      pullAudio = it
          .lookupFunction<
            Int32 Function(Uint64, Pointer<Float>, Size, Pointer<Size>),
            int Function(int, Pointer<Float>, int, Pointer<Size>)
          >('lariat_pull_audio'),
      // A finalizer passes a pointer, which on 64-bit systems is passed as a handle is.
      engines = NativeFinalizer(it.lookup('lariat_engine_free')),
      sessions = NativeFinalizer(it.lookup('lariat_session_free')),
      tasks = NativeFinalizer(it.lookup('lariat_task_free'));

  final _Text Function() lastError, lastErrorJson;
  final int Function(_Text, _New) engineNew;
  final int Function(int, _Text, _New) sessionNew;
  final int Function(int, _Text, _Text, _Buffers, int, _New) start;
  final int Function(_Text, _Text, _New) manage;
  final int Function(int, int, int, _Text, _Buffers, int, _New) talk;
  final int Function(int, int, Pointer<_Event>) poll;
  final int Function(int, Pointer<NativeFunction<_Wake>>, Pointer<Void>) watch;
  final int Function(int) cancel;
  final int Function(int, Pointer<Float>, int, Pointer<Size>) pullAudio;
  final NativeFinalizer engines, sessions, tasks;

  void check(int status) {
    if (status == 0) return;
    final details = _string(lastErrorJson());
    throw LariatException._read(
      details.isEmpty ? {'message': _string(lastError())} : _object(jsonDecode(details))['failed'],
    );
  }
}

final _native = _Library(DynamicLibrary.open('${_nativeFolder.path}/$_libraryName'));
final _runtime = Platform.isWindows
    ? DynamicLibrary.open('ucrtbase.dll')
    : DynamicLibrary.process();
final _calloc = _runtime
    .lookupFunction<Pointer<Void> Function(Size, Size), Pointer<Void> Function(int, int)>('calloc');
final _free = _runtime.lookupFunction<Void Function(Pointer<Void>), void Function(Pointer<Void>)>(
  'free',
);

String _string(_Text text) {
  var length = 0;
  while (text[length] != 0) {
    length++;
  }
  return utf8.decode(text.asTypedList(length));
}

/// The native memory of one call.
final class _Arena {
  static T use<T>(T Function(_Arena) work) {
    final arena = _Arena();
    try {
      return work(arena);
    } finally {
      arena._blocks.forEach(_free);
    }
  }

  final _blocks = <Pointer<Void>>[];

  /// Zeroed, with a byte to spare that ends a string.
  Pointer<T> take<T extends NativeType>(int bytes) {
    final block = _calloc(bytes + 1, 1);
    if (block == nullptr) throw const OutOfMemoryError();
    _blocks.add(block);
    return block.cast();
  }

  _Text bytes(List<int> content) =>
      take<Uint8>(content.length)..asTypedList(content.length).setAll(0, content);

  _Text text(String text) => bytes(utf8.encode(text));

  _Buffers buffers(List<Uint8List> all) {
    final array = take<_Buffer>(all.length * sizeOf<_Buffer>());
    for (final (index, content) in all.indexed) {
      array[index]
        ..data = bytes(content)
        ..length = content.length;
    }
    return array;
  }
}

/// An engine, a session or a task, which is freed when this is collected.
final class _Handle implements Finalizable {
  _Handle(NativeFinalizer kind, int Function(_Arena, _New) make)
    : number = _Arena.use((arena) {
        final made = arena.take<Uint64>(8);
        _native.check(make(arena, made));
        return made.value;
      }) {
    kind.attach(this, Pointer.fromAddress(number));
  }

  final int number;

  static final _waiting = <int, Completer<void>>{};
  static final _wake = NativeCallable<_Wake>.listener((Pointer<Void> task) {
    _waiting.remove(task.address)?.complete();
  })..keepIsolateAlive = false;

  _Handle start(String method, _Fields fields) {
    final request = _Request();
    final json = _encode(fields(request));
    return _Handle(_native.tasks, (arena, made) {
      final buffers = arena.buffers(request.buffers);
      return _native.start(
        number,
        arena.text(method),
        arena.text(json),
        buffers,
        request.buffers.length,
        made,
      );
    });
  }

  /// The key and the value of a task's next event, if there is one yet.
  (String, Object?)? poll() => _Arena.use((arena) {
    final event = arena.take<_Event>(sizeOf<_Event>());
    _native.check(_native.poll(number, 0, event));
    if (event.ref.kind == 0) return null;
    final MapEntry(:key, :value) = _object(jsonDecode(_string(event.ref.json))).entries.single;
    if (key != 'audio') return (key, value);
    final _Event(:samples, :sampleCount) = event.ref;
    final copy = sampleCount == 0
        ? Float32List(0)
        : Float32List.fromList(samples.asTypedList(sampleCount));
    return (key, {..._object(value), 'samples': copy});
  });

  /// Like [poll], but after no event it waits until there may be one. Only such
  /// a wait keeps the isolate alive, and no wake-up can come outside one.
  Future<(String, Object?)?> pollOrWait() async {
    _native.watch(number, _wake.nativeFunction, Pointer.fromAddress(number));
    try {
      if (poll() case final event?) return event;
      _wake.keepIsolateAlive = true;
      await (_waiting[number] = Completer()).future;
      return null;
    } finally {
      _native.watch(number, nullptr, nullptr);
      _wake.keepIsolateAlive = _waiting.isNotEmpty;
    }
  }

  /// The result of a task that is over as soon as it has started.
  Object? resultNow() => switch (poll()) {
    ('done', final result) => result,
    final other => throw LariatException._read(other?.$2),
  };
}

part of '../lariat.dart';

/// An image or a sound.
final class Media {
  /// A file.
  const Media.file(String this.path) : bytes = null, audio = null;

  /// The content of a file.
  const Media.bytes(Uint8List this.bytes) : path = null, audio = null;

  /// Samples.
  const Media.audio(Audio this.audio) : path = null, bytes = null;

  factory Media._read(Object? json) => switch (_object(json)) {
    {'File': final String path} => Media.file(path),
    {'Bytes': final List<Object?> bytes} => Media.bytes(Uint8List.fromList(bytes.cast())),
    final other => Media.audio(Audio._read(other['Pcm'])),
  };

  final String? path;
  final Uint8List? bytes;
  final Audio? audio;

  Object _write(_Request request) => {
    'path': ?path,
    if (bytes ?? audio?.samples case final TypedData content) 'buffer': request.add(content),
    'sample_rate': ?audio?.sampleRate,
  };
}

/// Mono sound, with full scale at -1 and 1.
final class Audio {
  const Audio(this.samples, this.sampleRate);

  factory Audio._read(Object? json) =>
      Audio(_vector(_object(json)['samples']), _object(json)['sample_rate'] as int);

  final Float32List samples;
  final int sampleRate;
}

/// One piece of a message. It has one of its three fields.
final class Part {
  const Part.text(String this.text) : image = null, audio = null;
  const Part.image(Media this.image) : text = null, audio = null;
  const Part.audio(Media this.audio) : text = null, image = null;

  factory Part._read(Object? json) => switch (_object(json)) {
    {'text': final String text} => Part.text(text),
    {'image': final image} => Part.image(Media._read(image)),
    final other => Part.audio(Media._read(other['audio'])),
  };

  final String? text;
  final Media? image, audio;

  Object _write(_Request request) => {
    'text': ?text,
    'image': ?image?._write(request),
    'audio': ?audio?._write(request),
  };
}

/// One message of a conversation.
final class Message {
  const Message(
    this.role,
    this.content, {
    this.reasoning = '',
    this.toolCalls = const [],
    this.toolCallId,
  });

  Message.system(String text) : this(Role.system, [Part.text(text)]);

  Message.user(String text, {List<Media> images = const []})
    : this(Role.user, [...images.map(Part.image), Part.text(text)]);

  Message.assistant(String text, {List<ToolCall> toolCalls = const []})
    : this(Role.assistant, [Part.text(text)], toolCalls: toolCalls);

  /// The result of the call that has this id.
  Message.toolResult(String id, String text) : this(Role.tool, [Part.text(text)], toolCallId: id);

  factory Message._read(Object? json) {
    final object = _object(json);
    return Message(
      Role._read(object['role']),
      _list(object['content'], Part._read),
      reasoning: object['reasoning'] as String? ?? '',
      toolCalls: _list(object['tool_calls'] ?? const <Object>[], ToolCall._read),
      toolCallId: object['tool_call_id'] as String?,
    );
  }

  final Role role;
  final List<Part> content;
  final String reasoning;
  final List<ToolCall> toolCalls;
  final String? toolCallId;

  /// Its text parts, with a line break between them.
  String get text => content.map((part) => part.text).nonNulls.join('\n');

  Object _write(_Request request) => {
    'role': role,
    'content': [for (final part in content) part._write(request)],
    'reasoning': reasoning,
    'tool_calls': [
      for (final ToolCall(:id, :name, :arguments) in toolCalls)
        {'id': id, 'name': name, 'arguments': arguments},
    ],
    'tool_call_id': ?toolCallId,
  };
}

/// A function that the model may ask to have called.
final class Tool implements _Writable {
  const Tool({
    required this.name,
    required this.description,
    required this.parameters,
    this.handler,
  });

  final String name, description;

  /// The JSON Schema of its arguments.
  final Map<String, Object?> parameters;

  /// A session runs this, and gives the model its result or its error. Without
  /// it, calls come back in the reply.
  final FutureOr<Object?> Function(Map<String, Object?> arguments)? handler;

  @override
  Object _write() => {'name': name, 'description': description, 'parameters': parameters};
}

/// What a reply is held to.
final class Format implements _Writable {
  const Format._(this._json);
  Format.jsonSchema(Map<String, Object?> schema) : this._({'json_schema': schema});
  Format.regex(String pattern) : this._({'regex': pattern});
  Format.gbnf(String grammar) : this._({'gbnf': grammar});

  /// Any JSON object.
  static const json = Format._('json');

  final Object _json;

  @override
  Object _write() => _json;
}

/// Whether the model may call a tool, or must.
final class ToolChoice implements _Writable {
  const ToolChoice._(this._json);

  /// It calls this tool, once.
  ToolChoice.named(String name) : this._({'named': name});

  static const auto = ToolChoice._('auto'),
      none = ToolChoice._('none'),
      required = ToolChoice._('required');

  final Object _json;

  @override
  Object _write() => _json;
}

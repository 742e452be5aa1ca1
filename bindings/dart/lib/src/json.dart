part of '../lariat.dart';

abstract interface class _Writable {
  Object _write();
}

typedef _Fields = Map<String, Object?> Function(_Request);

/// The buffers of a request, which its JSON names by their indexes.
final class _Request {
  final buffers = <Uint8List>[];

  int add(TypedData content) {
    buffers.add(Uint8List.sublistView(content));
    return buffers.length - 1;
  }

  List<Object> messages(List<Message> all) => [for (final message in all) message._write(this)];
}

String _encode(Object fields) {
  try {
    return jsonEncode(
      fields,
      toEncodable: (value) => switch (value) {
        _Writable() => value._write(),
        Duration() => value.inMicroseconds / 1e6,
        (final int token, final double bias) => [token, bias],
        // JSON has no infinity, but this is one as a 32-bit float.
        double.negativeInfinity => -1e39,
        _ => throw JsonUnsupportedObjectError(value),
      },
    );
  } on JsonUnsupportedObjectError catch (error) {
    throw _invalid('request', 'JSON has no place for ${error.unsupportedObject}');
  }
}

LariatException _invalid(String field, String reason) => InvalidInputException._({
  'message': 'invalid $field: $reason',
  'field': field,
  'reason': reason,
});

Map<String, Object?> _object(Object? json) => json as Map<String, Object?>;

double _number(Object? json) => (json as num).toDouble();

Float32List _vector(Object? json) =>
    json is Float32List ? json : Float32List.fromList(_list(json, _number));

T? _maybe<T>(Object? json, T Function(Object) read) => json == null ? null : read(json);

List<T> _list<T>(Object? json, T Function(Object?) read) => [
  for (final item in json as List<Object?>) read(item),
];

Map<String, T> _map<T>(Object? json, T Function(Object?) read) =>
    _object(json).map((key, value) => MapEntry(key, read(value)));

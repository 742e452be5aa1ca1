// Written by `scripts/bindings generate` from lariat.schema.json. Do not edit.

part of '../lariat.dart';

/// The base of all of Lariat's failures.
base class LariatException implements Exception {
  LariatException._(Map<String, Object?> json) : message = json['message'] as String;

  factory LariatException._read(Object? json) {
    final object = _object(json);
    return switch (object['kind']) {
      'InvalidInput' => InvalidInputException._(object),
      'Unsupported' => UnsupportedException._(object),
      'ContextExceeded' => ContextExceededException._(object),
      'Model' => ModelException._(object),
      'Download' => DownloadException._(object),
      'Inference' => InferenceException._(object),
      'Truncated' => TruncatedException._(object),
      'Busy' => BusyException._(object),
      'Cancelled' => CancelledException._(object),
      'TimedOut' => TimedOutException._(object),
      'Closed' => ClosedException._(object),
      'WorkerLost' => WorkerLostException._(object),
      'CleanupUnverified' => CleanupUnverifiedException._(object),
      'OutOfMemory' => OutOfMemoryException._(object),
      _ => LariatException._(object),
    };
  }

  /// What went wrong.
  final String message;

  @override
  String toString() => 'Lariat: $message';
}

/// The caller's input is wrong.
final class InvalidInputException extends LariatException {
  InvalidInputException._(super.json)
    : field = json['field'] as String,
      reason = json['reason'] as String,
      super._();

  /// The option or field at fault, such as `temperature` or `messages[2].role`.
  final String field;

  /// What is wrong with it.
  final String reason;
}

/// This model, runtime or build cannot do what was asked.
final class UnsupportedException extends LariatException {
  UnsupportedException._(super.json)
    : feature = json['feature'] as String,
      reason = json['reason'] as String,
      super._();

  /// What was asked for.
  final String feature;

  /// Why it cannot be done.
  final String reason;
}

/// The input leaves no room for output in the context.
final class ContextExceededException extends LariatException {
  ContextExceededException._(super.json)
    : tokens = json['tokens'] as int,
      context = json['context'] as int,
      super._();

  /// Tokens in the input.
  final int tokens;

  /// Tokens that the context holds.
  final int context;
}

/// The model is missing, damaged or could not be loaded.
final class ModelException extends LariatException {
  ModelException._(super.json) : super._();
}

/// A download failed, or its result could not be stored.
final class DownloadException extends LariatException {
  DownloadException._(super.json) : super._();
}

/// The runtime failed on this request. The engine is still usable.
final class InferenceException extends LariatException {
  InferenceException._(super.json) : super._();
}

/// A limit cut short a result that is only right when whole.
final class TruncatedException extends LariatException {
  TruncatedException._(super.json)
    : reason = json['reason'] as String,
      partial = json['partial'] as String,
      super._();

  /// The limit that was reached.
  final String reason;

  /// The text made before that.
  final String partial;
}

/// The queue is full. Try again later.
final class BusyException extends LariatException {
  BusyException._(super.json) : limit = json['limit'] as int, super._();

  /// How many requests may be pending.
  final int limit;
}

/// The task was cancelled, and its native work has stopped.
final class CancelledException extends LariatException {
  CancelledException._(super.json) : super._();
}

/// A deadline passed, or native code stopped making progress.
final class TimedOutException extends LariatException {
  TimedOutException._(super.json) : reason = json['reason'] as String, super._();

  /// What was being waited for.
  final String reason;
}

/// The engine is closed.
final class ClosedException extends LariatException {
  ClosedException._(super.json) : super._();
}

/// The worker died. The next request starts a new one.
final class WorkerLostException extends LariatException {
  WorkerLostException._(super.json)
    : reason = json['reason'] as String,
      signal = _maybe(json['signal'], (it) => it as int),
      logTail = json['log_tail'] as String,
      super._();

  /// How it ended.
  final String reason;

  /// The signal that ended a worker process.
  final int? signal;

  /// The last lines that a worker process printed.
  final String logTail;
}

/// There is no proof that native code let go of the model. This engine stays
/// unusable.
final class CleanupUnverifiedException extends LariatException {
  CleanupUnverifiedException._(super.json) : reason = json['reason'] as String, super._();

  /// What did not stop.
  final String reason;
}

/// The model would not fit in memory, so it was not loaded.
final class OutOfMemoryException extends LariatException {
  OutOfMemoryException._(super.json)
    : needed = json['needed'] as int,
      free = json['free'] as int,
      total = json['total'] as int,
      super._();

  /// The bytes of its weights, cache and buffers.
  final int needed;

  /// The bytes that the process could still take.
  final int free;

  /// The machine's bytes, or the limit that is set for the process.
  final int total;
}

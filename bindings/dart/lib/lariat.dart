/// On-device AI: chat, tools, structured output, vision, embeddings and speech.
///
/// ```dart
/// final engine = await Engine.load('hf://HuggingFaceTB/SmolLM2-135M-Instruct');
/// print((await engine.chat([Message.user('Hello')])).text);
/// await engine.close();
/// ```
library;

import 'dart:async';
import 'dart:convert';
import 'dart:ffi';
import 'dart:io';
import 'dart:isolate';
import 'dart:typed_data';

part 'src/engine.dart';
part 'src/errors.dart';
part 'src/files.dart';
part 'src/json.dart';
part 'src/live.dart';
part 'src/models.dart';
part 'src/native.dart';
part 'src/session.dart';
part 'src/task.dart';
part 'src/types.dart';
part 'src/values.dart';

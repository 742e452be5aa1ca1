// Prints one completion as it comes.

import 'dart:io';

import 'package:lariat/lariat.dart';

Future<void> main(List<String> arguments) async {
  final [model, prompt, tokens] = arguments;
  final engine = await Engine.load(model);
  final options = TextOptions(temperature: 0, reproducible: true, maxTokens: int.parse(tokens));
  await engine.complete(prompt, options: options).text.forEach(stdout.write);
}

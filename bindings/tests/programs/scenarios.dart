// Acts out the scenario that is named, and prints what came of it.

import 'dart:async';
import 'dart:convert';
import 'dart:io';
import 'dart:typed_data';

import 'package:lariat/lariat.dart';

const smol = 'hf://HuggingFaceTB/SmolLM2-135M-Instruct';
const piper = 'hf://rhasspy/piper-voices/en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx';
const whisper = 'hf://openai/whisper-base';
const paris = 'What is the capital of France?';
const oneThread = ModelConfig(threads: 1), seeded = SpeechOptions(seed: 1);
final fixtures = Platform.environment['FIXTURES'], hi = [Message.user('hi')];

typedef Report = Future<Map<String, Object?>>;

Future<Engine> load(String source, {int? context, Isolation? isolation}) => Engine.load(
  source.contains('/') ? source : '${Platform.environment['MODELS']}/$source.gguf',
  config: ModelConfig(threads: 1, context: context),
  isolation: isolation,
);
Future<Engine> endless({Isolation? isolation}) =>
    load('endless', context: 131072, isolation: isolation);
Future<Object> failure(Future<Object?> task) =>
    task.then((it) => throw StateError('it gave $it'), onError: (Object error) => error);
String kind(Object error) => '${error.runtimeType}'.replaceAll('Exception', '');
String roles(Session chat) => chat.history.map((message) => message.role.name[0]).join();
Future<String> next(Engine engine) async =>
    (await engine.chat(hi, options: const TextOptions(maxTokens: 2))).text;

Report stream() async {
  final engine = await load(smol), asked = [Message.user(paris)];
  final task = engine.chat(asked, options: const TextOptions(temperature: 0));
  final pieces = await task.text.toList(), reply = await task;
  return {
    'has_paris': reply.text.contains('Paris'),
    'pieces_join': pieces.length > 3 && pieces.join() == reply.text,
    'finish': reply.finishReason.name,
    'counted': await engine.countTokens(asked) == reply.usage.promptTokens,
  };
}

Report cancelInPrefill() async {
  final engine = await endless();
  final worker = engine.status.workerPid, task = engine.chat([Message.user('x' * 100000)]);
  final began = Completer<Event>();
  final subscription = task.events.listen(
    (event) => began.isCompleted ? null : began.complete(event),
  );
  if ((await began.future as ProgressEvent).progress.stage != Stage.prefill) {
    throw StateError('no prefill');
  }
  // Only an isolate that is not blocked can end this wait.
  await Future<void>.delayed(const Duration(milliseconds: 20));
  await subscription.cancel();
  return {
    'error': kind(await failure(task)),
    'next': await next(engine),
    'same_worker': engine.status.workerPid == worker,
  };
}

Report leaveAStream() async {
  final engine = await endless();
  final task = engine.chat(hi), slow = engine.chat(hi);
  await task.text.first;
  final isLate = await failure(slow.timeout(const Duration(milliseconds: 50))) is TimeoutException;
  return {
    'error': kind(await failure(task)),
    'timed_out': isLate && await failure(slow) is CancelledException,
  };
}

Report tools() async {
  final cities = <Object?>[];
  final weather = Tool(
    name: 'get_weather',
    description: 'Gives the weather in a city.',
    parameters: {
      'properties': {
        'city': {'const': 'Paris'},
      },
      'required': ['city'],
    },
    handler: (arguments) async {
      cities.add(arguments['city']);
      return cities.length > 1 ? throw 'no data' : 'It is 23 degrees in ${cities[0]}.';
    },
  );
  final engine = await load(smol),
      options = TextOptions(tools: [weather], temperature: 0, maxTokens: 60);
  Task<Reply> ask(Session chat) => chat.send([
    Message.user('What is the weather in Paris?'),
  ], options: TextOptions(toolChoice: ToolChoice.named('get_weather')));
  final chat = engine.session(options: options), reply = await ask(chat);
  final failed =
      await ask(engine.session(options: options)).events.firstWhere((it) => it is ToolResultEvent)
          as ToolResultEvent;
  return {
    'city': cities[0],
    'roles': roles(chat),
    'has_result': reply.text.contains('23'),
    'failure': failed.toolResult.text,
  };
}

Report callsWithoutHandlers() async {
  const parameters = {
    'type': 'object',
    'properties': {
      'city': {'type': 'string'},
    },
  };
  const options = TextOptions(
    tools: [Tool(name: 'get_weather', description: '', parameters: parameters)],
  );
  final engine = await load('plain_caller');
  final chat = engine.session(options: options), reply = await chat.send(hi);
  await engine.chat([
    ...chat.history,
    for (final call in reply.toolCalls) Message.toolResult(call.id, 'Sun'),
  ], options: options);
  return {
    'cities': [
      for (final call in reply.toolCalls)
        (jsonDecode(call.arguments) as Map<String, Object?>)['city'],
    ],
    'finish': reply.finishReason == FinishReason.toolCalls ? 'tool_calls' : null,
  };
}

Report typed() async {
  final engine = await load(smol);
  const schema = {
    'type': 'object',
    'properties': {
      'name': {'type': 'string'},
      'age': {'type': 'integer'},
    },
    'required': ['name', 'age'],
  };
  Task<Map<String, Object?>> ask(int most) => engine.extract(
    [Message.user('Maria is 31 years old. Give her name and age.')],
    schema: schema,
    fromJson: (json) => json as Map<String, Object?>,
    options: TextOptions(temperature: 0, maxTokens: most),
  );
  return {...await ask(100), 'cut': kind(await failure(ask(2)))};
}

Report savedChat(String folder) async {
  final engine = await load('hello');
  final chat = engine.session(system: 'Be brief.'), later = engine.session();
  await chat.send(hi);
  await chat.save('$folder/é.chat');
  final restored = await later.restore('$folder/é.chat');
  String texts(Session it) => it.history.map((message) => message.text).join('|');
  final report = {
    'roles': roles(later),
    'same': texts(later) == texts(chat),
    'cached': restored.cachedTokens > 0,
  };
  final picture = File('$fixtures/images/hotel.png').readAsBytesSync();
  later.history = [
    Message.user('What?', images: [Media.bytes(picture)]),
  ];
  return {
    ...report,
    'image_bytes': base64Encode(later.history[0].content[0].image!.bytes!) == base64Encode(picture),
  };
}

Report embed() async {
  final engine = await load('hf://sentence-transformers/all-MiniLM-L6-v2');
  final vectors = (await engine.embed(['A cat sleeps.', 'A kitten is napping.'])).vectors;
  await engine.setModel('hf://cross-encoder/ms-marco-MiniLM-L6-v2', config: oneThread);
  final ranking = await engine.rerank(paris, [
    'Bananas are yellow.',
    'Paris is the capital of France.',
  ]);
  await engine.setModel('$fixtures/encoders/laya', config: oneThread);
  final decided = await engine.decide('Hi', {
    'is_kind': {'type': 'noul', 'instructions': 'Kind?'},
  });
  return {
    'shape': [vectors.length, vectors[0].length],
    'near': vectors[0].indexed.fold(0.0, (sum, it) => sum + it.$2 * vectors[1][it.$1]) > 0.5,
    'best': ranking.hits[0].index,
    'answer': decided.answers['is_kind'] is NoulAnswer ? 'noul' : null,
  };
}

Report speakAndTranscribe() async {
  final voice = await load(piper), ears = await load(whisper);
  final heard = await ears.transcribe(
    Media.audio((await voice.synthesize(paris, options: seeded)).audio),
  );
  final speech = voice.speakLive(options: seeded);
  await Future.wait([speech.push('What is the cap'), speech.push('ital of France?'), speech.end()]);
  final sounds = (await speech.events.toList()).whereType<AudioEvent>();
  final live = ears.transcribeLive(sounds.first.audio.sampleRate);
  await Future.wait([for (final sound in sounds) live.push(sound.audio.samples), live.end()]);
  return {
    'heard': heard.text,
    'live': (await live).text,
    'cue': (await subtitles(heard)).contains('\n$paris\n'),
    'words': heard.segments[0].words.length,
  };
}

Report talk() async {
  final voice = await load(piper), ears = await load(whisper), engine = await load('hello');
  final question = (await voice.synthesize(paris, options: seeded)).audio,
      chat = engine.session(system: 'Hi.');
  final session = chat.talk(recognizer: ears, voice: voice, sampleRate: question.sampleRate);
  var spoken = 0;
  final speakers = Timer.periodic(
    const Duration(milliseconds: 5),
    (_) => spoken += session.pull(Float32List(2400)),
  );
  await session.push(question.samples);
  await session.end();
  final events = await session.events.toList();
  speakers.cancel();
  return {
    'heard': events.whereType<TranscriptEvent>().single.transcript.text,
    'outcome': events.whereType<ReplyEndedEvent>().single.replyEnded.outcome.name,
    'spoke': spoken > 5000,
    'roles': roles(chat),
  };
}

Report killedWorker() async {
  final engine = await endless();
  final task = engine.chat(hi), pieces = StreamIterator(task.text);
  await pieces.moveNext();
  Process.killPid(engine.status.workerPid!, ProcessSignal.sigkill);
  final error = await failure(Future.doWhile(pieces.moveNext)) as WorkerLostException;
  return {'error': kind(await failure(task)), 'signal': error.signal, 'next': await next(engine)};
}

Report doubleClose() async {
  final engine = await endless();
  final task = engine.chat(hi);
  await Future.wait([engine.close(), engine.close()]);
  await engine.close();
  final isStopped = ['Closed', 'Cancelled'].contains(kind(await failure(task)));
  return {
    'running': isStopped ? 'Closed or Cancelled' : null,
    'after': kind(await failure(engine.chat(hi))),
    'health': engine.status.health.name,
  };
}

Report errors() async {
  final engine = await load('hello', context: 512);
  await engine.chat(hi, options: const TextOptions(logitBias: [(65, double.negativeInfinity)]));
  final long = await failure(engine.chat([Message.user('x' * 600)])) as ContextExceededException;
  return {
    'field':
        (await failure(engine.chat(hi, options: const TextOptions(topP: 2)))
                as InvalidInputException)
            .field,
    'tokens_above_context': long.tokens > long.context && long.context == 512,
    'missing': kind(await failure(load('./missing.gguf'))),
    'nan':
        await failure(engine.chat(hi, options: const TextOptions(temperature: double.nan)))
            is InvalidInputException,
  };
}

Report download(String files, String folder) async {
  final source = '$files/hello.gguf',
      storage = Storage(home: folder, hubCache: '$folder/hub'),
      stages = <String>{};
  await (await Engine.load(
    source,
    config: oneThread,
    storage: storage,
    onProgress: (it) => stages.add(it.stage.name),
  )).close();
  final models = Models(storage);
  return {
    'stages': [...stages],
    'listed': (await models.list()).length,
    'freed': await models.remove(source) > 0,
  };
}

Report exitWithWork(String isolation) async {
  final engine = await endless(isolation: Isolation.values.byName(isolation));
  return {'began': await StreamIterator(engine.chat(hi).text).moveNext()};
}

// Most leave their engines open, so each also shows that an idle engine keeps no program alive.
Future<void> main(List<String> arguments) async {
  final report = switch (arguments) {
    ['stream', ...] => stream(),
    ['cancel_in_prefill', ...] => cancelInPrefill(),
    ['leave_a_stream', ...] => leaveAStream(),
    ['tools', ...] => tools(),
    ['calls_without_handlers', ...] => callsWithoutHandlers(),
    ['typed', ...] => typed(),
    ['saved_chat', _, final folder] => savedChat(folder),
    ['embed', ...] => embed(),
    ['speak_and_transcribe', ...] => speakAndTranscribe(),
    ['talk', ...] => talk(),
    ['killed_worker', ...] => killedWorker(),
    ['double_close', ...] => doubleClose(),
    ['errors', ...] => errors(),
    ['download', final files, final folder] => download(files, folder),
    ['exit_with_work', final isolation] => exitWithWork(isolation),
    _ => throw ArgumentError.value(arguments),
  };
  print(jsonEncode(await report));
}

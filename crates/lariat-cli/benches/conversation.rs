//! A spoken conversation: the wait for an answer beside three HTTP requests in a row, barge-in,
//! echo, and memory. Arguments choose among `answers`, `barge-in`, `echo`, `double-talk` and `memory`.
//!
//! `RECOGNIZER` names another recogniser.

#[path = "../src/validate/voice/room.rs"]
#[allow(dead_code, reason = "the validation pack uses the rest")]
mod room;
mod server;

use std::io::Read;
use std::process::{ExitCode, Stdio};
use std::time::{Duration, Instant};

use lariat::{
    ChatSession, Engine, EngineConfig, Event, Message, Pcm, ReplyOutcome, Sampling, SpeechOptions,
    TextOptions, VoiceActivity, VoiceSession, VoiceSessionOptions,
};
use lariat_fixtures::{PIPER, PIPER_JOHN, SMOLLM2, WHISPER_BASE};
use room::{Room, SAMPLE_RATE, is_speech_start};
use serde_json::{Value, json};
use server::support::{self, Result, median, report, worst};
use server::{Server, is_running, mib};

const INSTRUCTIONS: &str =
    "You are a helpful voice assistant. Answer briefly, in plain spoken sentences.";
const QUESTIONS: [&str; 20] = [
    "What is the capital of France?",
    "How many legs does a spider have?",
    "Who wrote Romeo and Juliet?",
    "What colour is the sky on a clear day?",
    "Why do leaves fall in autumn?",
    "What is the largest ocean?",
    "How do I boil an egg?",
    "Which planet is closest to the sun?",
    "What do bees make?",
    "Can you name a good book about history?",
    "What language do they speak in Brazil?",
    "How long is a marathon?",
    "What should I cook for dinner tonight?",
    "Where do penguins live?",
    "What is the tallest mountain in the world?",
    "How does a rainbow form?",
    "When did people first land on the moon?",
    "What is a good way to learn the piano?",
    "Which animal runs the fastest?",
    "What is the capital of Japan?",
];
const MAX_TOKENS: usize = 60;
const STORY: &str = "Tell me a very long story about a dragon, with many chapters.";

struct Rig {
    recognizer: Engine,
    chat: Engine,
    voice: Engine,
    /// In another voice than that of the replies.
    questions: Vec<Vec<f32>>,
}

fn main() -> Result<ExitCode> {
    support::main(|parts| {
        let rig = Rig::new()?;
        let all: [(&str, fn(&Rig) -> Result); 5] = [
            ("answers", answers),
            ("barge-in", barge_in),
            ("echo", echo),
            ("double-talk", double_talk),
            ("memory", memory),
        ];
        let is_chosen = |name: &str| parts.is_empty() || parts.iter().any(|part| part == name);
        all.iter().filter(|(name, _)| is_chosen(name)).try_for_each(|(_, part)| part(&rig))
    })
}

fn recognizer() -> String {
    std::env::var("RECOGNIZER").unwrap_or(WHISPER_BASE.into())
}

impl Rig {
    fn new() -> Result<Self> {
        let config = EngineConfig::new().worker_executable(env!("CARGO_BIN_EXE_lariat"));
        let load = |model: &str| Engine::load_with(model, config.clone()).blocking().wait();
        let (person, options) =
            (load(PIPER_JOHN)?, SpeechOptions::new().sampling(Sampling::new().seed(1)));
        let say = |text| {
            let speech = person.synthesize(text, &options).blocking().wait()?.audio;
            lariat_media::AudioReader::open(speech.into(), SAMPLE_RATE)?
                .read_to_end(Duration::MAX, &Default::default())
        };
        let questions = QUESTIONS.into_iter().map(say).collect::<lariat::Result<_>>()?;
        Ok(Self {
            recognizer: load(&recognizer())?,
            chat: load(SMOLLM2)?,
            voice: load(PIPER)?,
            questions,
        })
    }

    fn room(&self, max_tokens: usize) -> (Room, ChatSession) {
        let text = TextOptions::new().sampling(Sampling::greedy()).max_tokens(max_tokens);
        let chat = ChatSession::new(&self.chat).system(INSTRUCTIONS).options(text);
        let options = VoiceSessionOptions::new();
        let started =
            VoiceSession::start(&self.recognizer, &chat, &self.voice, SAMPLE_RATE, &options);
        (Room::new(started), chat)
    }

    fn workers(&self) -> Vec<u32> {
        [&self.recognizer, &self.chat, &self.voice]
            .iter()
            .filter_map(|it| it.worker_pid())
            .collect()
    }
}

fn ms(from: Option<Instant>, to: Option<Instant>) -> Result<f64> {
    let (from, to) = from.zip(to).ok_or("a part of the turn never happened")?;
    Ok(to.saturating_duration_since(from).as_secs_f64() * 1e3)
}

/// They take turns, question by question, so that both meet the same noise.
fn answers(rig: &Rig) -> Result {
    let models = [("ears", &*recognizer()), ("chat", SMOLLM2), ("voice", PIPER)]
        .map(|(name, source)| format!("--model={name}={source}"));
    let server =
        Server::start(&["--keep-loaded", &models[0], &models[1], &models[2]], Stdio::null())?;
    let mut histories =
        [(); 2].map(|()| vec![json!({ "role": "system", "content": INSTRUCTIONS })]);
    let (mut room, _) = rig.room(MAX_TOKENS);
    let (mut ours, mut waits, mut gaps, mut chained) = (vec![], vec![], vec![], [vec![], vec![]]);
    for question in &rig.questions {
        room.wait(Duration::from_millis(500))?;
        room.say(question);
        let (reply, notes) = room.until_reply()?;
        if reply.outcome != ReplyOutcome::Completed {
            return Err(format!("a reply was {:?}: {:?}", reply.outcome, notes.errors()).into());
        }
        ours.push(ms(notes.offset, notes.first_sound)?);
        let spoken = notes.speech.len() as f64 * 1e3 / f64::from(SAMPLE_RATE);
        gaps.push((ms(notes.first_sound, notes.last_sound)? - spoken).max(0.0));

        let is_stop = |it: &Event| matches!(it, Event::VoiceActivity(VoiceActivity::Stopped(_)));
        waits.push(ms(notes.offset, notes.time_of(is_stop))?);
        for ((times, history), is_short) in
            chained.iter_mut().zip(&mut histories).zip([false, true])
        {
            times.push(waits[waits.len() - 1] + chain(&server, question, history, is_short)?);
        }
    }
    let (wait, slowest, ended) = (median(&ours), worst(&ours), median(&waits));
    let line = format!("first audio: median {wait:.0} ms (at most 1000), worst {slowest:.0}");
    report(wait <= 1e3, format!("{line}; the turn ends at {ended:.0}"));
    for (times, how) in chained.iter().zip(["at their defaults", "with short_window"]) {
        let (chain, ratio) = (median(times), median(times) / wait);
        let line =
            format!("three requests {how}: median {chain:.0} ms, {ratio:.2}x (at least 1.5x)");
        report(ratio >= 1.5, line);
    }
    println!(
        "        the most silence that playback had to add to one reply: {:.0} ms",
        worst(&gaps)
    );
    Ok(room.leave()?)
}

/// The milliseconds from the end of a turn to the first byte of its answer's sound.
fn chain(
    server: &Server,
    question: &[f32],
    history: &mut Vec<Value>,
    is_short: bool,
) -> Result<f64> {
    let post = |route: &str, kind: &str, body: &[u8]| {
        let url = format!("http://{}/v1/{route}", server.address);
        let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
        agent
            .post(url)
            .content_type(kind)
            .send(body)
            .map(|response| response.into_body().into_reader())
    };
    let post_json =
        |route, body: Value| post(route, "application/json", body.to_string().as_bytes());
    let field =
        |name: &str| format!("--edge\r\nContent-Disposition: form-data; name={name}\r\n\r\n");
    let settings = [("\"model\"", "ears".to_owned()), ("\"short_window\"", is_short.to_string())];
    let settings = settings.map(|(name, value)| field(name) + &value + "\r\n").concat();
    let mut form = (settings + &field("\"file\"; filename=\"turn.wav\"")).into_bytes();
    form.extend(lariat_media::to_wav(&Pcm::new(question.into(), SAMPLE_RATE)));
    form.extend(b"\r\n--edge--\r\n");

    let began = Instant::now();
    let heard = post("audio/transcriptions", "multipart/form-data; boundary=edge", &form)?;
    history.push(
        json!({ "role": "user", "content": serde_json::from_reader::<_, Value>(heard)?["text"] }),
    );
    let request =
        json!({ "model": "chat", "messages": history, "temperature": 0, "max_tokens": MAX_TOKENS });
    let reply: Value = serde_json::from_reader(post_json("chat/completions", request)?)?;
    let text = &reply["choices"][0]["message"]["content"];
    let request = json!({ "model": "voice", "input": text, "response_format": "pcm" });
    let mut speech = post_json("audio/speech", request)?;
    speech.read_exact(&mut [0; 2])?;
    let elapsed = began.elapsed().as_secs_f64() * 1e3;
    history.push(json!({ "role": "assistant", "content": text }));
    std::io::copy(&mut speech, &mut std::io::sink())?;
    Ok(elapsed)
}

/// The person speaks within the reply's first second, while the models still work on it.
fn barge_in(rig: &Rig) -> Result {
    let ((mut room, chat), workers) = (rig.room(2_000), rig.workers());
    let (mut silent, mut idle, mut were_busy) = (vec![], vec![], 0);
    for (index, question) in rig.questions.iter().enumerate() {
        chat.set_history(Vec::<Message>::new())?;
        room.session.send(STORY)?;
        room.until(|notes| notes.speech.len() > index * SAMPLE_RATE as usize / 40)?;
        room.say(question);
        let mut was_busy = false;
        room.until(|notes| {
            let has_started = notes.time_of(is_speech_start).is_some();
            was_busy = if has_started { was_busy } else { is_running(&workers) };
            has_started
        })?;
        were_busy += usize::from(was_busy);
        // The room stands still meanwhile, so the person's next pause starts no new work.
        let mut last_busy = Instant::now();
        while last_busy.elapsed() < Duration::from_millis(30) {
            last_busy = if is_running(&workers) { Instant::now() } else { last_busy };
            std::thread::sleep(Duration::from_micros(500));
        }
        let (reply, notes) = room.until_reply()?;
        if reply.outcome != ReplyOutcome::Interrupted {
            return Err(format!("a reply was {:?}", reply.outcome).into());
        }
        silent.push(ms(notes.onset, notes.last_sound)?);
        idle.push(ms(notes.time_of(is_speech_start), Some(last_busy))?);
        room.until(|notes| notes.speech.len() > SAMPLE_RATE as usize / 10)?;
        room.session.interrupt()?;
        room.until_reply()?;
        room.wait(Duration::from_millis(100))?;
        room.notes = Default::default();
    }
    let line = |what, times: &[f64], most| {
        format!(
            "{what}: median {:.0} ms, worst {:.0} (at most {most})",
            median(times),
            worst(times)
        )
    };
    report(worst(&silent) <= 300.0, line("onset to silence", &silent, 300));
    let busy = format!("; they were running in {were_busy} of {}", idle.len());
    report(worst(&idle) <= 50.0, line("decision to idle workers", &idle, 50) + &busy);
    Ok(room.leave()?)
}

fn echo(rig: &Rig) -> Result {
    let (mut room, _) = rig.room(MAX_TOKENS);
    room.set_echo(Duration::from_millis(120), -10.0);
    let mut whole = 0;
    for question in &rig.questions {
        room.say(question);
        whole += usize::from(room.until_reply()?.0.outcome == ReplyOutcome::Completed);
        // The last of the echo must start no turn either.
        room.wait(Duration::from_secs(1))?;
        whole -= usize::from(room.notes.time_of(is_speech_start).is_some());
    }
    report(
        whole == QUESTIONS.len(),
        format!("with an echo at -10 dB, {whole} of 20 replies were whole"),
    );
    Ok(room.leave()?)
}

/// The first reply is left alone, so that the canceller knows the room.
fn double_talk(rig: &Rig) -> Result {
    let ((mut room, chat), mut silent) = (rig.room(MAX_TOKENS), Vec::new());
    room.set_echo(Duration::from_millis(120), -10.0);
    room.session.send(STORY)?;
    room.until_reply()?;
    for (index, question) in rig.questions.iter().enumerate() {
        // With a history of cut replies, the model would cut its own.
        chat.set_history(Vec::<Message>::new())?;
        room.session.send(STORY)?;
        room.until(|notes| notes.speech.len() > (index + 2) * SAMPLE_RATE as usize / 10)?;
        room.say(question);
        let (reply, notes) = room.until_reply()?;
        if reply.outcome == ReplyOutcome::Interrupted {
            silent.push(ms(notes.onset, notes.last_sound)?);
        }
        room.until(|notes| notes.speech.len() > SAMPLE_RATE as usize / 10)?;
        room.session.interrupt()?;
        room.until_reply()?;
        room.wait(Duration::from_millis(300))?;
        room.notes = Default::default();
    }
    let times =
        format!("in a median of {:.0} ms, and {:.0} at worst", median(&silent), worst(&silent));
    report(
        silent.len() == QUESTIONS.len(),
        format!("speech stopped {} of 20, {times}", silent.len()),
    );
    Ok(room.leave()?)
}

/// One conversation, so its history and the KV cache grow until the context is full.
fn memory(rig: &Rig) -> Result {
    let (mut room, _) = rig.room(MAX_TOKENS);
    room.is_hurried = true;
    let processes = [vec![std::process::id()], rig.workers()].concat();
    let mut totals = Vec::new();
    for (turn, question) in (1..=200).zip(rig.questions.iter().cycle()) {
        room.say(question);
        room.until_reply()?;
        if turn % 20 == 0 {
            let each = processes.iter().map(|&pid| mib(&[pid], "RssAnon:"));
            let each = each.collect::<Result<Vec<_>>>()?;
            println!(
                "        turn {turn}: {each:.1?} MiB in the app, the recogniser, the chat and the voice"
            );
            totals.push(each.iter().sum::<f64>());
        }
    }
    let growth = worst(&totals) / totals[0];
    report(
        growth <= 1.05,
        format!("memory over 200 turns: at most {growth:.3}x that at turn 20 (at most 1.05x)"),
    );
    Ok(room.leave()?)
}

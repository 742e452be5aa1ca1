//! `VoiceSession`, in a simulated room.

use std::sync::mpsc;
use std::time::Duration;

use lariat::{
    ChatSession, Engine, Error, ErrorKind, Event, Message, Pcm, ReplyOutcome, Role, SpeechOptions,
    Tool, ToolChoice, TranscribeOptions, VoiceActivity, VoiceSession, VoiceSessionOptions,
};
use lariat_fixtures::{PIPER, Parrot, QUESTION, TTS, WHISPER};
use lariat_testing::{end, greedy, load, parrot, refusal, smollm2};
use serde_json::json;

use super::room::{Room, SAMPLE_RATE, is_speech_start};
use super::samples;

const SECOND: usize = SAMPLE_RATE as usize;
const COUNTING: [&str; 3] =
    ["One, two, three, four, five, six.", " Seven, eight, nine, ten.", " That was all of them."];

#[derive(serde::Deserialize, lariat::schemars::JsonSchema)]
#[schemars(crate = "lariat::schemars")]
struct Place {
    city: String,
}

fn room_with(chat: &ChatSession, voice: &Engine, options: &VoiceSessionOptions) -> Room {
    let mut room =
        Room::new(VoiceSession::start(&load(WHISPER), chat, voice, SAMPLE_RATE, options));
    room.is_hurried = true;
    room
}

fn room(chat: &ChatSession) -> Room {
    room_with(chat, &load(PIPER), &VoiceSessionOptions::new())
}

fn roles(chat: &ChatSession) -> String {
    chat.history().iter().map(|message| format!("{:?}", message.role).remove(0)).collect()
}

/// Lets the reply play for so many samples, and no further.
fn play(room: &mut Room, count: usize) {
    room.until(|notes| notes.speech.len() >= count).unwrap();
}

#[test]
fn a_question_is_answered_aloud_and_its_words_are_announced_as_they_play() {
    let chat = ChatSession::new(&load(smollm2())).options(greedy(8));
    let mut room = room(&chat);
    room.say(&samples(QUESTION));
    let (reply, notes) = room.until_reply().unwrap();
    assert_eq!((reply.outcome, &reply.messages), (ReplyOutcome::Completed, &chat.history()));
    assert_eq!(chat.history()[0], Message::user("What is the capital of France?"));
    let speech = Pcm::new(notes.speech, SAMPLE_RATE);
    let heard = end(load(WHISPER).transcribe(speech, &TranscribeOptions::new())).unwrap();
    assert!(heard.text.contains("Paris") && reply.text.contains("Paris"), "{heard:?}");

    let (mut order, mut words) = (String::new(), Vec::new());
    for (_, event) in notes.events {
        order.push(match event {
            Event::VoiceActivity(VoiceActivity::Started(_)) => '<',
            Event::VoiceActivity(_) => '>',
            Event::Transcript(_) => 'Q',
            Event::ReplyEnded(_) => '.',
            Event::Words(more) => {
                words.extend(more.into_iter().map(|word| word.text));
                continue;
            }
            _ => continue,
        });
    }
    assert_eq!((order.as_str(), words.join(" ")), ("<>Q.", reply.text));
    room.leave().unwrap();
}

#[test]
fn speech_over_a_reply_stops_it_and_the_history_keeps_what_was_played() {
    let (engine, _file) = parrot(&Parrot::saying(COUNTING));
    let chat = ChatSession::new(&engine);
    let mut room = room(&chat);
    room.session.send("Count.").unwrap();
    play(&mut room, 3 * SECOND / 2);
    room.is_hurried = false;
    room.say(&samples(QUESTION));
    let (reply, notes) = room.until_reply().unwrap();
    assert_eq!(
        (reply.outcome, chat.history()[1].text()),
        (ReplyOutcome::Interrupted, reply.text.clone())
    );

    // The fade is the last 120 samples, which do not count.
    let played = Duration::from_secs(notes.speech.len() as u64 - 120) / SAMPLE_RATE;
    let begun = notes.events.into_iter().filter_map(|(_, event)| match event {
        Event::Words(words) => Some(words),
        _ => None,
    });
    let whole: Vec<_> =
        begun.flatten().filter(|word| word.end <= played).map(|it| it.text).collect();
    assert_eq!(reply.text, whole.join(" "));
    assert!(reply.text.starts_with("One, two") && !reply.text.contains("all"), "{reply:?}");

    room.is_hurried = true;
    assert_eq!(room.until_reply().unwrap().0.text, COUNTING.concat());
    assert_eq!(roles(&chat), "UAUA");
}

#[test]
fn without_barge_in_speech_is_answered_after_the_reply() {
    let (engine, _file) = parrot(&Parrot::saying(COUNTING));
    let chat = ChatSession::new(&engine);
    let mut room = room_with(&chat, &load(PIPER), &VoiceSessionOptions::new().barge_in(false));
    room.session.send("Count.").unwrap();
    play(&mut room, 1);
    room.is_hurried = false;
    room.say(&samples(QUESTION));
    let (reply, notes) = room.until_reply().unwrap();
    assert!(notes.time_of(is_speech_start).is_some() && reply.outcome == ReplyOutcome::Completed);
    room.is_hurried = true;
    assert!(room.until_reply().unwrap().0.messages[0].text().contains("capital of France"));
}

#[test]
fn a_question_whose_reply_was_never_heard_joins_the_next() {
    let (engine, _file) = parrot(&Parrot::saying(["Yes."]));
    let chat = ChatSession::new(&engine);
    let mut room = room(&chat);
    // Nothing is pulled between the two, so the first reply cannot have been heard.
    room.session.send("First.").and(room.session.send("Second.")).unwrap();
    let (first, _) = room.until_reply().unwrap();
    assert_eq!(
        (first.outcome, first.text.as_str(), first.messages.len()),
        (ReplyOutcome::Interrupted, "", 0)
    );
    room.until_reply().unwrap();
    assert_eq!((roles(&chat), chat.history()[0].text()), ("UA".into(), "First.Second.".into()));
}

#[test]
fn no_tool_runs_and_nothing_plays_in_a_pause_and_a_turn_that_goes_on_is_one_turn() {
    let call =
        "<tool_call>\n{\"name\": \"weather\", \"arguments\": {\"city\": \"Oslo\"}}\n</tool_call>";
    let ((engine, _file), (calls, called)) =
        (parrot(&Parrot::agent(["Let me see.\n", call])), mpsc::channel());
    let reader = std::thread::current().id();
    // Logprobs turn off the forced tokens that would lead this model astray.
    let chat = ChatSession::new(&engine).options(greedy(99).logprobs(0)).tool_rounds(1).async_tool(
        "weather",
        "",
        move |Place { city }| {
            calls.send((city, std::thread::current().id())).unwrap();
            async { Ok::<_, String>("Cold") }
        },
    );
    let options = VoiceSessionOptions::new().turn_silence(Duration::from_secs(60));
    let (recognizer, voice) = (load(WHISPER), load(PIPER));
    let mut room =
        Room::new(VoiceSession::start(&recognizer, &chat, &voice, SAMPLE_RATE, &options));
    for _ in 0..2 {
        room.say(&samples(QUESTION));
        room.until(|notes| notes.offset.is_some()).and(room.wait(Duration::from_secs(1))).unwrap();
        // Requests are served in order, so these end after the work that the pause began.
        end(recognizer.transcribe(QUESTION, &TranscribeOptions::new())).unwrap();
        room.wait(Duration::from_millis(500)).unwrap();
        end(voice.synthesize("Done.", &SpeechOptions::new())).unwrap();
        room.wait(Duration::from_millis(500)).unwrap();
    }
    assert!(
        called.try_recv().is_err() && room.notes.speech.is_empty() && chat.history().is_empty()
    );
    assert_eq!(room.notes.events.len(), 1, "{:?}", room.notes.events);

    room.session.end_turn().unwrap();
    // This model calls its tool again after any result, which the limit on rounds stops.
    let (reply, notes) = room.until_reply().unwrap();
    assert_eq!(notes.errors()[0].kind(), ErrorKind::Truncated);
    assert_eq!(called.try_iter().collect::<Vec<_>>(), [("Oslo".to_owned(), reader)]);
    assert!(reply.messages[0].text().contains("France") && reply.messages[2].text() == "Cold");
}

#[test]
fn the_app_answers_calls_that_have_no_handler_and_a_late_result_is_refused() {
    let tool = Tool::new(
        "get_weather",
        "Gives the weather in a city.",
        json!({ "properties": { "city": { "enum": ["Paris"] } }, "required": ["city"] }),
    );
    let chat = ChatSession::new(&load(smollm2())).options(
        greedy(60).tool(tool).tool_choice(ToolChoice::Required).parallel_tool_calls(false),
    );
    let mut room = room(&chat);
    let mut call = |said: Message| {
        room.session.send(said).unwrap();
        room.until_reply().unwrap().0.tool_calls.remove(0)
    };
    let first = call(Message::user("What is the weather in Paris?"));
    let second = call(Message::tool_result(&first.id, "Sunny"));
    call(Message::user("Never mind."));
    assert_eq!(roles(&chat), "UATATUA");
    assert_eq!(chat.history()[2].text(), "Sunny");
    assert!(chat.history()[4].text().starts_with("Error"));

    room.session.send(Message::tool_result(&second.id, "Late")).unwrap();
    room.until(|notes| !notes.errors().is_empty()).unwrap();
    assert!(room.notes.errors()[0].to_string().contains("messages[0].tool_call_id"));
}

#[test]
fn push_to_talk_waits_for_the_app_and_finish_waits_for_the_last_reply() {
    let (engine, _file) = parrot(&Parrot::saying(["Yes."]));
    let chat = ChatSession::new(&engine);
    let options = VoiceSessionOptions::new().detect_turns(false).output_rate(44_100);
    let (session, task) =
        VoiceSession::start(&load(WHISPER), &chat, &load(PIPER), SAMPLE_RATE, &options);
    session.end_turn().unwrap();
    session.blocking_push(&[samples(QUESTION), vec![0.0; 3 * SECOND]].concat()).unwrap();
    session.finish().unwrap();
    assert_eq!(session.blocking_push(&[0.0]).unwrap_err().kind(), ErrorKind::InvalidInput);

    let (mut task, mut events, mut speech) = (task.blocking(), Vec::new(), 0);
    loop {
        speech += session.pull(&mut [0.0; 4_410]);
        match task.next_within(Duration::from_millis(5)) {
            std::task::Poll::Ready(None) => break,
            std::task::Poll::Ready(event) => events.extend(event),
            std::task::Poll::Pending => {}
        }
    }
    task.wait().unwrap();
    assert!(
        matches!(events[0], Event::VoiceActivity(VoiceActivity::Stopped(at)) if at.as_secs() >= 4)
    );
    assert!((roles(&chat) == "UA") && (15_000..90_000).contains(&speech), "{speech} {events:?}");
    assert_eq!(session.interrupt(), Err(Error::Cancelled));
}

#[test]
fn a_voice_with_no_word_times_keeps_the_share_of_the_words_that_was_played() {
    let (engine, _file) = parrot(&Parrot::saying(["a b c d e f g h i j k l m n o p"]));
    let (chat, voice) = (ChatSession::new(&engine), load(TTS.config()));
    let mut room = room_with(&chat, &voice, &VoiceSessionOptions::new());
    room.session.send("Spell.").unwrap();
    let (whole, notes) = room.until_reply().unwrap();
    assert_eq!(whole.text.len(), 31, "{:?}", notes.errors());
    room.session.send("Again.").unwrap();
    play(&mut room, SECOND / 2);
    room.session.interrupt().unwrap();
    room.is_hurried = false;
    let (cut, _) = room.until_reply().unwrap();
    assert!(
        !cut.text.is_empty() && whole.text.starts_with(&cut.text) && cut.text != whole.text,
        "{cut:?}"
    );
}

#[test]
fn a_cancel_ends_an_endless_reply_and_a_closed_engine_ends_the_session() {
    let (engine, _file) = parrot(&Parrot::endless());
    let (chat, recognizer, voice) = (ChatSession::new(&engine), load(WHISPER), load(PIPER));
    let start = || {
        VoiceSession::start(&recognizer, &chat, &voice, SAMPLE_RATE, &VoiceSessionOptions::new())
    };
    let (session, task) = start();
    let cancel = task.cancel_handle();
    let mut room = Room::new((session.clone(), task));
    session.send("Go.").unwrap();
    play(&mut room, SECOND);
    cancel.cancel();
    assert_eq!(room.until(|_| false), Err(Error::Cancelled));
    assert!(session.pull(&mut [0.0; SECOND]) <= 120);
    let kept = chat.history().pop().unwrap();
    assert!(kept.role == Role::Assistant && kept.text().len() < 60, "{kept:?}");

    let mut room = Room::new(start());
    end(voice.close()).unwrap();
    let _ = room.session.send("Go.");
    // A push that comes first finds the session ended.
    let ended = room.until(|_| false).unwrap_err();
    assert!(ended == Error::Closed || room.leave() == Err(Error::Closed));
}

#[test]
fn what_no_turn_could_work_with_is_refused_at_the_start() {
    let (engine, _file) = parrot(&Parrot::saying(["Yes."]));
    let (chat, ears, voice) = (ChatSession::new(&engine), load(WHISPER), load(PIPER));
    let new = VoiceSessionOptions::new;
    let cases = [
        (&ears, &voice, 7, new(), "sample rate"),
        (&ears, &voice, 0, new().echo_cancellation(false), "sample rate"),
        (&ears, &voice, 16_000, new().output_rate(0), "output_rate"),
        (&ears, &voice, 16_000, new().threshold(2.0), "threshold"),
        (&ears, &voice, 16_000, new().speech(SpeechOptions::new().voice("nobody")), "voice"),
        (
            &ears,
            &voice,
            16_000,
            new().transcription(TranscribeOptions::new().language("elvish")),
            "language",
        ),
    ];
    for (recognizer, voice, rate, options, cause) in cases {
        let (session, task) = VoiceSession::start(recognizer, &chat, voice, rate, &options);
        assert!(refusal(task, ErrorKind::InvalidInput).contains(cause), "{cause}");
        assert_eq!(session.blocking_push(&[0.0]), Err(Error::Cancelled));
    }
    for (recognizer, chat, voice) in
        [(&voice, &chat, &voice), (&ears, &chat, &ears), (&ears, &ChatSession::new(&ears), &voice)]
    {
        let (_session, task) = VoiceSession::start(recognizer, chat, voice, 16_000, &new());
        refusal(task, ErrorKind::Unsupported);
    }
}

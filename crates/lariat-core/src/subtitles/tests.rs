//! The rules of subtitles, on chosen texts and on random ones.

use std::time::Duration;

use unicode_width::UnicodeWidthChar;

use super::*;
use crate::{Word, word_ranges};

fn segment(start: u64, end: u64, text: &str) -> Segment {
    let (start, end) = (Duration::from_millis(start), Duration::from_millis(end));
    Segment { start, end, text: text.into(), ..Segment::default() }
}

fn transcript(segments: &[(u64, u64, &str)]) -> Transcript {
    let mut transcript = Transcript::default();
    segments.iter().for_each(|&(start, end, text)| transcript.push(segment(start, end, text)));
    transcript
}

/// Each cue, with a slash between its lines.
fn layout(spoken: &Transcript) -> Vec<String> {
    spoken.cues(&SubtitleOptions::new()).unwrap().iter().map(|cue| cue.lines.join("/")).collect()
}

#[test]
fn cues_are_numbered_and_timed() {
    let spoken = transcript(&[(0, 1_500, "Hello."), (3_599_999, 3_603_040, "Bye.")]);
    assert_eq!(
        spoken.to_srt(),
        "1\n00:00:00,000 --> 00:00:01,500\nHello.\n\n2\n00:59:59,999 --> 01:00:03,040\nBye.\n\n"
    );
    assert_eq!(
        spoken.to_vtt(),
        "WEBVTT\n\n00:00:00.000 --> 00:00:01.500\nHello.\n\n00:59:59.999 --> 01:00:03.040\nBye.\n\n"
    );
    assert_eq!(transcript(&[]).to_srt(), "");
    assert_eq!(transcript(&[]).to_vtt(), "WEBVTT\n\n");
    assert!(spoken.cues(&SubtitleOptions::new().line_width(9)).is_err());
}

#[test]
fn text_cannot_become_markup_or_a_cue() {
    let spoken = transcript(&[(0, 1, "<i>R&D</i> {\\an8}\r\n\r\n0:01 --> 0:02")]);
    assert!(spoken.to_vtt().ends_with("\n&lt;i&gt;R&amp;D&lt;/i&gt; {\\an8} 0:01 --&gt; 0:02\n\n"));
    let srt = spoken.to_srt();
    let text = srt.lines().nth(2).unwrap();
    assert!(["<i", "</", "{\\", "\\a", "-->"].iter().all(|markup| !text.contains(markup)));
    assert_eq!(text.replace('\u{2060}', ""), "<i>R&D</i> {\\an8} 0:01 --> 0:02");
}

#[test]
fn breaks_fall_at_sentences_and_clauses() {
    let text = "And so, my fellow Americans, ask not what your country can do for you, ask what \
        you can do for your country. Dr. Miller stayed at home because the road was closed.";
    assert_eq!(
        layout(&transcript(&[(0, 13_000, text)])),
        [
            "And so, my fellow Americans,",
            "ask not what your country can do for you,/ask what you can do for your country.",
            "Dr. Miller stayed at home/because the road was closed."
        ]
    );
}

#[test]
fn scripts_without_spaces_break_between_words_and_never_before_a_mark() {
    let chinese = "我们今天下午要去图书馆看书，然后和朋友一起在学校附近吃晚饭。";
    assert_eq!(
        layout(&transcript(&[(0, 6_000, chinese)])),
        ["我们今天下午要去图书馆看书，/然后和朋友一起在学校附近吃晚饭。"]
    );
    let japanese = "明日の午後は友達と一緒に新しい図書館で勉強する予定です。";
    assert_eq!(
        layout(&transcript(&[(0, 6_000, japanese)])),
        ["明日の午後は友達と一緒に/新しい図書館で勉強する予定です。"]
    );
    let thai = ["ฉัน", "รัก", "ภาษา", "ไทย"].repeat(6);
    for line in layout(&transcript(&[(0, 6_000, &thai.concat())])).join("/").split('/') {
        assert!(thai.iter().any(|word| line.starts_with(word)), "{line}");
    }
}

#[test]
fn a_short_reply_is_held_or_joined_so_that_it_can_be_read() {
    let spoken =
        transcript(&[(0, 300, "Yes."), (400, 2_000, "I think so."), (9_000, 9_200, "No.")]);
    let cues = spoken.cues(&SubtitleOptions::new()).unwrap();
    let times: Vec<_> = cues.iter().map(|cue| (millis(cue.start), millis(cue.end))).collect();
    assert_eq!(times, [(0, 2_000), (9_000, 10_000)]);
}

#[test]
fn corrected_text_is_shown_whatever_its_old_words_were() {
    let mut spoken = transcript(&[(1_000, 3_000, "Né corrected")]);
    spoken.segments[0].words = vec![Word { text: "Ne".into(), ..Word::default() }; 9];
    assert_eq!(spoken.to_srt(), "1\n00:00:01,000 --> 00:00:03,000\nNé corrected\n\n");
}

const PLAIN: &str = "the|a|and|because|river|remembered|Dr.|so,|done.|why?|well-known|$42.50|naïve";
const ODD: &str = "图书馆|。|「見る」|ภาษาไทย|안녕|مرحبا|👨‍👩‍👧|e\u{301}\u{301}|\u{200B}|\u{A0}|\r\n|-->|<i>|!|\
    https://example.com/a/very/long/address/that/fits/on/no/line/at/all|क्षत्रिय";

/// An `orderly` transcript is plain speech at a human pace. Any other has wild texts and times.
fn random_transcript(random: &mut fastrand::Rng, orderly: bool) -> Transcript {
    let odd = ODD.split('|').filter(|_| !orderly);
    let vocabulary: Vec<_> = PLAIN.split('|').chain(odd).collect();
    let (mut spoken, mut now) = (Transcript::default(), 0);
    for _ in 0..random.usize(..8) {
        let mut text = String::new();
        for _ in 0..random.usize(1..40) {
            text += random.choice(&vocabulary).unwrap();
            text += if orderly || random.bool() { " " } else { "" };
        }
        now = if orderly || random.bool() { now + random.u64(..3_000) } else { random.u64(..=now) };
        let mut one = segment(now, 0, text.trim());
        for bytes in word_ranges(&one.text) {
            let start = now + if random.u8(..10) == 0 { random.u64(..2_500) } else { 0 };
            now = start + if orderly { random.u64(200..700) } else { random.u64(..100).pow(2) };
            let (start, end) = (Duration::from_millis(start), Duration::from_millis(now));
            one.words.push(Word { text: one.text[bytes].into(), start, end, confidence: 1.0 });
        }
        one.end = Duration::from_millis(now);
        if !orderly && random.bool() {
            one.words.clear();
            one.end = Duration::from_millis(random.u64(..=now));
        }
        spoken.push(one);
    }
    spoken
}

#[test]
fn the_rules_hold_for_any_transcript_and_no_word_is_lost() {
    let columns = |line: &String| -> usize {
        line.chars().map(|c| [0, 16, 42, 42][c.width().unwrap_or(0)]).sum::<usize>().div_ceil(16)
    };
    let visible = |text: String| text.replace(|c: char| c.is_whitespace() || c.is_control(), "");
    for seed in 0..600 {
        let (mut random, orderly) = (fastrand::Rng::with_seed(seed), seed % 2 == 0);
        let spoken = random_transcript(&mut random, orderly);
        let line_width = if orderly { 42 } else { random.usize(10..60) };
        let cues = spoken.cues(&SubtitleOptions::new().line_width(line_width)).unwrap();
        for (index, cue) in cues.iter().enumerate() {
            let context = format!("seed {seed}: {cue:?}");
            let (start, end) = (millis(cue.start), millis(cue.end));
            let next = cues.get(index + 1).map_or(u64::MAX, |next| millis(next.start));
            assert!(cue.number == index + 1 && matches!(cue.lines.len(), 1 | 2), "{context}");
            assert!(start < end && end - start <= 7_000 && end <= next, "{context}");
            for line in &cue.lines {
                assert!(columns(line) <= line_width, "{context}");
                assert!(!line.is_empty() && line.trim() == line, "{context}");
                assert!(!line.contains(char::is_control), "{context}");
            }
            let characters = cue.lines.iter().map(columns).sum::<usize>().saturating_sub(2) as u64;
            let needed = (characters * 1_000 / 17).clamp(1_000, 7_000);
            assert!(end - start >= needed || next - end <= GAP, "{context}");
            assert!(!orderly || end - start >= 833, "{context}");
        }
        let lines = || cues.iter().flat_map(|cue| cue.lines.iter().cloned());
        assert_eq!(visible(lines().collect()), visible(spoken.text.clone()), "seed {seed}");
        if orderly {
            assert_eq!(lines().collect::<Vec<_>>().join(" "), spoken.text, "seed {seed}");
            let mut words = spoken.segments.iter().flat_map(|segment| &segment.words);
            for cue in &cues {
                let count = cue.lines.join(" ").split(' ').count();
                let own: Vec<_> = words.by_ref().take(count).collect();
                assert!(cue.start == own[0].start && cue.end >= own[count - 1].end, "seed {seed}");
            }
        }
    }
}

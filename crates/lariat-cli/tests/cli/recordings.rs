//! What an editor brings, on the real Whisper. ffmpeg makes the files, and reads the subtitles back.

use std::fs;
use std::process::Command;
use std::time::Duration;

use lariat::{Pcm, Segment, SubtitleOptions, Transcript};
use lariat_fixtures::{SPANISH, Talk, WHISPER, WHISPER_BASE, music, words};
use lariat_media::{AudioReader, to_s16le, to_wav};
use serde_json::Value;
use tempfile::TempDir;

use crate::support::*;

/// A folder with `talk.wav`, which has two sentences.
struct Folder(TempDir, Talk);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap(), Talk::new(2));
        folder.save("talk.wav", &folder.1.pcm.samples);
        folder
    }

    fn save(&self, name: &str, samples: &[f32]) {
        fs::write(self.0.path().join(name), to_wav(&Pcm::new(samples.to_vec(), 16_000))).unwrap();
    }

    fn ffmpeg(&self, arguments: &str) {
        let mut ffmpeg = Command::new("ffmpeg");
        ffmpeg.args(["-v", "error", "-nostdin"]).args(arguments.split(' '));
        assert!(ffmpeg.current_dir(&self.0).status().unwrap().success(), "{arguments}");
    }

    fn transcribe(&self, arguments: &str) -> Ran {
        self.transcribe_with(WHISPER, arguments)
    }

    fn transcribe_with(&self, model: &str, arguments: &str) -> Ran {
        let mut command = with_model(&["transcribe", "--json"], model.as_ref());
        run(command.args(arguments.split(' ')).current_dir(&self.0), "")
    }

    /// Each of the two sentences must come so many seconds later than it does in `talk.wav`.
    #[track_caller]
    fn assert_delays(&self, heard: &Value, delays: [f64; 2]) {
        let segments = heard["segments"].as_array().unwrap();
        assert_eq!(segments.len(), 2, "{heard}");
        for ((segment, (text, span)), delay) in segments.iter().zip(&self.1.sentences).zip(delays) {
            assert_eq!(words(segment["text"].as_str().unwrap()), words(text), "{heard}");
            let off =
                |name: &str, truth: f64| (segment[name].as_f64().unwrap() - truth - delay).abs();
            assert!(off("start", span.start) < 0.15 && off("end", span.end) < 0.25, "{heard}");
        }
    }
}

fn each_line(ran: Ran) -> Vec<Value> {
    ran.ok().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

const VIDEO: &str = "-f lavfi -i color=s=16x16:r=2:d=20";
const CONTAINERS: [(&str, &str); 3] = [
    ("mkv", "-c:v mpeg4 -c:a aac"),
    ("mp4", "-c:v mpeg4 -c:a aac"),
    ("webm", "-c:v libvpx -c:a libopus"),
];

#[test]
fn times_are_on_the_clock_of_a_video_whose_audio_starts_late_or_has_a_gap() {
    let folder = Folder::new();
    let pause = folder.1.sentences[0].1.end + 0.3;
    for (kind, codecs) in CONTAINERS {
        folder.ffmpeg(&format!("{VIDEO} -itsoffset 5 -i talk.wav {codecs} late.{kind}"));
        let gap = format!("-af asetpts=PTS+gte(T\\,{pause})*10/TB");
        folder.ffmpeg(&format!("{VIDEO} -i talk.wav {gap} {codecs} gap.{kind}"));
        let heard = each_line(folder.transcribe(&format!("late.{kind} gap.{kind}")));
        folder.assert_delays(&heard[0], [5.0, 5.0]);
        folder.assert_delays(&heard[1], [0.0, 10.0]);
    }
}

#[test]
fn the_default_track_is_read_unless_another_is_named() {
    let folder = Folder::new();
    folder.save("silent.wav", &[0.0; 32_000]);
    for (kind, codecs) in CONTAINERS {
        let tracks = "-map 0 -map 1 -map 2 -disposition:a:0 0 -disposition:a:1 default";
        folder.ffmpeg(&format!("{VIDEO} -i silent.wav -i talk.wav {tracks} {codecs} two.{kind}"));
    }
    let all = |options| each_line(folder.transcribe(&format!("two.mkv two.mp4 two.webm{options}")));
    all("").iter().for_each(|heard| folder.assert_delays(heard, [0.0, 0.0]));
    assert!(all(" --track 1").iter().all(|heard| heard["no_speech"] == true));
    folder.transcribe("two.mkv --track 3").fails(2, "no audio track 3; the audio has 1 to 2");
    folder.transcribe("talk.wav --track 2").fails(2, "only one");
}

#[test]
fn speech_after_music_starts_at_the_speech_and_music_alone_has_no_text() {
    let folder = Folder::new();
    folder.save("intro.wav", &[music(10), folder.1.pcm.samples.clone()].concat());
    folder.save("music.wav", &music(20));
    let heard = each_line(folder.transcribe("intro.wav music.wav"));
    folder.assert_delays(&heard[0], [10.0, 10.0]);
    assert_eq!((&heard[1]["text"], &heard[1]["duration"]), (&"".into(), &20.0.into()));
}

#[test]
fn each_language_is_written_in_itself_unless_one_is_given() {
    let folder = Folder::new();
    let spanish = AudioReader::open(SPANISH.into(), 16_000).unwrap();
    let spanish = spanish.read_to_end(Duration::MAX, &Default::default()).unwrap();
    let english = Talk::new(2).pcm.samples.repeat(2);
    folder.save("both.wav", &[&english[..], &spanish].concat());
    folder.save("reverse.wav", &[&spanish[..], &english].concat());
    for model in [WHISPER, WHISPER_BASE] {
        let heard = each_line(folder.transcribe_with(model, "both.wav reverse.wav"));
        for (heard, expected) in heard.iter().zip([["english", "spanish"], ["spanish", "english"]])
        {
            let segments = heard["segments"].as_array().unwrap();
            let mut languages: Vec<_> =
                segments.iter().map(|one| one["language"].as_str().unwrap()).collect();
            languages.dedup();
            assert_eq!(languages, expected, "{heard}");
            let text = heard["text"].as_str().unwrap().to_lowercase();
            assert_eq!(text.matches("will visit the library").count(), 2, "{text}");
            assert!(text.contains("importante para mi familia"), "{text}");
        }
    }
    let fixed = folder.transcribe("both.wav --language en").json();
    assert!(fixed["segments"].as_array().unwrap().iter().all(|one| one["language"] == "english"));
}

#[test]
fn a_container_with_no_reader_is_named_and_not_called_damaged() {
    let folder = Folder::new();
    let cases = [
        ("aac a.ts", "MPEG-TS"),
        ("mp2 b.m2ts", "MPEG-TS"),
        ("mp2 c.mpg", "MPEG-PS"),
        ("aac d.flv", "FLV"),
    ];
    for (output, name) in cases {
        folder.ffmpeg(&format!("-i talk.wav -c:a {output}"));
        folder.transcribe(&output[4..]).fails(2, &format!("unsupported container: {name}"));
    }
    // The error's advice works.
    folder.ffmpeg("-i a.ts -c copy a.mkv");
    assert!(folder.transcribe("a.mkv").ok().contains("library"));
}

#[test]
fn a_file_can_come_through_a_pipe() {
    let folder = Folder::new();
    let copies = tempfile::tempdir().unwrap();
    let shell = |script: &str| {
        let script =
            script.replace("LARIAT", &format!("\"$0\" transcribe --json --threads 1 -m {WHISPER}"));
        let mut bash = Command::new("bash");
        bash.args(["-c", &script, BINARY]).current_dir(&folder.0).env("TMPDIR", copies.path());
        serde_json::from_slice::<Value>(&bash.output().unwrap().stdout).unwrap()
    };
    let named = shell("LARIAT talk.wav");
    for script in [
        "ffmpeg -v error -i talk.wav -f wav - | LARIAT -",
        "LARIAT <(cat talk.wav)",
        "LARIAT /dev/stdin <talk.wav",
    ] {
        assert_eq!(shell(script), named, "{script}");
    }
    for format in ["adts", "mp3 -id3v2_version 0 -write_xing 0", "matroska"] {
        let heard = shell(&format!("ffmpeg -v error -i talk.wav -f {format} - | LARIAT -"));
        folder.assert_delays(&heard, [0.03, 0.03]);
    }
    assert_eq!(fs::read_dir(&copies).unwrap().count(), 0);
}

#[test]
fn raw_speech_is_never_taken_for_a_file() {
    let bytes = to_s16le(&Talk::new(9).pcm.samples);
    let mut heads =
        bytes.windows(4_096).step_by(2).filter(|head| head[0] == 0xFF || head[0] == 0x47);
    assert!(heads.clone().count() > 1_000 && !heads.any(lariat_media::is_audio_file));
}

#[test]
fn words_come_with_times_and_confidences() {
    let folder = Folder::new();
    let heard = folder.transcribe("talk.wav --words").json();
    let first = heard["segments"][0]["words"].as_array().unwrap();
    let texts: Vec<_> = first.iter().map(|word| word["text"].as_str().unwrap()).collect();
    assert_eq!(texts.join(" "), heard["segments"][0]["text"]);
    assert!(first.iter().all(|word| (0.1..=1.0).contains(&word["confidence"].as_f64().unwrap())));
    assert!(folder.transcribe("talk.wav").json()["segments"][0]["words"].is_null());
    folder.transcribe("talk.wav --words -o words.txt").ok();
    let table = fs::read_to_string(folder.0.path().join("words.txt")).unwrap();
    assert_eq!(table.lines().next().unwrap().split('\t').collect::<Vec<_>>()[3..], ["The"]);
}

#[test]
fn ffmpeg_reads_back_the_same_cues() {
    let (folder, mut transcript) = (Folder::new(), Transcript::default());
    let mut random = fastrand::Rng::with_seed(1);
    let vocabulary =
        "the river 12 remembered, so. R&D <i>x</i> <b> a\\Nb --> 图书馆。 ภาษาไทย مرحبا 00:01";
    for index in 0..100 {
        let mut segment = Segment::default();
        segment.start = Duration::from_millis(index * 40_000 + random.u64(..9_000));
        segment.end = segment.start + Duration::from_millis(random.u64(300..20_000));
        let text = (0..random.usize(1..40))
            .map(|_| random.choice(vocabulary.split(' ').collect::<Vec<_>>()).unwrap());
        segment.text = text.collect::<Vec<_>>().join(" ");
        transcript.push(segment);
    }
    let cues = transcript.cues(&SubtitleOptions::new()).unwrap();
    for (kind, file) in [("srt", transcript.to_srt()), ("vtt", transcript.to_vtt())] {
        fs::write(folder.0.path().join(format!("ours.{kind}")), file).unwrap();
        // Plain text, so that whatever ffmpeg took for markup is gone.
        folder.ffmpeg(&format!("-i ours.{kind} -c:s text -f srt {kind}.txt"));
        let read = fs::read_to_string(folder.0.path().join(format!("{kind}.txt"))).unwrap();
        let read = read.replace(['\r', '\u{2060}'], "");
        let read: Vec<_> = read.trim_end().split("\n\n").collect();
        assert_eq!(read.len(), cues.len(), "{kind}");
        for (theirs, cue) in read.into_iter().zip(&cues) {
            let ours = lariat::SubtitleFormat::Srt.write(std::slice::from_ref(cue));
            assert_eq!(theirs, ours.replace('\u{2060}', "").trim_end(), "{kind}");
        }
    }
}

//! Languages other than English, which espeak-ng reads a clause at a time.

use std::ops::Range;

use lariat_core::{CancelToken, Error, Result};

use crate::reading::pause_of;
use crate::{Notation, Word, espeak};

const CLOSERS: [char; 7] = ['"', '\'', '”', '’', '»', ')', '」'];

pub fn pronounce(
    text: &str,
    voice: &str,
    notation: Notation,
    cancel: &CancelToken,
) -> Result<Vec<Word>> {
    let (mut words, mut clause, mut start) = (Vec::new(), Vec::<Range<usize>>::new(), 0);
    // espeak-ng leaves punctuation out, so the clauses are cut here, where their marks are known.
    for written in text.split_inclusive(|c: char| c.is_whitespace() || "，。！？、；".contains(c))
    {
        let (bytes, word) = (start..start + written.trim_end().len(), written.trim_end());
        start += written.len();
        let is_mark = !word.contains(|c: char| c.is_alphanumeric() || "%&+=$€£°".contains(c));
        match clause.last_mut() {
            _ if word.is_empty() => {}
            Some(last) if is_mark => last.end = bytes.end,
            _ => clause.extend(Some(bytes).filter(|_| !is_mark)),
        }
        // Passages end at sentences, so a full stop inside one is an abbreviation's or an ordinal's.
        let is_last = start == text.len() || text[start..].trim().is_empty();
        let mark = word.trim_end_matches(CLOSERS).chars().last().and_then(pause_of);
        let pause = mark.filter(|&mark| mark != '.' || is_last);
        if let (Some(first), Some(last)) = (clause.first(), clause.last())
            && (pause.is_some() || is_last)
        {
            let line = text[first.start..last.end].replace(char::is_whitespace, " ");
            let sound =
                espeak::clauses(voice, &line, cancel)?.ok_or_else(|| not_installed(voice))?;
            words.extend(share_out(&notation.of_espeak(&sound.join(" ")), &clause));
            words.last_mut().into_iter().for_each(|word: &mut Word| word.pause = pause);
            clause.clear();
        }
    }
    Ok(words)
}

/// espeak-ng joins some words and splits others, and does not say which. Where the counts differ,
/// the spoken words are shared evenly among the written ones.
fn share_out(phonemes: &str, written: &[Range<usize>]) -> Vec<Word> {
    let spoken: Vec<_> = phonemes.split_whitespace().collect();
    let count = spoken.len().min(written.len());
    let share = |index: usize, of: usize| index * of / count..(index + 1) * of / count;
    let word = |index| {
        let covered = share(index, written.len());
        let bytes = written[covered.start].start..written[covered.end - 1].end;
        Word { bytes, phonemes: spoken[share(index, spoken.len())].join(" "), pause: None }
    };
    (0..count).map(word).collect()
}

fn not_installed(voice: &str) -> Error {
    let advice = "install espeak-ng, which reads every language but English";
    Error::unsupported("language", format!("to speak {voice:?}, {advice}"))
}

//! Pronounces English words, in the symbols of an accent's dictionary.

use lariat_core::{CancelToken, Result};

use crate::dictionary::{Accent, look_up};
use crate::notation::{english_of_espeak, in_accent, is_vowel};
use crate::reading::{Piece, Said, is_in};
use crate::{espeak, letter_rules};

/// The word after one of these is taken to be a verb, a noun or a past participle.
const BEFORE_VERB: &str = "to i you we they he she who will would can could shall should may might \
    must do does did don't doesn't didn't can't cannot won't not please let's i'll we'll you'll";
const BEFORE_NOUN: &str = "a an the this that these those my your his her its our their no any \
    each every of in for with";
const BEFORE_PARTICIPLE: &str = "have has had having i've we've you've they've is are am was were \
    be been being already he she get got";
/// In capitals these are stressed words, and other pairs of letters are initials.
const SHORT_WORDS: &str = "AN AS AT BE BY DO GO HE IF IN IS ME MY NO OF OH ON OR SO TO UP WE";
/// Initials that happen to spell a word.
const INITIALS: &str = "US IT AM WHO LED ETA IDE IRA";

/// The phonemes of each piece. Those of a pause are empty.
pub fn pronounce(pieces: &[Piece], accent: Accent, cancel: &CancelToken) -> Result<Vec<String>> {
    // A pause is an empty word, so that it parts its neighbours.
    let words: Vec<_> = pieces.iter().map(word_of).collect();
    let beside =
        |at: usize, step| at.checked_add_signed(step).and_then(|at| words.get(at)).copied();
    let lexicon = Lexicon { accent };
    let mut sounds = Vec::new();
    for (at, word) in words.iter().enumerate() {
        cancel.check()?;
        let (before, after) = (beside(at, -1).unwrap_or(""), beside(at, 1).unwrap_or(""));
        sounds.push(lexicon.in_context(word, before, after));
    }
    lexicon.guess_unknown(&words, &mut sounds, cancel)?;
    let mut sounds: Vec<_> = sounds.into_iter().map(Option::unwrap_or_default).collect();
    for at in 1..sounds.len() {
        if let Some(joined) = lexicon.joined(words[at - 1], &sounds[at - 1], &sounds[at]) {
            sounds[at - 1] = joined;
        }
    }
    Ok(sounds)
}

fn word_of(piece: &Piece) -> &str {
    if let Said::Word(word) = &piece.said { word } else { "" }
}

struct Lexicon {
    accent: Accent,
}

impl Lexicon {
    fn in_context(&self, word: &str, before: &str, after: &str) -> Option<String> {
        let is_article = word == "a" && !after.is_empty()
            || word == "A" && !after.is_empty() && (before.is_empty() || is_capitals(after));
        if word.ends_with('.') || (word.len() <= 1 && word != "I") {
            return Some(if is_article { "ɐ".into() } else { self.spelled(word) });
        }
        let is_shouted = [before, after].iter().any(|word| word.len() > 3 && is_capitals(word));
        let (lower, before) = (word.to_lowercase(), before.to_lowercase());
        let tag = match lower.as_str() {
            "read" if is_in(BEFORE_PARTICIPLE, &before) => "VBN",
            "used" if after == "to" && !is_in("is are be been was were", &before) => "VBD",
            "close" if is_in("to by", after) || is_in("a very too so is was", &before) => "",
            "live" | "lives"
                if is_in("in on at with here there alone", after)
                    && !is_in(BEFORE_NOUN, &before) =>
            {
                "VERB"
            }
            _ if is_in(BEFORE_VERB, &before) || is_in("the a an your my", after) => "VERB",
            _ if is_in(BEFORE_NOUN, &before) => "NOUN",
            _ => "",
        };
        // The dictionary has a stressed form for some words that end a clause.
        let tags = [if after.is_empty() { "None" } else { "" }, tag];
        let shouted = is_shouted.then(|| self.entry(&lower, &tags)).flatten();
        shouted.filter(|_| is_capitals(word)).or_else(|| self.known(word, &tags))
    }

    /// The sound of a word that is listed, or is made of those that are.
    fn known(&self, word: &str, tags: &[&str]) -> Option<String> {
        if is_capitals(word) && word.len() > 1 {
            let lower = word.to_lowercase();
            let is_word = !is_in(INITIALS, word) && (word.len() > 2 || is_in(SHORT_WORDS, word));
            let listed =
                is_word.then(|| self.entry(word, tags).or_else(|| self.inflected(&lower, tags)));
            return listed.flatten().or_else(|| (word.len() <= 5).then(|| self.spelled(word)));
        }
        self.entry(word, tags)
            .or_else(|| self.inflected(word, tags))
            .or_else(|| self.camel_case(word))
            .or_else(|| self.borrowed(word, tags))
            .or_else(|| {
                (!word.contains(|c| "aeiouyAEIOUY".contains(c))).then(|| self.spelled(word))
            })
    }

    fn entry(&self, word: &str, tags: &[&str]) -> Option<String> {
        let lower = word.to_lowercase();
        let capital = lower.get(..1)?.to_uppercase() + &lower[1..];
        let spellings = [word, &lower, &capital];
        spellings.iter().find_map(|word| look_up(self.accent, word, tags)).map(String::from)
    }

    /// The British dictionary lacks many American spellings, and the other way round.
    fn borrowed(&self, word: &str, tags: &[&str]) -> Option<String> {
        let other = Self {
            accent: if self.accent == Accent::British { Accent::American } else { Accent::British },
        };
        Some(in_accent(
            &other.entry(word, tags).or_else(|| other.inflected(word, tags))?,
            self.accent,
        ))
    }

    /// A listed word with a regular ending.
    fn inflected(&self, word: &str, tags: &[&str]) -> Option<String> {
        let listed = |stem: &str| self.entry(stem, tags).filter(|_| stem.len() > 1);
        let stem = |ending: &str, restored: &str| {
            listed(&(word.strip_suffix(ending)?.to_owned() + restored))
        };
        let undoubled = |ending: &str| match word.strip_suffix(ending)?.as_bytes() {
            [.., one, other] if one == other => listed(&word[..word.len() - ending.len() - 1]),
            _ => None,
        };
        let owner =
            word.strip_suffix("'s").or(word.strip_suffix('s').filter(|stem| is_capitals(stem)));
        let noun =
            (owner.filter(|stem| !stem.contains('\'')).and_then(|stem| self.known(stem, tags)))
                .or_else(|| stem("s", "").filter(|_| !word.ends_with("ss")))
                .or_else(|| stem("ies", "y").or_else(|| stem("es", "")));
        let past = || stem("ed", "e").or_else(|| stem("ed", "")).or_else(|| stem("ied", "y"));
        let present = || stem("ing", "e").or_else(|| stem("ing", "")).or_else(|| undoubled("ing"));
        let with = |ending, sound| Some(stem(ending, "")? + sound);
        (noun.map(|stem| with_ending(stem, "szʃʒʧʤ", "ptkfθ", ['s', 'z'])))
            .or_else(|| {
                Some(with_ending(past().or_else(|| undoubled("ed"))?, "td", "pkfθsʃʧ", ['t', 'd']))
            })
            .or_else(|| Some(present()? + "ɪŋ"))
            .or_else(|| with("ly", "li").or_else(|| with("'ll", "ᵊl")).or_else(|| with("'d", "d")))
    }

    /// Splits `iPhone`, `OpenAI` and `HTTPServer`.
    fn camel_case(&self, word: &str) -> Option<String> {
        let is_lower = |at: usize| word.as_bytes().get(at).is_some_and(u8::is_ascii_lowercase);
        let is_upper = |at: usize| word.as_bytes()[at].is_ascii_uppercase();
        let starts_part = |&at: &usize| {
            is_upper(at) && (is_lower(at - 1) || is_upper(at - 1) && is_lower(at + 1))
        };
        let mut ends: Vec<_> = (1..word.len()).filter(starts_part).collect();
        // "McKay" is one name, which the other rules know better.
        if ends.is_empty() || word.starts_with("Mc") {
            return None;
        }
        ends.push(word.len());
        let starts = [0].into_iter().chain(ends.iter().copied());
        let parts = starts.zip(&ends).map(|(start, &end)| match &word[start..end] {
            letter if letter.len() == 1 => self.spelled(letter),
            part => self.known(part, &[]).unwrap_or_else(|| self.by_rules(part)),
        });
        Some(parts.collect::<Vec<_>>().join(" "))
    }

    /// The names of the letters, with the stress on the last.
    fn spelled(&self, word: &str) -> String {
        let name =
            |letter: char| look_up(self.accent, &letter.to_ascii_uppercase().to_string(), &[]);
        let names: String =
            word.chars().filter(char::is_ascii_alphabetic).filter_map(name).collect();
        names.replacen('ˈ', "ˌ", names.matches('ˈ').count().saturating_sub(1))
    }

    fn by_rules(&self, word: &str) -> String {
        letter_rules::guess(&word.to_lowercase().replace('\'', ""), self.accent)
    }

    /// Fills in the missing sounds, with one call of espeak-ng if it is installed and works.
    fn guess_unknown(
        &self,
        words: &[&str],
        sounds: &mut [Option<String>],
        cancel: &CancelToken,
    ) -> Result<()> {
        let unknown: Vec<_> =
            words.iter().zip(sounds).filter(|(_, sound)| sound.is_none()).collect();
        if unknown.is_empty() {
            return Ok(());
        }
        let lines: Vec<_> = unknown.iter().map(|(word, _)| word.to_lowercase()).collect();
        let voice = if self.accent == Accent::British { "en" } else { "en-us" };
        let answer = espeak::clauses(voice, &lines.join("\n"), cancel);
        cancel.check()?;
        let answer = answer.inspect_err(|error| tracing::warn!("{error}")).ok().flatten();
        // It cuts a very long word short, and does not say so.
        let is_whole = lines.iter().all(|line| line.len() <= 40);
        let answer = answer.filter(|answer| is_whole && answer.len() == lines.len());
        for (index, (word, sound)) in unknown.into_iter().enumerate() {
            *sound = Some(match &answer {
                Some(answer) => english_of_espeak(&answer[index], self.accent),
                None => self.by_rules(word),
            });
        }
        Ok(())
    }

    /// The form that a word takes before the `next` sound, if it has one.
    fn joined(&self, word: &str, sound: &str, next: &str) -> Option<String> {
        let is_before_vowel = is_vowel(next.trim_start_matches(['ˈ', 'ˌ']).chars().next()?);
        let has_silent_r = word.trim_end_matches('e').ends_with('r') && !sound.ends_with('ɹ');
        Some(match word.to_lowercase().as_str() {
            "the" => if is_before_vowel { "ði" } else { "ðə" }.into(),
            "to" => if is_before_vowel { "tʊ" } else { "tə" }.into(),
            "an" => "ɐn".into(),
            "i" => "ˌI".into(),
            _ if has_silent_r && is_before_vowel && self.accent == Accent::British => {
                format!("{sound}ɹ")
            }
            _ => return None,
        })
    }
}

fn is_capitals(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|letter| letter.is_ascii_uppercase())
}

/// Adds a plural's or a past tense's ending: a syllable after the `alike` sounds, and otherwise
/// voiceless after the `voiceless` ones.
fn with_ending(stem: String, alike: &str, voiceless: &str, [hard, soft]: [char; 2]) -> String {
    match stem.chars().last() {
        Some(last) if alike.contains(last) => format!("{stem}ɪ{soft}"),
        Some(last) if voiceless.contains(last) => format!("{stem}{hard}"),
        _ => format!("{stem}{soft}"),
    }
}

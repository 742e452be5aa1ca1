//! Words, abbreviations and initials.

use super::numbers::{cardinal, digits, ordinal};
use super::{Place, Reading, groups, is_in, value_of};

/// These are read with or without their full stop.
const ABBREVIATIONS: &str = "Mr=Mister; Mrs=Missus; Ms=Miz; Prof=Professor; Jr=Junior; Sr=Senior;
    Mt=Mount; Capt=Captain; Lt=Lieutenant; Sgt=Sergeant; Ave=Avenue; Blvd=Boulevard; Rd=Road;
    Inc=Incorporated; Ltd=Limited; Corp=Corporation; Dept|dept=department; vs|Vs=versus;
    approx|Approx=approximately; etc=et cetera; e.g|E.g=for example; i.e|I.e=that is;
    Ph.D|PhD=P.H.D.; km=kilometers; kg=kilograms; mph=miles per hour";
/// Without a full stop, these are words or names.
const WITH_STOP: &str = "Gen=General; Gov=Governor; Sen=Senator; Rep=Representative; Rev=Reverend;
    Col=Colonel; Hon=Honorable; Ft=Fort; Co=Company; cf=compare; Mon=Monday; Tue|Tues=Tuesday;
    Wed=Wednesday; Thu|Thurs=Thursday; Fri=Friday; Feb=February; Aug=August; Sep|Sept=September;
    Oct=October; Nov=November; Dec=December";
const BEFORE_NUMBER: &str =
    "No|no=number; Fig|fig=figure; Vol|vol=volume; Ch|ch=chapter; p=page; pp=pages; ca|c=circa";
/// A title before a name, and a road after one.
const TITLE_OR_ROAD: &str = "Dr=Doctor/Drive; St=Saint/Street";
const GREEK: &str =
    "α=alpha; β=beta; γ=gamma; δ|Δ=delta; θ=theta; λ=lambda; μ|µ=mu; π=pi; σ|Σ=sigma; ω|Ω=omega";
const NUMBERED: &str =
    "War Chapter Part Volume Book Act Scene Section Article Title Type Phase Stage Class Bowl";
const MONARCHS: &str = "Henry Edward George Charles Elizabeth James Louis Richard William Paul Pius \
    Benedict Leo Philip Frederick Nicholas Alexander Catherine Peter Napoleon Ramesses";

pub fn abbreviation(place: Place) -> Option<Reading> {
    let [all, word, stop] = groups!(place.rest, r"([eE]\.g | [iI]\.e | Ph\.D | [A-Za-z]+) (\.?)")?;
    let after = &place.rest[all.len()..];
    if place.is_inside_word()
        || place.before.ends_with('.')
        || after.starts_with(char::is_alphabetic) && stop.is_empty()
    {
        return None;
    }
    let next = after.trim_start().chars().next().unwrap_or(' ');
    let said = match value_of(TITLE_OR_ROAD, word).and_then(|both| both.split_once('/')) {
        Some((title, road)) => {
            let follows_name =
                place.last_word().starts_with(|c: char| c.is_uppercase() || c.is_numeric());
            if follows_name && !next.is_uppercase() { road } else { title }
        }
        None => value_of(ABBREVIATIONS, word).or_else(|| {
            let numbered = value_of(BEFORE_NUMBER, word).filter(|_| next.is_ascii_digit());
            numbered.or(value_of(WITH_STOP, word)).filter(|_| !stop.is_empty())
        })?,
    };
    let ends_sentence = word == "etc" && !stop.is_empty() && next.is_uppercase();
    Some((all.len(), if ends_sentence { format!("{said} .") } else { said.into() }))
}

/// Such as `U.S.A.` and the `J.` of a name.
pub fn initials(place: Place) -> Option<Reading> {
    let [all] = groups!(place.rest, r"[A-Za-z] (?: \.[A-Za-z] (?-u:\b) )+ \.? | [A-HJ-Z]\.")?;
    let is_initials = !place.is_inside_word() && !place.goes_on(all.len());
    is_initials.then(|| (all.len(), spelled(all)))
}

pub fn roman_numeral(place: Place) -> Option<Reading> {
    let [all, tens, ones] = groups!(place.rest, r"(X{0,3}) (IX | IV | V?I{0,3}) (?-u:\b)")?;
    let ones = ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"]
        .iter()
        .position(|known| *known == ones)?;
    let (number, name) = ((10 * tens.len() + ones) as u64, place.last_word());
    let said = match all {
        "" => return None,
        _ if !place.before.ends_with(' ')
            || place.rest[all.len()..].starts_with(['\'', '’']) && all == "I" =>
        {
            return None;
        }
        _ if is_in(NUMBERED, name) => cardinal(number),
        _ if is_in(MONARCHS, name) && all != "I" => format!("the {}", ordinal(number)),
        "II" | "III" | "VII" | "VIII" => cardinal(number),
        _ => return None,
    };
    Some((all.len(), said))
}

/// Letters of any script. Those that English lacks are written in its own.
pub fn word(place: Place) -> Option<Reading> {
    // A soft hyphen, a zero-width character or a combining accent is part of its word.
    let is_letter = |c: char| {
        let is_attached = matches!(c, '\u{AD}' | '\u{200B}'..='\u{200D}' | '\u{2060}');
        let is_mark = unicode_normalization::char::is_combining_mark(c);
        (c.is_alphanumeric() && !c.is_ascii_digit() && !"²³¼½¾⅓⅔⅛⅜⅝⅞".contains(c))
            || is_attached
            || is_mark
    };
    let is_apostrophe = |at: usize, c: char| {
        at > 0
            && "'’".contains(c)
            && place.rest[at + c.len_utf8()..].starts_with(char::is_alphabetic)
    };
    let end = place.rest.char_indices().find(|&(at, c)| !is_letter(c) && !is_apostrophe(at, c));
    let word = &place.rest[..end.map_or(place.rest.len(), |(at, _)| at)];
    if word.is_empty() {
        return None;
    }
    let times = word == "x" && place.before.trim_end().ends_with(|c: char| c.is_ascii_digit());
    let said = match word {
        "x" if times && place.rest[1..].trim_start().starts_with(char::is_numeric) => "by".into(),
        "x" if times && place.is_inside_word() && !place.rest.contains('=') => "times".into(),
        "v" if place.rest[1..].starts_with(char::is_numeric) => "version".into(),
        // As in "A4" and "5a".
        "a" | "A" if place.is_inside_word() || place.goes_on(1) => spelled(word),
        _ => value_of(GREEK, word)
            .map_or_else(|| word.chars().map(in_english_letters).collect(), String::from),
    };
    Some((word.len(), said))
}

pub fn in_english_letters(letter: char) -> String {
    let ascii = deunicode::deunicode_char(letter).unwrap_or(if letter.is_alphabetic() {
        " unknown letter "
    } else {
        ""
    });
    let said = ascii.chars().map(|c| match c {
        '0'..='9' => format!(" {} ", digits(&c.to_string())),
        '\'' if "'’".contains(letter) => c.into(),
        _ if c.is_ascii_alphabetic() || c == ' ' => c.into(),
        _ => String::new(),
    });
    said.collect()
}

pub fn spelled(letters: &str) -> String {
    letters
        .chars()
        .filter(char::is_ascii_alphabetic)
        .flat_map(|letter| [letter.to_ascii_uppercase(), '.'])
        .collect()
}

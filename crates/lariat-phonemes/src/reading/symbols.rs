//! Punctuation and signs, whose reading depends on what is beside them.

use unicode_normalization::UnicodeNormalization;

use super::words::in_english_letters;
use super::{Place, Reading, groups, value_of};

/// Signs of several characters. The longer come first.
#[rustfmt::skip]
const OPERATORS: [(&str, &str); 10] = [
    ("...", ","), ("--", ","), ("->", "to"), ("=>", "to"), ("<=", "is at most"), (">=", "is at least"),
    ("!=", "does not equal"), ("==", "equals"), ("&&", "and"), ("::", ""),
];
const SIGNS: &str = "&=and; +=plus; %=percent; @=at; *|×=times; ÷=divided by; ±=plus or minus; −=minus;
    ≈=approximately; ≠=does not equal; ≤=is at most; ≥=is at least; √=the square root of; ∞=infinity;
    ²=squared; ³=cubed; °=degrees; →=to; §=section; ¶=paragraph; ©=copyright; ®=registered; ™=trademark;
    №=number; $=dollar; €=euro; £=pound; ¥=yen; ¢=cent; ₹=rupee; ∑=the sum of; ∫=the integral of";

/// The mark by which a voice knows the pause at this punctuation.
pub fn pause_of(character: char) -> Option<char> {
    Some(match character {
        ',' | ';' | ':' | '.' | '!' | '?' => character,
        '，' | '、' | '،' | '；' | '：' | '—' | '–' | '…' => ',',
        '。' | '।' => '.',
        '！' => '!',
        '？' | '؟' => '?',
        _ => return None,
    })
}

/// What a sign is called inside an address.
pub fn name(sign: char) -> &'static str {
    match sign {
        '.' => "dot",
        '/' => "slash",
        '-' => "dash",
        '_' => "underscore",
        ':' => "colon",
        '#' => "hash",
        '=' => "equals",
        '?' => "question mark",
        '~' => "tilde",
        '*' => "star",
        _ => value_of(SIGNS, sign.encode_utf8(&mut [0; 4])).unwrap_or_default(),
    }
}

/// Takes at least one character. Quotes, emoji and ornaments are not said.
pub fn symbol(place: Place) -> Reading {
    let Some(sign) = place.rest.chars().next() else { return Reading::default() };
    if let Some((written, said)) =
        OPERATORS.iter().find(|(written, _)| place.rest.starts_with(written))
    {
        return (written.len(), (*said).into());
    }
    let (before, after) = (place.before, &place.rest[sign.len_utf8()..]);
    let is_joined = place.is_inside_word() && after.starts_with(char::is_alphanumeric);
    let is_spaced = before.ends_with(' ') && after.starts_with(' ');
    let follows_number =
        before.trim_end_matches([' ', '%']).ends_with(|c: char| c.is_ascii_digit())
            || (place.last_word().strip_suffix(['m', 'M'])).is_some_and(|time| {
                matches!(time.trim_start_matches(char::is_numeric), "a" | "p" | "A" | "P")
            });
    let leads_number = groups!(after, r"\ ? [$€£¥]? \.? [0-9]").is_some_and(|[_]| true);
    let is_equation = before.contains('=') || after.contains('=');
    let said = match sign {
        '-' | '–' if follows_number && leads_number && is_equation => "minus",
        '-' | '–' if follows_number && leads_number && (is_spaced || !before.ends_with(' ')) => {
            "to"
        }
        '-' | '–' if leads_number && !place.is_inside_word() && !after.starts_with(' ') => {
            "minus"
        }
        '-' if is_spaced => {
            if is_equation {
                "minus"
            } else {
                ","
            }
        }
        ':' if is_joined && follows_number && leads_number => "to",
        '.' if after.starts_with(|next: char| next.is_lowercase() || next.is_numeric()) => "dot",
        '/' if follows_number && leads_number && is_equation => "divided by",
        '/' if before.ends_with("and") && after.starts_with("or") => "",
        '/' => "slash",
        '#' if leads_number => "number",
        '#' if place.is_inside_word() => "sharp",
        '#' if after.starts_with(char::is_alphabetic) => "hashtag",
        '~' if leads_number => "about",
        '^' if after.starts_with(|next: char| next.is_alphanumeric() || "-({".contains(next)) => {
            "to the power of"
        }
        '<' if is_spaced || leads_number => "less than",
        '>' if is_spaced || leads_number => "greater than",
        '=' => "equals",
        '(' if before.ends_with(' ') => ",",
        ')' if after.starts_with(' ') => ",",
        _ => {
            return (sign.len_utf8(), pause_of(sign).map_or_else(|| lone_sign(sign), String::from));
        }
    };
    (sign.len_utf8(), said.into())
}

/// A sign such as ㎡ is made of letters, which are said.
fn lone_sign(sign: char) -> String {
    let letters =
        || sign.nfkc().filter(|part| part.is_alphanumeric()).map(in_english_letters).collect();
    value_of(SIGNS, sign.encode_utf8(&mut [0; 4])).map_or_else(letters, String::from)
}

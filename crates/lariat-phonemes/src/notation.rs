//! The two ways in which voices write phonemes. The dictionaries are in misaki's.

use unicode_normalization::UnicodeNormalization;

use crate::Accent;

/// The symbols that a voice was trained on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Notation {
    /// IPA as espeak-ng writes it, for Piper.
    Espeak,
    /// IPA with one letter for each diphthong and affricate, for Kokoro.
    Misaki,
}

/// Replacements, of which the first that fits is made at each place.
type Table = &'static [(&'static str, &'static str)];

/// espeak-ng joins the letters of one phoneme with this, when asked.
pub const TIE: &str = "^";

#[rustfmt::skip]
const UNPACKED: Table = &[
    ("A", "eɪ"), ("I", "aɪ"), ("W", "aʊ"), ("Y", "ɔɪ"), ("O", "oʊ"), ("Q", "əʊ"), ("ʤ", "dʒ"),
    ("ʧ", "tʃ"), ("ᵊ", "ə"),
];
const BRITISH_TO_ESPEAK: Table = &[("ɛː", "eə"), ("ɪə", "iə"), ("əː", "ɜː")];
/// espeak-ng gives "bath" and "plant" the vowel of "cat".
const SHORT_BATH: Table =
    &[("ɑːs", "as"), ("ɑːf", "af"), ("ɑːθ", "aθ"), ("ɑːn", "an"), ("ɑːmp", "amp")];
/// espeak-ng marks long vowels in American too, and has one letter for a weak vowel before r.
#[rustfmt::skip]
const AMERICAN_TO_ESPEAK: Table = &[
    ("ɜɹ", "ɜː"), ("əɹˈ", "əɹˈ"), ("əɹ", "ɚ"), ("ɑ", "ɑː"), ("ɔ", "ɔː"), ("u", "uː"),
    ("ˈi", "ˈiː"), ("ˌi", "ˌiː"), ("ʔn", "ʔn̩"),
];
/// Kokoro 1.0 has a letter of its own for a flap, and none for this glottal stop.
const AMERICAN_TO_KOKORO: Table = &[("ɾ", "T"), ("ʔ", "t")];

#[rustfmt::skip]
const PACKED: Table = &[
    ("e^ɪ", "A"), ("a^ɪ", "I"), ("a^ʊ", "W"), ("ɔ^ɪ", "Y"), ("o^ʊ", "O"), ("ə^ʊ", "Q"),
    ("d^ʒ", "ʤ"), ("t^ʃ", "ʧ"), ("d^z", "ʣ"), ("t^s", "ʦ"), ("s^s", "S"), ("-", ""),
];
#[rustfmt::skip]
const FROM_ENGLISH: Table = &[
    ("ə^l", "ᵊl"), ("e^ə", "ɛː"), ("i^ə", "ɪə"), ("ɚ", "əɹ"), ("ɐ", "ə"), ("r", "ɹ"), ("x", "k"),
    ("ç", "k"), ("ɬ", "l"), ("e", "A"), ("o", "ɔ"), ("ʲ", "j"), ("\u{329}", ""), ("\u{303}", ""),
    (TIE, ""),
];
const BRITISH_TO_AMERICAN: Table =
    &[("ɜːɹ", "ɜɹ"), ("ɜː", "ɜɹ"), ("Q", "O"), ("ɒ", "ɑ"), ("a", "æ"), ("ː", "")];
const AMERICAN_TO_BRITISH: Table = &[("O", "Q"), ("æ", "a"), ("ᵻ", "ɪ"), ("ɾ", "t"), ("ʔ", "t")];

impl Notation {
    /// Converts a word from the symbols of an accent's dictionary.
    pub(crate) fn of_dictionary(self, spelling: &str, phonemes: &str, accent: Accent) -> String {
        let own = match (self, accent) {
            (Self::Misaki, Accent::British) => return phonemes.into(),
            (Self::Misaki, Accent::American) => return replace(phonemes, AMERICAN_TO_KOKORO),
            (Self::Espeak, Accent::American) => replace(phonemes, AMERICAN_TO_ESPEAK),
            (Self::Espeak, Accent::British)
                if ["ar", "al"].iter().any(|long| spelling.to_lowercase().contains(long)) =>
            {
                replace(phonemes, BRITISH_TO_ESPEAK)
            }
            (Self::Espeak, Accent::British) => {
                replace(&replace(phonemes, SHORT_BATH), BRITISH_TO_ESPEAK)
            }
        };
        match replace(&own, UNPACKED) {
            the if the == "ði" => "ðɪ".into(),
            word if word.starts_with('ə') && spelling.starts_with(['a', 'A']) => {
                word.replacen('ə', "ɐ", 1)
            }
            word => word,
        }
    }

    /// Converts what espeak-ng wrote, with ties.
    pub(crate) fn of_espeak(self, phonemes: &str) -> String {
        match self {
            Self::Espeak => phonemes.replace(TIE, "").nfd().collect(),
            Self::Misaki => replace(phonemes, PACKED).replace(TIE, ""),
        }
    }
}

/// What espeak-ng wrote for English, in the symbols of an accent's dictionary.
pub fn english_of_espeak(phonemes: &str, accent: Accent) -> String {
    in_accent(&replace(&replace(phonemes, &PACKED[..8]), FROM_ENGLISH), accent)
}

/// Replaces the symbols that only the other accent has. Its `r`s stay as they are.
pub fn in_accent(phonemes: &str, accent: Accent) -> String {
    match accent {
        Accent::American => replace(phonemes, BRITISH_TO_AMERICAN),
        Accent::British => replace(phonemes, AMERICAN_TO_BRITISH),
    }
}

pub fn is_vowel(symbol: char) -> bool {
    "AIOQWYaiuæɐɑɒɔəɛɜɪʊʌᵊᵻ".contains(symbol)
}

fn replace(mut rest: &str, table: &[(&str, &str)]) -> String {
    let mut replaced = String::new();
    while let Some(next) = rest.chars().next() {
        let unchanged = &rest[..next.len_utf8()];
        let found = table.iter().copied().find(|(from, _)| rest.starts_with(from));
        let (from, to) = found.unwrap_or((unchanged, unchanged));
        replaced += to;
        rest = &rest[from.len()..];
    }
    replaced
}

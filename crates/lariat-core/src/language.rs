//! The spoken languages that speech models name.

const NAMES: [(&str, &str); 30] = [
    ("ar", "arabic"),
    ("cs", "czech"),
    ("da", "danish"),
    ("de", "german"),
    ("el", "greek"),
    ("en", "english"),
    ("es", "spanish"),
    ("fa", "persian"),
    ("fi", "finnish"),
    ("fil", "filipino"),
    ("fr", "french"),
    ("hi", "hindi"),
    ("hu", "hungarian"),
    ("id", "indonesian"),
    ("it", "italian"),
    ("ja", "japanese"),
    ("ko", "korean"),
    ("mk", "macedonian"),
    ("ms", "malay"),
    ("nl", "dutch"),
    ("pl", "polish"),
    ("pt", "portuguese"),
    ("ro", "romanian"),
    ("ru", "russian"),
    ("sv", "swedish"),
    ("th", "thai"),
    ("tr", "turkish"),
    ("vi", "vietnamese"),
    ("yue", "cantonese"),
    ("zh", "chinese"),
];

/// The lower-case English name for a name or a code, such as `French`, `fr` or `fr-CA`.
pub fn language_name(given: &str) -> Option<&'static str> {
    let given = given.trim().split(['-', '_']).next()?.to_lowercase();
    NAMES.iter().find(|(code, name)| given == *code || given == *name).map(|(_, name)| *name)
}

//! Respells a schema's regular expression, which is JavaScript's, for Rust's engines.

/// A `pattern`, and what it asks of an engine.
pub struct Pattern {
    /// In the syntax of the `regex` crate or, if it looks around, of `fancy-regex`.
    pub source: String,
    /// Whether it has a lookaround, a word boundary or a backreference, which no grammar has.
    pub looks_around: bool,
    /// How many copies of one item its counted repetitions unroll to, at most.
    pub copies: usize,
}

impl Pattern {
    /// What is not valid JavaScript is passed on, for the engine to accept or to refuse.
    pub fn new(mut rest: &str) -> Self {
        let mut pattern = Self { source: String::new(), looks_around: false, copies: 1 };
        // The most copies within each open group, and within the item that was read last.
        let (mut groups, mut last) = (Vec::new(), 1_usize);
        while let Some(character) = take(&mut rest) {
            let before = std::mem::replace(&mut last, 1);
            match character {
                '\\' => {
                    pattern.looks_around |=
                        rest.starts_with(|next| matches!(next, 'b' | 'B' | 'k' | '1'..='9'));
                    pattern.source += &escape(&mut rest, false);
                }
                '[' => pattern.source += &class(&mut rest),
                '{' => match repetition(rest) {
                    Some((counts, most)) => {
                        pattern.source.extend(["{", counts, "}"]);
                        (rest, last) = (&rest[counts.len() + 1..], before.saturating_mul(most));
                    }
                    None => pattern.source += r"\{",
                },
                '}' | ']' => pattern.source.extend(['\\', character]),
                '(' => {
                    let openers = ["?=", "?!", "?<=", "?<!", "?P="];
                    pattern.looks_around |= openers.iter().any(|opener| rest.starts_with(opener));
                    pattern.source.push('(');
                    groups.push(1);
                }
                ')' => {
                    pattern.source.push(')');
                    last = groups.pop().unwrap_or(1);
                }
                _ => pattern.source.push(character),
            }
            pattern.copies = pattern.copies.max(last);
            if let Some(most) = groups.last_mut() {
                *most = last.max(*most);
            }
        }
        pattern
    }
}

fn take(rest: &mut &str) -> Option<char> {
    let character = rest.chars().next()?;
    *rest = &rest[character.len_utf8()..];
    Some(character)
}

/// The `2,5` of `{2,5}`, and its largest count. Any other brace stands for itself.
fn repetition(rest: &str) -> Option<(&str, usize)> {
    let end = rest.find(|character: char| !character.is_ascii_digit() && character != ',')?;
    let counts = rest[end..].starts_with('}').then_some(&rest[..end])?;
    let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
    let least = least.parse().ok()?;
    Some((counts, if most.is_empty() { least } else { most.parse().ok()? }))
}

/// What follows a backslash.
fn escape(rest: &mut &str, in_class: bool) -> String {
    let set = |members: &str| if in_class { members.to_owned() } else { format!("[{members}]") };
    let Some(character) = take(rest) else { return r"\".into() };
    match character {
        'd' => set("0-9"),
        'w' => set("A-Za-z0-9_"),
        'D' => "[^0-9]".into(),
        'W' => "[^A-Za-z0-9_]".into(),
        '0' => r"\x00".into(),
        'b' if in_class => r"\x08".into(),
        // Python's anchors.
        'A' if !in_class => "^".into(),
        'Z' | 'z' if !in_class => "$".into(),
        'c' if rest.starts_with(|letter: char| letter.is_ascii_alphabetic()) => {
            format!(r"\x{:02X}", take(rest).map_or(0, |letter| letter as u8 % 32))
        }
        'p' | 'P' | 'u' | 'x' if rest.starts_with('{') => {
            let (name, after) = rest.split_at(rest.find('}').map_or(rest.len(), |at| at + 1));
            *rest = after;
            format!(r"\{character}{name}")
        }
        _ if r"bBkfnrtvsSpPux123456789\.+*?()|[]{}^$-&~".contains(character) => {
            format!(r"\{character}")
        }
        _ => character.into(),
    }
}

/// What follows a `[`. In Rust, brackets nest and `&&`, `~~` and `--` are operators.
fn class(rest: &mut &str) -> String {
    for (empty, meaning) in [("]", r"[^\s\S]"), ("^]", r"[\s\S]")] {
        if let Some(after) = rest.strip_prefix(empty) {
            *rest = after;
            return meaning.into();
        }
    }
    let starts_set = |text: &str| {
        text.strip_prefix('\\').is_some_and(|name| name.starts_with(|it| "dDwWsSpP".contains(it)))
    };
    let mut class = String::from("[");
    if rest.starts_with('^') {
        class.extend(take(rest));
    }
    let (mut may_start_range, mut ends_range) = (false, false);
    loop {
        let mut is_set = starts_set(rest);
        match take(rest) {
            None => return class,
            Some(']') => return class + "]",
            Some('-') if may_start_range && !starts_set(rest) && !rest.starts_with(']') => {
                class.push('-');
                (may_start_range, ends_range) = (false, true);
                continue;
            }
            Some('\\') => class += &escape(rest, true),
            // Pydantic's patterns may have a POSIX class, such as `[:alpha:]`.
            Some('[') if posix_name(rest).is_some() => {
                let name = posix_name(rest).unwrap_or_default();
                class.extend(["[:", name, ":]"]);
                (*rest, is_set) = (&rest[name.len() + 3..], true);
            }
            Some(character @ ('[' | '&' | '~' | '-')) => class.extend(['\\', character]),
            Some(character) => class.push(character),
        }
        may_start_range = !std::mem::take(&mut ends_range) && !is_set;
    }
}

fn posix_name(rest: &str) -> Option<&str> {
    let rest = rest.strip_prefix(':')?;
    let end = rest.find(|letter: char| !letter.is_ascii_lowercase()).filter(|&end| end > 0)?;
    rest[end..].starts_with(":]").then_some(&rest[..end])
}

//! The one way in which replies space their JSON.
//!
//! Fixed spacing leaves one way to write each key, so its tokens need no passes of their own.

pub const ITEM_SEPARATOR: &str = ", ";
pub const KEY_SEPARATOR: &str = ": ";

/// The start of a JSON text, as a reply would have spaced it.
pub fn respaced(json: &str) -> String {
    let (mut spaced, mut in_string, mut is_escaped) = (String::new(), false, false);
    for character in json.chars() {
        if !in_string && matches!(character, ',' | ']' | '}') {
            spaced.truncate(spaced.trim_end().len());
        }
        match character {
            _ if in_string => spaced.push(character),
            ',' => spaced += ITEM_SEPARATOR,
            ':' => spaced += KEY_SEPARATOR,
            // After a number it stays, or the reply could add digits, as in `[1 2]`.
            ' ' | '\t' | '\r' | '\n' if !spaced.ends_with(|last: char| last.is_ascii_digit()) => {}
            _ => spaced.push(character),
        }
        in_string ^= character == '"' && !is_escaped;
        is_escaped = in_string && character == '\\' && !is_escaped;
    }
    // The space after a last separator is still the model's to write.
    if json.ends_with([',', ':']) && !in_string {
        spaced.pop();
    }
    spaced
}

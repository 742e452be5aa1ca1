//! Web and mail addresses, and telephone numbers.

use super::numbers::{decimal, digits};
use super::words::spelled;
use super::{Place, Reading, groups, is_in, symbols};

/// Parts of addresses that are spelled, though they could be pronounced.
const SPELLED: &str = "www io ai uk eu de ca au edu api php";

/// A leading `http://` or `https://` is not said.
pub fn address(place: Place) -> Option<Reading> {
    let [all, scheme] = groups!(
        place.rest,
        r#"(?: (https?://) | www\. | [[:word:].+-]+ @ ) [[:alnum:]] [[:graph:]&&[^<>"]]*"#
    )
    .filter(|_| !place.is_inside_word() && place.rest.starts_with(char::is_alphanumeric))?;
    let all = all.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', '\'']);
    let body = all[scheme.len()..].trim_end_matches('/');
    let parts = body.as_bytes().chunk_by(|one, next| {
        [u8::is_ascii_alphabetic, u8::is_ascii_digit].iter().any(|is| is(one) && is(next))
    });
    let said = parts.filter_map(|part| str::from_utf8(part).ok()).map(|part| match part {
        _ if is_in(SPELLED, part) || part == "a" => spelled(part),
        _ if part.starts_with(char::is_alphabetic) => part.into(),
        _ if part.starts_with(char::is_numeric) => {
            if part.len() <= 4 {
                decimal(part)
            } else {
                digits(part)
            }
        }
        _ => part.chars().map(symbols::name).collect(),
    });
    Some((all.len(), said.collect::<Vec<_>>().join(" ")))
}

pub fn telephone(place: Place) -> Option<Reading> {
    let [all] = groups!(
        place.rest,
        r"(?: \+[0-9]{1,3} (?: [\ -] \(? [0-9]{1,4} \)? ){1,4} [\ -] [0-9]{2,7}
            | (?: 1- )? (?: \( [0-9]{3} \) \ ? | [0-9]{3} [-.] ) [0-9]{3} [-.] [0-9]{4}
            | [0-9]{3} - (?: 0[0-9]{3} | [0-9]{3}[1-9] ) ) (?-u:\b)"
    )?;
    let groups = all.split([' ', '-', '.']).map(digits).collect::<Vec<_>>().join(" , ");
    Some((all.len(), if all.starts_with('+') { format!("plus {groups}") } else { groups }))
}

//! Dates and times of day.

use super::numbers::{cardinal, ordinal, two_digits, year};
use super::{Place, Reading, groups};

#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "January", "February", "March", "April", "May", "June", "July", "August", "September",
    "October", "November", "December",
];

/// Such as `2024-03-15`, `3/15/2024` and `15.03.2024`.
pub fn numeric_date(place: Place) -> Option<Reading> {
    let [all, first, mark, second, third] =
        groups!(place.rest, r"([0-9]{1,4}) ([-/.]) ([0-9]{1,2}) [-/.] ([0-9]{1,4}) (?-u:\b)")?;
    let [a, b, c]: [u64; 3] = [first.parse().ok()?, second.parse().ok()?, third.parse().ok()?];
    let (year_number, month, day) = match (first.len(), third.len()) {
        (4, 2) if mark != "." => (a, b, c),
        (1 | 2, digits) if digits == 4 || (digits == 2 && mark == "/") => {
            let is_day_first = a > 12 || (b <= 12 && (place.day_first || mark == "."));
            if is_day_first { (c, b, a) } else { (c, a, b) }
        }
        _ => return None,
    };
    let month = MONTHS.get(month.checked_sub(1)? as usize)?;
    let year = if year_number < 100 { two_digits(year_number) } else { year(year_number) };
    Some((all.len(), format!("{} , {year}", date(month, day, place.day_first)?)))
}

/// Such as `March 3`, `Mar. 3rd`, `3 March` and `Mar 2024`.
pub fn named_date(place: Place) -> Option<Reading> {
    if let Some([all, day, name, stop]) = groups!(
        place.rest,
        r"([0-9]{1,2}) (?: st | nd | rd | th )? \s{1,3} (?: of\s )? ([A-Z][a-z]{2,8}) (?-u:\b) (\.\ [0-9])?"
    ) {
        let said =
            date(month(name)?, day.parse().ok()?, true).filter(|_| !place.is_inside_word())?;
        let has_article = place.last_word().eq_ignore_ascii_case("the");
        let said = said.strip_prefix("the ").filter(|_| has_article).unwrap_or(&said);
        return Some((all.len() - stop.len().saturating_sub(1), said.into()));
    }
    let [all, written, name, number] = groups!(
        place.rest,
        r"(([A-Z][a-z]{2,8}) \.?) \s{1,3} ([0-9]{1,4}) (?: st | nd | rd | th )? (?-u:\b)"
    )?;
    let month = month(name)?;
    let has_more_digits =
        groups!(&place.rest[all.len()..], r"% | [.,:][0-9]").is_some_and(|[_]| true);
    Some(match date(month, number.parse().ok()?, false).filter(|_| !has_more_digits) {
        Some(said) => (all.len(), said),
        None => (written.len(), month.into()),
    })
}

fn month(name: &str) -> Option<&'static str> {
    MONTHS.into_iter().find(|month| {
        name == *month || name == &month[..3] || (name, *month) == ("Sept", "September")
    })
}

fn date(month: &str, day: u64, day_first: bool) -> Option<String> {
    let day = (1..=31).contains(&day).then(|| ordinal(day))?;
    Some(if day_first { format!("the {day} of {month}") } else { format!("{month} {day}") })
}

/// Such as `3:45 p.m.`, `9am` and `14:00`.
pub fn time(place: Place) -> Option<Reading> {
    let [all, hour, minute, second, half] = groups!(
        place.rest,
        r"([0-9]{1,2}) (?: :([0-5][0-9]) (?: :([0-5][0-9]) )? )?
          (?: \s{0,3} ([aApP]) (?: \.[mM]\.? | [mM] (?-u:\b) ) | (?-u:\b) )"
    )?;
    let is_time = !minute.is_empty() || !half.is_empty();
    let hour: u64 = hour.parse().ok().filter(|&hour| hour <= 24 && is_time)?;
    let minutes = match minute.parse().unwrap_or(0) {
        0 if !half.is_empty() => String::new(),
        0 => if (1..=12).contains(&hour) { "o'clock" } else { "hundred" }.into(),
        minute => two_digits(minute),
    };
    let seconds = match second.parse().unwrap_or(0) {
        0 => String::new(),
        1 => "and one second".into(),
        second => format!("and {} seconds", cardinal(second)),
    };
    let half = if half.is_empty() { String::new() } else { half.to_uppercase() + ".M." };
    Some((all.len(), format!("{} {minutes} {seconds} {half}", cardinal(hour))))
}

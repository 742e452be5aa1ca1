//! The names of numbers.

#[rustfmt::skip]
const SMALL: [&str; 20] = [
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven",
    "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen",
];
const TENS: [&str; 8] =
    ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"];
const SCALES: [(u64, &str); 6] = [
    (1_000_000_000_000_000, "quadrillion"),
    (1_000_000_000_000, "trillion"),
    (1_000_000_000, "billion"),
    (1_000_000, "million"),
    (1_000, "thousand"),
    (100, "hundred"),
];
/// A longer number without commas is a code, and is read digit by digit.
const LONGEST_PLAIN: usize = 9;

pub fn cardinal(number: u64) -> String {
    let (head, rest) = match SCALES.iter().find(|(size, _)| number >= *size) {
        Some((size, name)) => (format!("{} {name}", cardinal(number / size)), number % size),
        None if number >= 20 => (TENS[number as usize / 10 - 2].into(), number % 10),
        None => (SMALL[number as usize].into(), 0),
    };
    if rest == 0 { head } else { format!("{head} {}", cardinal(rest)) }
}

pub fn ordinal(number: u64) -> String {
    const ENDINGS: &str =
        "one=first;two=second;three=third;five=fifth;eight=eighth;nine=ninth;twelve=twelfth";
    let name = cardinal(number);
    let (head, last) = name.split_at(name.rfind(' ').map_or(0, |at| at + 1));
    match (super::value_of(ENDINGS, last), name.strip_suffix('y')) {
        (Some(ending), _) => format!("{head}{ending}"),
        (None, Some(stem)) => format!("{stem}ieth"),
        (None, None) => format!("{name}th"),
    }
}

pub fn year(number: u64) -> String {
    match (number / 100, number % 100) {
        (century, rest) if century < 10 || (century % 10 == 0 && rest < 10) => cardinal(number),
        (century, 0) => format!("{} hundred", cardinal(century)),
        (century, rest) => format!("{} {}", cardinal(century), two_digits(rest)),
    }
}

/// As in a year or on a clock, where 05 is "oh five".
pub fn two_digits(number: u64) -> String {
    format!("{}{}", if number < 10 { "oh " } else { "" }, cardinal(number))
}

pub fn digits(text: &str) -> String {
    let names = text.chars().filter_map(|digit| Some(SMALL[digit.to_digit(10)? as usize]));
    names.collect::<Vec<_>>().join(" ")
}

/// Digits that may have commas and a decimal point.
pub fn decimal(text: &str) -> String {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let is_code = whole.starts_with('0') || (whole.len() > LONGEST_PLAIN && !whole.contains(','));
    let value = whole.replace(',', "").parse().ok().filter(|_| !is_code);
    let whole = value.map_or_else(|| digits(whole), cardinal);
    if fraction.is_empty() { whole } else { format!("{whole} point {}", digits(fraction)) }
}

//! Numbers, with their units and currencies.

use super::numbers::{cardinal, decimal, ordinal, year};
use super::{Place, Reading, groups, is_in, value_of};

const NUMBER: &str =
    r"(?: [0-9]{1,3} (?: ,[0-9]{3} )+ (?-u:\b) | [0-9]+ ) (?: \.[0-9]+ )? | \.[0-9]+";

/// A name's plural follows a slash, unless it is the name with an s.
const UNITS: &str = "%=percent/percent; ‰=per mille/per mille; °C|℃=degree Celsius/degrees Celsius;
    °F|℉=degree Fahrenheit/degrees Fahrenheit; °=degree; km=kilometer; m=meter; cm=centimeter;
    mm=millimeter; µm|μm=micrometer; nm=nanometer; mi=mile; yd=yard; ft=foot/feet; kg=kilogram; g=gram;
    mg=milligram; µg|μg|mcg=microgram; lb|lbs=pound; oz=ounce; L|l=liter; mL|ml=milliliter; gal=gallon;
    tsp=teaspoon; tbsp=tablespoon; h|hr|hrs=hour; min|mins=minute; s|sec|secs=second; ms=millisecond;
    µs|μs=microsecond; ns=nanosecond; yr|yrs=year; mo=month; mph=mile per hour/miles per hour;
    kph=kilometer per hour/kilometers per hour; kB|KB=kilobyte; MB=megabyte; GB=gigabyte; TB=terabyte;
    KiB=kibibyte; MiB=mebibyte; GiB=gibibyte; Mbps=megabit per second/megabits per second;
    Gbps=gigabit per second/gigabits per second; Hz=hertz/hertz; kHz=kilohertz/kilohertz;
    MHz=megahertz/megahertz; GHz=gigahertz/gigahertz; W=watt; kW=kilowatt; MW=megawatt; GW=gigawatt;
    kWh=kilowatt hour; V=volt; mA=milliamp; mAh=milliamp hour; dB=decibel; kcal=kilocalorie; px=pixel;
    fps=frame per second/frames per second; ¢=cent; $|USD=dollar; €|EUR=euro; £|GBP=pound;
    ¥|JPY=yen/yen; ₹|INR=rupee; ₩=won/won; ₽=ruble; ₿=bitcoin/bitcoin";
const COINS: &str = "$|€=cent; £=penny/pence";
const MULTIPLES: &str = "k|K=thousand; m|M|mn=million; b|B|bn=billion; T|tn=trillion";

fn named(entry: &str, is_one: bool) -> String {
    match entry.split_once('/') {
        Some((one, many)) => if is_one { one } else { many }.into(),
        None => format!("{entry}{}", if is_one { "" } else { "s" }),
    }
}

pub fn money(place: Place) -> Option<Reading> {
    let [all, sign, amount, scale, short_scale] = groups!(
        place.rest,
        format!(
            r"([$€£¥₹₩₽₿]) \s? ({NUMBER})
              (?: \s{{1,3}} (thousand | million | billion | trillion) (?-u:\b) | (mn | bn | tn | [kKmMbBT]) (?-u:\b) )?"
        )
    )?;
    let (currency, scale) =
        (value_of(UNITS, sign)?, value_of(MULTIPLES, short_scale).unwrap_or(scale));
    let counted =
        |amount: &str, name| format!("{} {}", decimal(amount), named(name, amount == "1"));
    let said = match (amount.split_once('.'), value_of(COINS, sign)) {
        _ if !scale.is_empty() => format!("{} {scale} {}", decimal(amount), named(currency, false)),
        (Some((whole, "00")), _) if !whole.is_empty() => counted(whole, currency),
        (Some((whole, cents)), Some(coin)) if cents.len() == 2 && cents != "00" => {
            let cents = counted(cents.trim_start_matches('0'), coin);
            if matches!(whole, "" | "0") {
                cents
            } else {
                format!("{} and {cents}", counted(whole, currency))
            }
        }
        _ => counted(amount, currency),
    };
    let (length, per) = rate(&place.rest[all.len()..]).unwrap_or_default();
    Some((all.len() + length, format!("{said} {per}")))
}

/// Such as `1.2.3` and `192.168.0.1`.
pub fn version(place: Place) -> Option<Reading> {
    let [all] = groups!(place.rest, r"[0-9]+ (?: \.[0-9]+ ){2,}")?;
    Some((all.len(), all.split('.').map(decimal).collect::<Vec<_>>().join(" point ")))
}

pub fn fraction(place: Place) -> Option<Reading> {
    let [all, top, bottom, glyph] =
        groups!(place.rest, r"([0-9]{1,3}) / ([0-9]{1,3}) | ([¼½¾⅓⅔⅛⅜⅝⅞])")?;
    let spelled_out = deunicode::deunicode(glyph);
    let (top, bottom) = spelled_out.trim().split_once('/').unwrap_or((top, bottom));
    let (top, bottom): (u64, u64) = (top.parse().ok()?, bottom.parse().ok()?);
    let part = match bottom {
        _ if place.rest[all.len()..].starts_with(|next: char| next.is_ascii_digit()) => {
            return None;
        }
        7 if top == 24 => return Some((all.len(), "twenty four seven".into())),
        _ if top >= bottom || top == 0 || bottom > 16 || bottom == 11 => {
            return Some((all.len(), format!("{} over {}", cardinal(top), cardinal(bottom))));
        }
        2 => "half".into(),
        4 => "quarter".into(),
        _ => ordinal(bottom),
    };
    let is_mixed = place.before.trim_end_matches(' ').ends_with(|last: char| last.is_ascii_digit());
    let (length, unit) = unit(&place.rest[all.len()..], !is_mixed).unwrap_or_default();
    let and = if is_mixed { "and" } else { "" };
    Some((all.len() + length, format!("{and} {} {} {unit}", cardinal(top), named(&part, top == 1))))
}

/// Ordinals, decades, and heights in feet and inches.
pub fn suffixed(place: Place) -> Option<Reading> {
    if let Some([all, feet, inches]) =
        groups!(place.rest, r#"([0-9]) ['’′] \ ? ([0-9]{1,2}) ["”″]"#)
    {
        return Some((all.len(), format!("{} foot {}", decimal(feet), decimal(inches))));
    }
    let [all, digits, suffix] =
        groups!(place.rest, r"([0-9][0-9,]{0,14}) (st | nd | rd | th | ['’]?s)")?;
    let number: u64 = digits.replace(',', "").parse().ok().filter(|_| !place.goes_on(all.len()))?;
    if !suffix.ends_with('s') {
        return Some((all.len(), ordinal(number)));
    }
    // "30s" alone is more often seconds.
    let is_dated = is_in("the her his their my your early late mid", place.last_word())
        || place.before.ends_with(['\'', '’']);
    let is_decade =
        number.is_multiple_of(10) && (digits.len() == 4 || digits.len() == 2 && is_dated);
    let name = is_decade.then(|| year(number))?;
    Some((
        all.len(),
        name.strip_suffix('y').map_or(format!("{name}s"), |stem| format!("{stem}ies")),
    ))
}

pub fn number(place: Place) -> Option<Reading> {
    let [digits] = groups!(place.rest, NUMBER)?;
    if digits.starts_with('.') && (place.is_inside_word() || place.before.ends_with('.')) {
        return None;
    }
    let after = &place.rest[digits.len()..];
    if let Some((length, unit)) = unit(after, digits == "1").filter(|_| !place.is_inside_word()) {
        return Some((digits.len() + length, format!("{} {unit}", decimal(digits))));
    }
    // 4K and 8K are screens, and 221B before a name is a house.
    let is_label = (is_in("4 8", digits) && after.starts_with('K'))
        || after.strip_prefix("B ").is_some_and(|next| next.starts_with(char::is_uppercase));
    if let Some([letters]) = groups!(after, r"(?: bn | [kKMB] ) (?-u:\b)").filter(|_| !is_label) {
        let name = value_of(MULTIPLES, letters)?;
        return Some((digits.len() + letters.len(), format!("{} {name}", decimal(digits))));
    }
    if let Some([all, sign, power]) = groups!(after, r"[eE] ([-+]?) ([0-9]{1,3}) (?-u:\b)") {
        let sign = if sign == "-" { "minus" } else { "" };
        let said = format!("{} times ten to the {sign} {}", decimal(digits), decimal(power));
        return Some((digits.len() + all.len(), said));
    }
    let as_year =
        digits.parse().ok().filter(|number| digits.len() == 4 && (1001..2100).contains(number));
    Some((digits.len(), as_year.map_or_else(|| decimal(digits), year)))
}

/// The unit at the start of `text`, as in ` km/h` and `m²`.
fn unit(text: &str, is_one: bool) -> Option<Reading> {
    let [all, gap, symbol, power] =
        groups!(text, r"(- | \s{0,3}) (°[CF]? | [%‰℃℉¢$€£¥₹] | [µμA-Za-z]+) ([²³]?)")?;
    let rest = &text[all.len()..];
    let is_cut = rest.starts_with(|next: char| next.is_alphanumeric() || "'’".contains(next));
    let name = value_of(UNITS, symbol).filter(|_| !is_cut)?;
    let power = value_of("²=square; ³=cubic", power).unwrap_or_default();
    let (length, per) = rate(rest).unwrap_or_default();
    // As in "a 5-km run".
    Some((all.len() + length, format!("{power} {} {per}", named(name, is_one || gap == "-"))))
}

/// Such as `/h` and `/month`.
fn rate(text: &str) -> Option<Reading> {
    let [all, unit, power] = groups!(text, r"/ ([A-Za-z]+) (²?)")?;
    let is_plain = is_in("second minute hour day night week month year person user", unit);
    let name =
        value_of(UNITS, unit).map(|name| named(name, true)).or(is_plain.then(|| unit.into()))?;
    Some((all.len(), format!("per {name} {}", if power.is_empty() { "" } else { "squared" })))
}

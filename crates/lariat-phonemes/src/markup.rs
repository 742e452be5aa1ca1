//! Takes Markdown and a terminal's colour codes out of a text, and leaves every word at the byte where it was.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// A passage can start or end inside any construct, so each mark is recognised by itself.
const MARKUP: &str = r#"(?xm)
      (?<address> (?:https?://|www\.) [^\s<>*`|\]]+ | [[:word:].+-]+ @ [[:word:].-]+ )
    | (?<product> [0-9)] \ ? \* \ ? [0-9(] )
    | ^ [\ \t]* (?: [-=:|_*\ ]{3,} \r? $ | [>\ ]* (?: \#{1,6} | [-*+•] (?: \ \[ [\ xX] \] )? | > ) [\ \t] )
    | \] \( (?: [^\s()] | \( [^\s()]* \) )* (?: \ "[^"]*" )? \)
    | </? (?: br | b | i | u | em | strong | p | ul | ol | li | sub | sup | code | kbd ) \ ? /? >
    | \x1B \[ [0-9;]* [A-Za-z]
    | &nbsp; | \\ [()\[\]] | !\[ | ~~ | [*_`\[\]\x{FEFF}]
    | \|
    | & (?: amp | lt | gt | quot ) ;
"#;

/// `text` with spaces in place of its markup. A table's cells are parted by commas.
pub fn blank(text: &str) -> String {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| crate::reading::pattern(MARKUP));
    let blanked = PATTERN.replace_all(text, |found: &Captures| {
        let kept = match &found[0] {
            whole if found.name("address").or(found.name("product")).is_some() => whole,
            "|" => ",",
            "&amp;" => "&",
            "&lt;" => "<",
            "&gt;" => ">",
            _ => "",
        };
        kept.to_owned() + &" ".repeat(found[0].len() - kept.len())
    });
    blanked.into_owned()
}

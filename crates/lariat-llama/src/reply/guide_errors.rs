//! All that depends on the wording of llguidance's errors, which are plain strings.

/// An error without its place in the Lark source, which the caller never saw.
pub fn cause_of(error: &str) -> String {
    if error.contains("coerce_one_of") {
        return "the branches of its oneOf may overlap; use anyOf, or give each a const that tells it apart".into();
    }
    // The regex parser quotes the pattern first, and gives its reason last.
    if error.contains("regex parse error")
        && let Some(reason) = error.lines().find_map(|line| line.trim().strip_prefix("error: "))
    {
        return format!("in the regular expression, {reason}");
    }
    let quotes_source = |line: &&str| {
        line.trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit()).starts_with(['|', '^'])
    };
    let lines: Vec<_> =
        error.lines().take_while(|line| !quotes_source(line)).map(str::trim).collect();
    let message = lines.join(" ");
    let placed = message.strip_prefix("at ").and_then(|rest| rest.split_once("): "));
    placed
        .map_or(message.as_str(), |(_, message)| message)
        .trim_start_matches("failed to compile JSON schema: ")
        .chars()
        .take(400)
        .collect()
}

#[test]
fn real_errors_are_reduced_to_their_causes() {
    use llguidance::api::TopLevelGrammar;
    use llguidance::toktrie::ApproximateTokEnv;
    use llguidance::{Matcher, ParserFactory};

    let factory = ParserFactory::new_simple(&ApproximateTokEnv::single_byte_env()).unwrap();
    for (rule, start) in [
        (r#"%json {"oneOf": [{"type": "string"}, {"minLength": 1}]}"#, "the branches of its oneOf"),
        ("/(a/", "in the regular expression, unclosed group"),
        (r#"%json {"type": "string", "format": "iban"}"#, "Unknown format: iban"),
    ] {
        let grammar = TopLevelGrammar::from_lark(format!("start: {rule}"));
        let cause = cause_of(&Matcher::new(factory.create_parser(grammar)).get_error().unwrap());
        assert!(cause.starts_with(start) && !cause.contains(rule), "{cause}");
    }
}

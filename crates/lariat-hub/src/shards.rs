//! The names of a split GGUF model: `<stem>-00001-of-00003.gguf`.

/// The stem and the shard count, if this names a shard.
fn parse(name: &str) -> Option<(&str, u32)> {
    let number = |digits: &str| {
        let is_padded = digits.len() == 5 && digits.bytes().all(|byte| byte.is_ascii_digit());
        digits.parse::<u32>().ok().filter(|_| is_padded)
    };
    let (rest, count) = name.strip_suffix(".gguf")?.rsplit_once("-of-")?;
    let (stem, index) = rest.rsplit_once('-')?;
    let count = number(count)?;
    (1..=count).contains(&number(index)?).then_some((stem, count))
}

fn members(name: &str) -> Option<impl Iterator<Item = String>> {
    let (stem, count) = parse(name)?;
    Some((1..=count).map(move |index| format!("{stem}-{index:05}-of-{count:05}.gguf")))
}

/// Every shard of the model that `name` belongs to, in order. An unsplit file is its only shard.
pub(crate) fn all(name: &str) -> Vec<String> {
    members(name).map_or_else(|| vec![name.to_owned()], Iterator::collect)
}

/// The shard by which the model that `name` belongs to is known.
pub(crate) fn first(name: &str) -> String {
    members(name).and_then(|mut all| all.next()).unwrap_or_else(|| name.to_owned())
}

/// The name without its shard numbers and extension.
pub(crate) fn stem(name: &str) -> &str {
    match parse(name) {
        Some((stem, _)) => stem,
        None => name.rsplit_once('.').map_or(name, |(stem, _)| stem),
    }
}

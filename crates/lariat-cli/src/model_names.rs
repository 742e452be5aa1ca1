//! The short names of models, and the words on a command line that mean one.

use std::path::Path;

use lariat::models;

use crate::driver::Driver;
use crate::failure::{Failure, Result};

const EXTENSIONS: [&str; 2] = [".gguf", ".litertlm"];

/// The last part of the path. A URL's host and query can hold secrets, so they never count.
pub fn short_name(source: &str) -> &str {
    let path = match source.split_once("://") {
        Some((_, url)) => url
            .split(['?', '#'])
            .next()
            .and_then(|url| url.split_once('/'))
            .map_or("", |(_, path)| path),
        None => source,
    };
    let file = Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or("model");
    EXTENSIONS.iter().find_map(|extension| file.strip_suffix(extension)).unwrap_or(file)
}

/// The source of the cached model that `given` is short for, or else `given`. A path comes first.
pub fn expand(given: &str) -> Result<String> {
    Ok(cached(given)?.unwrap_or_else(|| given.to_owned()))
}

/// Whether the first of a prompt's words can only be meant as a model. A short name counts only if
/// it is no plain word and more words follow, since `lariat run WORD` has always been a prompt.
pub fn is_unmistakable(word: &str, has_more: bool) -> Result<bool> {
    let is_on_hub = word.starts_with("hf://") && !word.contains(char::is_whitespace);
    let is_file = has_model_extension(word) && Path::new(word).is_file();
    let is_checkpoint =
        ["config.json", "tokenizer.json"].iter().all(|it| Path::new(word).join(it).is_file());
    if is_on_hub || is_file || (has_more && is_checkpoint) {
        return Ok(true);
    }
    Ok(has_more && word.contains(['-', '_', ':', '/']) && cached(word)?.is_some())
}

pub fn has_model_extension(word: &str) -> bool {
    EXTENSIONS.iter().any(|extension| word.to_lowercase().ends_with(extension))
}

fn cached(given: &str) -> Result<Option<String>> {
    let without_quantization = given.rsplit_once(':').map_or(given, |(path, _)| path);
    let is_path = [given, without_quantization].iter().any(|path| Path::new(path).exists());
    if given.contains("://") || is_path || Path::new(given).is_absolute() {
        return Ok(None);
    }
    let all = Driver::default().wait(models::list())?;
    let whole = all.iter().filter(|model| model.complete).map(|model| model.source.as_str());
    choose(given, &Vec::from_iter(whole)).map(|found| found.map(str::to_owned))
}

/// A name may have the owner in front, and may leave out what follows the repository.
fn choose<'a>(given: &str, sources: &[&'a str]) -> Result<Option<&'a str>> {
    let exact = |source: &'a str| {
        let name = short_name(source);
        vec![name, name.trim_end_matches(".onnx"), source.trim_start_matches("hf://")]
    };
    let loose = |source: &'a str| {
        let path = source.strip_prefix("hf://").and_then(|path| path.split([':', '@']).next());
        let mut parts = path.unwrap_or_default().split('/');
        let (owner, repo) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        Vec::from_iter(
            path.and_then(|path| path.get(..owner.len() + 1 + repo.len()))
                .into_iter()
                .flat_map(|both| [both, repo]),
        )
    };
    for names_of in [&exact as &dyn Fn(&'a str) -> Vec<&'a str>, &loose] {
        let fits =
            |source: &&'a str| names_of(source).iter().any(|it| it.eq_ignore_ascii_case(given));
        match Vec::from_iter(sources.iter().copied().filter(fits)).as_slice() {
            [] => {}
            [only] => return Ok(Some(only)),
            several => {
                return Err(Failure::Usage(format!(
                    "{given} could be any of {}",
                    several.join(", ")
                )));
            }
        }
    }
    Ok(None)
}

#[test]
fn a_short_name_finds_its_model_or_lists_those_it_could_be() {
    let sources = [
        "hf://a/Chat-1B",
        "hf://a/Chat-1B@v2",
        "hf://b/Big-GGUF:Q4_K_M",
        "hf://b/Big-GGUF:Q8_0",
        "hf://c/voices/en/amy.onnx",
        "https://files.example/mine.gguf#id=1",
    ];
    for (given, index) in [
        ("chat-1b", Some(0)),
        ("a/Chat-1B", Some(0)),
        ("Chat-1B@v2", Some(1)),
        ("big-gguf:q8_0", Some(3)),
        ("amy", Some(4)),
        ("c/voices", Some(4)),
        ("mine", Some(5)),
        ("Chat", None),
        ("", None),
    ] {
        assert_eq!(choose(given, &sources).unwrap(), index.map(|index| sources[index]), "{given}");
    }
    let both = choose("Big-GGUF", &sources).unwrap_err().to_string();
    assert!(both.contains("Q4_K_M, hf://b/Big-GGUF:Q8_0"), "{both}");
}

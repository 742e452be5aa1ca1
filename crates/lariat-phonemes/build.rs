//! Packs misaki's dictionaries, one file an accent, as `dictionary.rs` reads them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{env, fs, io};

use misaki_rs::data::{load_gb_gold, load_gb_silver, load_us_gold, load_us_silver};
use misaki_rs::lexicon::PhonemeEntry;

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let folder = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    let accents = [
        ("american", load_us_silver(), load_us_gold()),
        ("british", load_gb_silver(), load_gb_gold()),
    ];
    for (name, silver, gold) in accents {
        // The gold entries are the checked ones, so they replace the others.
        let entries: BTreeMap<_, _> = silver.into_iter().chain(gold).collect();
        let lines: String = entries
            .into_iter()
            .map(|(word, entry)| format!("{word}\t{}\n", readings(entry)))
            .collect();
        fs::write(folder.join(name), miniz_oxide::deflate::compress_to_vec(lines.as_bytes(), 6))?;
    }
    Ok(())
}

fn readings(entry: PhonemeEntry) -> String {
    match entry {
        PhonemeEntry::Simple(phonemes) => phonemes,
        PhonemeEntry::Tagged(by_tag) => {
            let mut by_tag: BTreeMap<_, _> =
                by_tag.into_iter().filter_map(|(tag, phonemes)| Some((tag, phonemes?))).collect();
            let usual = by_tag.remove("DEFAULT").unwrap_or_default();
            by_tag.iter().fold(usual, |line, (tag, phonemes)| format!("{line}\t{tag}={phonemes}"))
        }
    }
}

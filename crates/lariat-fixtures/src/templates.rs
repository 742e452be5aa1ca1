//! The chat templates of real models, which `scripts/fetch-templates` downloads on first use.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;

/// Each template's source by its name. They are kept in a folder below `cache`.
pub fn real_templates(cache: &str) -> &'static BTreeMap<String, String> {
    static TEMPLATES: OnceLock<BTreeMap<String, String>> = OnceLock::new();
    TEMPLATES.get_or_init(|| {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/fetch-templates");
        let fetched = Command::new("bash").args([script, cache]).output().unwrap();
        assert!(fetched.status.success(), "{}", String::from_utf8_lossy(&fetched.stderr));
        let folder = String::from_utf8(fetched.stdout).unwrap();
        let read = |path: &Path| {
            let name = path.file_name()?.to_str()?.strip_suffix(".jinja")?;
            Some((name.to_owned(), std::fs::read_to_string(path).unwrap()))
        };
        let files = std::fs::read_dir(folder.trim_end()).unwrap();
        files.filter_map(|file| read(&file.unwrap().path())).collect()
    })
}

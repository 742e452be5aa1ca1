//! Paths for code that does not lift Windows' limit of 260 characters by itself, as `std` does.

use std::borrow::Cow;
use std::path::Path;

/// Leaves room for the name of a temporary file in the same folder.
const SAFE_BYTES: usize = 200;

/// An absolute path, in a form that any Windows call takes. Other systems get it as it is.
pub fn long_path(absolute: &Path) -> Cow<'_, Path> {
    match absolute.to_str().filter(|_| cfg!(windows)).and_then(extended) {
        Some(path) => Cow::Owned(path.into()),
        None => Cow::Borrowed(absolute),
    }
}

/// Short paths stay as they are, since errors show them.
fn extended(path: &str) -> Option<String> {
    let path = path.replace('/', r"\");
    match path.strip_prefix(r"\\") {
        _ if path.len() <= SAFE_BYTES => None,
        Some(device) if device.starts_with(['?', '.']) => None,
        Some(share) => Some(format!(r"\\?\UNC\{share}")),
        None => Some(format!(r"\\?\{path}")),
    }
}

#[test]
fn only_long_paths_get_the_prefix_of_their_kind() {
    let name = "é".repeat(130);
    assert_eq!(extended(r"C:\models\a.gguf"), None);
    assert_eq!(extended(&format!(r"C:\a/{name}")), Some(format!(r"\\?\C:\a\{name}")));
    assert_eq!(extended(&format!(r"\\nas\a\{name}")), Some(format!(r"\\?\UNC\nas\a\{name}")));
    assert_eq!(extended(&format!(r"\\?\C:\{name}")), None);
}

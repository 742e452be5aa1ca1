//! The committed header is the one that cbindgen writes.

use std::path::Path;

#[test]
fn the_header_matches_the_source() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src(root.join("src/lib.rs"));
    let mut fresh = Vec::new();
    builder.generate().unwrap().write(&mut fresh);

    let written = Path::new(env!("CARGO_TARGET_TMPDIR")).join("lariat.h");
    std::fs::write(&written, &fresh).unwrap();
    let is_current = std::fs::read(root.join("include/lariat.h")).unwrap() == fresh;
    assert!(
        is_current,
        "the ABI has changed; if that is meant, copy {} to include/",
        written.display()
    );
}

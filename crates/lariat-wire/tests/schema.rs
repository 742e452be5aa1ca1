//! The committed schema is the one that the types give. The C ABI's tests check real calls against it.

use std::path::Path;

#[test]
fn the_committed_schema_is_not_stale() {
    let fresh = format!("{:#}\n", lariat_wire::schema());
    let written = Path::new(env!("CARGO_TARGET_TMPDIR")).join("lariat.schema.json");
    std::fs::write(&written, &fresh).unwrap();
    let committed = Path::new(env!("CARGO_MANIFEST_DIR")).join("lariat.schema.json");
    assert!(
        std::fs::read_to_string(&committed).unwrap().replace("\r\n", "\n") == fresh,
        "the JSON has changed; if that is meant, copy {} to {}",
        written.display(),
        committed.display()
    );
}

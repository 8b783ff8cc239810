//! Checks the parts of the manual that are generated from the code. `UPDATE_DOCS=1` rewrites them.

#[track_caller]
pub fn assert_reference(page: &str, reference: &str) {
    const HEADING: &str = "\n## Reference\n";
    let path = format!("{}/../../docs/{page}", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(&path).unwrap();
    let current = format!("{}{HEADING}\n{reference}", text.split_once(HEADING).unwrap().0);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, current).unwrap();
    } else {
        assert!(text == current, "docs/{page} is out of date; run `UPDATE_DOCS=1 cargo test --workspace reference`");
    }
}

//! The parts of the manual that are made from the code. `UPDATE_DOCS=1` writes them anew.

use tidemark_adapters::metrics::Page;

#[track_caller]
fn assert_current(page: &str, reference: &str) {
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

#[test]
fn the_metrics_are_all_listed() {
    let rows = Page::Tidemark.families(true).into_iter().map(|family| {
        let labels = ["cluster"].iter().filter(|_| family.has_cluster()).chain(family.labels);
        format!("| `{}` | {} | {} |\n", family.name, Vec::from_iter(labels.copied()).join(", "), family.help)
    });
    assert_current("metrics.md", &format!("| Metric | Labels | Meaning |\n|---|---|---|\n{}", String::from_iter(rows)));
}

//! Makes the reference in `docs/metrics.md` from the families.

use tidemark_adapters::metrics::Page;
use tidemark_testkit::assert_reference;

#[test]
fn the_metrics_are_all_listed() {
    let rows = Page::Tidemark.families(true).into_iter().map(|family| {
        let labels = ["cluster"].iter().filter(|_| family.has_cluster()).chain(family.labels);
        format!("| `{}` | {} | {} |\n", family.name, Vec::from_iter(labels.copied()).join(", "), family.help)
    });
    assert_reference(
        "metrics.md",
        &format!("| Metric | Labels | Meaning |\n|---|---|---|\n{}", String::from_iter(rows)),
    );
}

//! Checks the reference in `docs/metrics.md` against the metric families.

use tidemark_adapters::metrics::MetricsFormat;
use tidemark_testkit::assert_reference;

mod offline {
    use super::*;

    #[test]
    fn the_manual_lists_every_metric() {
        let rows = MetricsFormat::Tidemark.families(true).into_iter().map(|family| {
            let labels = ["cluster"].iter().filter(|_| family.has_cluster()).chain(family.labels);
            format!("| `{}` | {} | {} |\n", family.name, Vec::from_iter(labels.copied()).join(", "), family.help)
        });
        assert_reference(
            "metrics.md",
            &format!("| Metric | Labels | Meaning |\n|---|---|---|\n{}", String::from_iter(rows)),
        );
    }
}

//! Whether a broker speaks the requests that Tidemark needs, in a version that librdkafka has.

use std::collections::BTreeMap;

use super::{Finding, Step};

const NEEDED: [(u16, &str, [i16; 2]); 4] = [
    (2, "ListOffsets", [0, 7]),
    (9, "OffsetFetch", [1, 9]),
    (15, "DescribeGroups", [0, 0]),
    (16, "ListGroups", [0, 0]),
];

/// Of the broker that was last connected to.
#[derive(Default)]
pub struct Versions(BTreeMap<u16, [i16; 2]>);

impl Versions {
    /// `ApiKey ListOffsets (2) Versions 1..11`
    pub fn note(&mut self, line: &str) {
        let read = || {
            let (key, range) = line.split_once("ApiKey ")?.1.split_once('(')?.1.split_once(") Versions ")?;
            let (lowest, highest) = range.trim().split_once("..")?;
            Some((key.parse::<u16>().ok()?, [lowest.parse().ok()?, highest.parse().ok()?]))
        };
        self.0.extend(read());
    }

    pub fn check(&self) -> Result<(), Finding> {
        NEEDED.into_iter().try_for_each(|(key, name, [from, to])| match self.0.get(&key) {
            Some([lowest, highest]) if *lowest > to || *highest < from => Err(Finding::new(
                Step::Versions,
                format!(
                    "the broker speaks versions {lowest} to {highest} of {name}, and Tidemark {from} to {to}; \
                    one of them needs an upgrade"
                ),
            )),
            _ => Ok(()),
        })
    }
}

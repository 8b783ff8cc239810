//! Builds a heat map of bounded size from the lags of many partitions. Each cell keeps the highest lag.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use tidemark_types::{HeatMap, HeatMapRow, Millis, Name};

const MAX_COLUMNS: Millis = 90;
const MAX_ROWS: usize = 40;

pub struct HeatMapBuilder {
    period: RangeInclusive<Millis>,
    step: Millis,
    partitions: BTreeMap<(Name, i32), Vec<Option<i64>>>,
}

impl HeatMapBuilder {
    /// A cell covers at least two polls, so that the timing of polls cannot leave a cell empty.
    pub fn new(period: RangeInclusive<Millis>, refresh: Millis) -> Self {
        let step = ((period.end() - period.start()) / MAX_COLUMNS + 1).max(2 * refresh);
        Self { period, step, partitions: BTreeMap::new() }
    }

    pub fn period(&self) -> RangeInclusive<Millis> {
        self.period.clone()
    }

    pub fn add(&mut self, topic: &Name, partition: i32, lags: impl Iterator<Item = (Millis, i64)>) {
        let mut lags = lags.filter(|(at, _)| self.period.contains(at)).peekable();
        if lags.peek().is_none() {
            return;
        }
        // Cells are aligned to a fixed grid, so that they keep their colours while a live period moves forward.
        let column = |at: Millis| (at / self.step - self.period.start() / self.step) as usize;
        let cells = self
            .partitions
            .entry((topic.clone(), partition))
            .or_insert_with(|| vec![None; column(*self.period.end()) + 1]);
        for (at, lag) in lags {
            cells[column(at)] = cells[column(at)].max(Some(lag));
        }
    }

    pub fn build(self) -> HeatMap {
        let partitions: Vec<_> = self.partitions.into_iter().collect();
        let bands = partitions.chunks(partitions.len().div_ceil(MAX_ROWS).max(1)).filter_map(|row| {
            let ((topic, partition), worst) = row.iter().rev().max_by_key(|(_, cells)| cells.iter().max().copied())?;
            let lags = (0..worst.len()).map(|column| row.iter().filter_map(|(_, cells)| cells[column]).max()).collect();
            Some(HeatMapRow { topic: topic.clone(), partition: *partition, partition_count: row.len() as u32, lags })
        });
        HeatMap { from: self.period.start() / self.step * self.step, step_ms: self.step, bands: bands.collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_is_named_after_its_partition_with_the_highest_lag() {
        let mut builder = HeatMapBuilder::new(0..=900, 10);
        for partition in 0..500 {
            let lag_at = |at: Millis| if partition == 317 && at >= 400 { at } else { 2 };
            builder.add(&"orders".into(), partition, (0..=1_000).step_by(10).map(|at| (at, lag_at(at))));
        }
        let map = builder.build();
        assert!(map.bands.len() <= MAX_ROWS);
        let lagging: Vec<_> = map.bands.iter().filter(|row| row.lags.iter().any(|lag| *lag > Some(2))).collect();
        assert_eq!(lagging.iter().map(|row| row.partition).collect::<Vec<_>>(), [317]);
        assert_eq!(
            (lagging[0].lags[19], lagging[0].lags[20], lagging[0].lags.last()),
            (Some(2), Some(410), Some(&Some(900)))
        );
    }
}

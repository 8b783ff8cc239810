//! Writes the series of one family. Client libraries keep a value for each series, which a snapshot already is.

use std::io::Write;

use tidemark_core::PackedGroup;
use tidemark_core::{Topic, TopicPartition};
use tidemark_types::{Millis, Partition, TopicTotals, Totals};

use super::Family;

pub struct Lines {
    pub text: Vec<u8>,
    family: &'static Family,
    /// The cluster's label with its value, if there is one.
    cluster: Vec<u8>,
}

#[derive(Clone, Copy)]
pub enum Figure {
    Whole(i64),
    Real(f64),
}

impl From<i64> for Figure {
    fn from(figure: i64) -> Self {
        Figure::Whole(figure)
    }
}

impl From<bool> for Figure {
    fn from(figure: bool) -> Self {
        Figure::Whole(figure.into())
    }
}

impl From<f64> for Figure {
    fn from(figure: f64) -> Self {
        Figure::Real(figure)
    }
}

pub fn seconds(span: Millis) -> f64 {
    span as f64 / 1_000.0
}

impl Lines {
    pub fn new(family: &'static Family, cluster: Option<(&str, &str)>) -> Self {
        let mut label = Vec::new();
        cluster.into_iter().for_each(|(name, value)| write_label(&mut label, name, value));
        Self { text: Vec::new(), family, cluster: label }
    }

    /// `values` are those of the family's labels. With no figure there is no series.
    pub fn add(&mut self, values: &[&str], figure: Option<impl Into<Figure>>) {
        let (Some(figure), text) = (figure, &mut self.text) else { return };
        text.extend_from_slice(self.family.name.as_bytes());
        if !self.cluster.is_empty() || !values.is_empty() {
            text.push(b'{');
            text.extend_from_slice(&self.cluster);
            self.family.labels.iter().zip(values).for_each(|(name, value)| write_label(text, name, value));
            text.pop();
            text.push(b'}');
        }
        text.push(b' ');
        match figure.into() {
            Figure::Whole(figure) => text.extend_from_slice(itoa::Buffer::new().format(figure).as_bytes()),
            Figure::Real(figure) => write!(text, "{figure}").unwrap_or_default(),
        }
        text.push(b'\n');
    }

    /// Labelled by the group.
    pub fn add_group<F: Into<Figure>>(&mut self, group: &PackedGroup, figure: impl Fn(&Totals) -> Option<F>) {
        self.add(&[&group.summary.name], group.summary.totals.whole().and_then(figure));
    }

    /// Labelled by group and topic.
    pub fn add_topics<F: Into<Figure>>(&mut self, group: &PackedGroup, figure: impl Fn(&Totals) -> Option<F>) {
        for TopicTotals { topic, totals, .. } in &group.topic_totals {
            self.add(&[&group.summary.name, topic], totals.whole().and_then(&figure));
        }
    }

    /// Labelled by group, topic and partition.
    pub fn add_partitions<F: Into<Figure>>(&mut self, group: &PackedGroup, figure: impl Fn(&Partition) -> Option<F>) {
        for partition in group.partitions() {
            self.add(
                &[&group.summary.name, &partition.topic, itoa::Buffer::new().format(partition.partition)],
                figure(&partition),
            );
        }
    }

    /// Labelled by topic and partition.
    pub fn add_logs<F: Into<Figure>>(
        &mut self,
        name: &str,
        topic: &Topic,
        figure: impl Fn(&TopicPartition) -> Option<F>,
    ) {
        for (number, partition) in topic.partitions.iter().enumerate() {
            self.add(&[name, itoa::Buffer::new().format(number)], figure(partition));
        }
    }
}

/// With a comma after it.
fn write_label(text: &mut Vec<u8>, name: &str, value: &str) {
    text.extend_from_slice(name.as_bytes());
    text.extend_from_slice(b"=\"");
    let mut rest = value.as_bytes();
    while let Some(at) = rest.iter().position(|byte| matches!(byte, b'\\' | b'"' | b'\n')) {
        text.extend_from_slice(&rest[..at]);
        text.extend([b'\\', if rest[at] == b'\n' { b'n' } else { rest[at] }]);
        rest = &rest[at + 1..];
    }
    text.extend_from_slice(rest);
    text.extend_from_slice(b"\",");
}

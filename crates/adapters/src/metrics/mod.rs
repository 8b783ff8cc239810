//! Prometheus pages: Tidemark's own, and those of three exporters. A page is a table of families.

mod burrow;
mod kafka_exporter;
mod lag_exporter;
mod lines;
mod own;

use std::str::FromStr;
use std::sync::Arc;

use tidemark_core::PackedGroup;
use tidemark_core::Topic;
use tidemark_core::views::ClusterView;
use tidemark_types::Name;

use self::lines::Lines;

/// A page is made in pieces of about this size, so that a large one is never in memory whole.
const PIECE: usize = 64 << 10;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Page {
    #[default]
    Tidemark,
    KafkaExporter,
    KafkaLagExporter,
    Burrow,
}

pub struct Family {
    pub name: &'static str,
    /// Beside the cluster's.
    pub labels: &'static [&'static str],
    pub help: &'static str,
    is_counter: bool,
    source: Source,
}

/// What a family is written from. Only the first two have series while a cluster is stale.
#[derive(Clone, Copy)]
enum Source {
    Process(fn(&Scrape, &mut Lines)),
    Health(fn(&ClusterView, &mut Lines)),
    Cluster(fn(&tidemark_core::Snapshot, &mut Lines)),
    Topic(fn(&str, &Topic, &mut Lines)),
    /// Also a group that could not be read.
    AnyGroup(fn(&PackedGroup, &mut Lines)),
    Group(fn(&PackedGroup, &mut Lines)),
}

pub struct Scrape {
    pub page: Page,
    /// Whether Tidemark's own page has a series for each partition.
    pub with_partitions: bool,
    pub clusters: Vec<ClusterView>,
    pub version: &'static str,
    pub firing_alerts: usize,
    /// How many times each background task was restarted after a panic, by the name of the task.
    pub task_restarts: Vec<(Name, u64)>,
}

impl Page {
    pub const ALL: [Page; 4] = [Page::Tidemark, Page::KafkaExporter, Page::KafkaLagExporter, Page::Burrow];

    pub fn name(self) -> &'static str {
        match self {
            Page::Tidemark => "tidemark",
            Page::KafkaExporter => "kafka-exporter",
            Page::KafkaLagExporter => "kafka-lag-exporter",
            Page::Burrow => "burrow",
        }
    }

    pub fn families(self, with_partitions: bool) -> Vec<&'static Family> {
        match self {
            Page::Tidemark => {
                own::FAMILIES.iter().chain(own::BY_PARTITION.iter().filter(|_| with_partitions)).collect()
            }
            Page::KafkaExporter => kafka_exporter::FAMILIES.iter().collect(),
            Page::KafkaLagExporter => lag_exporter::FAMILIES.iter().collect(),
            Page::Burrow => burrow::FAMILIES.iter().collect(),
        }
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("`{0}` is no page of metrics; there are {known}", known = Page::ALL.map(Page::name).join(", "))]
pub struct UnknownMetricsFormat(String);

impl FromStr for Page {
    type Err = UnknownMetricsFormat;

    fn from_str(text: &str) -> Result<Self, UnknownMetricsFormat> {
        let found = Self::ALL.into_iter().find(|format| format.name() == text);
        found.ok_or_else(|| UnknownMetricsFormat(text.to_owned()))
    }
}

impl Family {
    const fn gauge(name: &'static str, labels: &'static [&'static str], help: &'static str, source: Source) -> Self {
        Self { name, labels, help, is_counter: false, source }
    }

    const fn counter(name: &'static str, labels: &'static [&'static str], help: &'static str, source: Source) -> Self {
        Self { name, labels, help, is_counter: true, source }
    }

    /// The metric type, as the `# TYPE` line spells it.
    pub fn kind(&self) -> &'static str {
        if self.is_counter { "counter" } else { "gauge" }
    }

    pub fn has_cluster(&self) -> bool {
        !matches!(self.source, Source::Process(_))
    }
}

impl Scrape {
    /// Prometheus's text format, made as it is asked for.
    pub fn into_pieces(self) -> impl Iterator<Item = Vec<u8>> + Send {
        let scrape = Arc::new(self);
        scrape.page.families(scrape.with_partitions).into_iter().flat_map(move |family| {
            let header = format!("# HELP {0} {1}\n# TYPE {0} {2}\n", family.name, family.help, family.kind());
            let (scrape, passes) = (scrape.clone(), if family.has_cluster() { scrape.clusters.len() } else { 1 });
            let pieces = (0..passes).flat_map(move |cluster| {
                let (scrape, mut next) = (scrape.clone(), Some(0));
                std::iter::from_fn(move || {
                    let piece;
                    (piece, next) = scrape.piece(family, cluster, next?);
                    Some(piece)
                })
            });
            [header.into_bytes()].into_iter().chain(pieces.filter(|piece| !piece.is_empty()))
        })
    }

    /// kafka_exporter has none, but several clusters on one page need one.
    fn cluster_label(&self) -> Option<&'static str> {
        match self.page {
            Page::KafkaExporter if self.clusters.len() == 1 => None,
            Page::KafkaLagExporter => Some("cluster_name"),
            _ => Some("cluster"),
        }
    }

    /// The series from the topic or group numbered `from` on, and where the next piece begins.
    fn piece(&self, family: &'static Family, cluster: usize, from: usize) -> (Vec<u8>, Option<usize>) {
        let view = self.clusters.get(cluster).filter(|_| family.has_cluster());
        let mut lines = Lines::new(family, self.cluster_label().zip(view.map(|view| &*view.health.name)));
        let next = match (family.source, view.and_then(|view| view.current().ok())) {
            (Source::Process(write), _) => fill(&mut lines, [self].into_iter(), from, write),
            (Source::Health(write), _) => fill(&mut lines, view.into_iter(), from, write),
            (_, None) => None,
            (Source::Cluster(write), Some(snapshot)) => fill(&mut lines, [&**snapshot].into_iter(), from, write),
            (Source::Topic(write), Some(snapshot)) => {
                fill(&mut lines, snapshot.observation.topics.iter(), from, |(name, topic), lines| {
                    write(name, topic, lines)
                })
            }
            (Source::AnyGroup(write), Some(snapshot)) => {
                fill(&mut lines, snapshot.groups.values(), from, |group, lines| write(group, lines))
            }
            (Source::Group(write), Some(snapshot)) => {
                fill(&mut lines, snapshot.groups.values(), from, |group, lines| {
                    if !group.summary.stale {
                        write(group, lines);
                    }
                })
            }
        };
        (lines.text, next)
    }
}

fn fill<T>(
    lines: &mut Lines,
    items: impl Iterator<Item = T>,
    from: usize,
    write: impl Fn(T, &mut Lines),
) -> Option<usize> {
    for (index, item) in items.enumerate().skip(from) {
        if lines.text.len() >= PIECE {
            return Some(index);
        }
        write(item, lines);
    }
    None
}

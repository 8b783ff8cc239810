//! Gives each cursor the probe that says most about it.

use std::sync::Arc;

use tidemark_core::{Cursor, Observation, Offset, Probe, Topic};
use tidemark_types::GroupType;

use crate::prober::Probes;

/// Cursors that are shared with the poll before are copied only if a probe changes.
pub fn attach(observation: &mut Observation, before: &Observation, fresh: &Probes) {
    let Observation { groups, topics, .. } = observation;
    for (name, reading) in groups.iter_mut().filter(|(_, reading)| reading.roster.kind != GroupType::Share) {
        let (was, mut changes) = (before.groups.get(name), Vec::new());
        for (topic, cursors) in reading.topics.iter() {
            let logs = topics.get(topic).zip(before.topics.get(topic)).filter(|(now, then)| !now.replaces(then.id));
            let (earlier, fresh) = (was.and_then(|was| was.topics.get(topic)), fresh.get(topic));
            for (index, cursor) in cursors.iter().enumerate() {
                let found = fresh.and_then(|fresh| fresh.get(&cursor.partition)).map_or(&[][..], Vec::as_slice);
                let probe = logs.zip(earlier).and_then(|(logs, earlier)| choose(cursor, earlier, logs, found));
                changes.extend((probe != cursor.probe.as_ref()).then(|| (topic.clone(), index, probe.cloned())));
            }
        }
        for (topic, index, probe) in changes {
            Arc::make_mut(&mut reading.topics).entry(topic).and_modify(|cursors| cursors[index].probe = probe);
        }
    }
}

/// A probe is kept while the reader stands where it began. One that the reader has passed is given once: it still
/// tells how old the records about there are.
fn choose<'a>(
    cursor: &Cursor,
    earlier: &'a [Cursor],
    logs: (&Topic, &Topic),
    found: &'a [Arc<Probe>],
) -> Option<&'a Arc<Probe>> {
    let earlier = &earlier[earlier.binary_search_by_key(&cursor.partition, |earlier| earlier.partition).ok()?];
    let (now, then) = (position(cursor, logs.0), position(earlier, logs.1));
    let from = |offset: Option<Offset>| found.iter().rfind(move |probe| Some(probe.from) == offset);
    let kept = earlier.probe.as_ref().filter(|probe| Some(probe.from) == now);
    from(now).or(kept).or_else(|| from(then).filter(|_| then < now))
}

fn position(cursor: &Cursor, topic: &Topic) -> Option<Offset> {
    let log = topic.partitions.get(cursor.partition as usize)?.log.as_ref().ok()?;
    Some(cursor.committed?.max(log.start.unwrap_or(0)))
}

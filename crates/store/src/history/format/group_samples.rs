//! Reads out of a group's tracks what alert rules look at, poll by poll.

use std::collections::BTreeMap;

use tidemark_core::Roster;
use tidemark_core::alerts::{Sighting, Sightings, Vitals};
use tidemark_types::{Certainty, Millis, Name, Status};

use super::blob::parse;
use super::fields::{certainty_from, cursors, group, logs, status_from};
use super::frame::Poll;
use super::row::{BLOCK, FACTS, Kind, REASON, SeriesKey};
use super::time_lag::{self, millis};
use super::track::Track;

pub struct GroupSightings<'a> {
    poll: usize,
    /// `None` where the group did not exist.
    vitals: Vec<Option<Vitals>>,
    reasons: &'a [(u32, Vec<u8>)],
    sums: BTreeMap<&'a Name, Vec<Option<TopicSum>>>,
    topics: Vec<(Name, Vitals)>,
}

/// A group's partitions in one topic, added up as judging does.
#[derive(Clone, Copy)]
struct TopicSum {
    status: Status,
    whole: bool,
    lag: Option<i64>,
    time_lag: Option<Millis>,
    certainty: Certainty,
    data_loss_in: Option<Millis>,
}

impl<'a> GroupSightings<'a> {
    /// With no track of the group itself, which is a damaged one, nothing is known of it.
    pub fn new(tracks: &'a BTreeMap<SeriesKey, Track>, polls: &[Poll]) -> Self {
        let own = tracks.iter().find(|(key, _)| key.kind == Kind::Group).map(|(_, track)| track);
        let (mut sums, nothing) = (BTreeMap::new(), Track::default());
        for (key, track) in tracks.iter().filter(|(key, _)| key.kind == Kind::Cursors) {
            let sums = sums.entry(&key.topic).or_insert_with(|| vec![None; polls.len()]);
            for slot in (0..BLOCK).filter(|slot| track.has(cursors::STATUS, *slot)) {
                add_partition(sums, track, tracks.get(&key.logs()).unwrap_or(&nothing), slot, polls);
            }
        }
        Self {
            poll: 0,
            vitals: own.map_or_else(|| vec![Some(Vitals::UNREAD); polls.len()], |track| group_vitals(track, polls)),
            reasons: own.map_or(&[], |track| &track.texts[REASON]),
            sums,
            topics: Vec::new(),
        }
    }
}

impl Sightings for GroupSightings<'_> {
    fn next_sighting(&mut self) -> Option<Sighting<'_>> {
        let poll = self.poll;
        self.poll += 1;
        let vitals = (*self.vitals.get(poll)?)?;
        self.topics.clear();
        self.topics
            .extend(self.sums.iter().filter_map(|(topic, sums)| Some(((*topic).clone(), sums[poll]?.within(vitals)))));
        let reason = self.reasons[..self.reasons.partition_point(|(from, _)| *from as usize <= poll)].last();
        let reason = reason.and_then(|(_, text)| std::str::from_utf8(text).ok()).unwrap_or_default();
        Some(Sighting { vitals, reason, topics: &self.topics })
    }
}

fn group_vitals(track: &Track, polls: &[Poll]) -> Vec<Option<Vitals>> {
    use group::{CERTAINTY, DATA_LOSS_S, FLAGS, LAG, STATUS, UNKNOWN_PARTITIONS};
    let mut columns =
        [STATUS, LAG, CERTAINTY, DATA_LOSS_S, FLAGS, UNKNOWN_PARTITIONS].map(|field| track.values(field, 0));
    let (mut rosters, mut roster) = (track.texts[FACTS].iter().peekable(), None::<Roster>);
    let at_poll = |(poll, time_lag): (usize, Option<Millis>)| {
        if let Some((_, facts)) = rosters.next_if(|(from, _)| *from as usize <= poll) {
            roster = parse(facts).ok();
        }
        let [status, lag, certainty, data_loss_in, flags, unknown] =
            columns.each_mut().map(|column| column.next().flatten());
        let (status, has_flag) = (status_from(status?), |flag| flags.unwrap_or(0) & flag != 0);
        Some(roster.as_ref().filter(|roster| roster.fault.is_none()).map_or(Vitals::UNREAD, |roster| Vitals {
            status,
            whole: unknown.is_none(),
            lag,
            time_lag,
            estimated: certainty_from(certainty) == Certainty::Estimate,
            data_loss_in: millis(data_loss_in),
            members: roster.members.as_ref().map(|members| members.len() as u32),
            draining: has_flag(group::DRAINING),
            dormant: has_flag(group::DORMANT),
            found_dead: has_flag(group::FOUND_DEAD),
        }))
    };
    time_lag::OF_GROUP.in_track(track, 0, polls).enumerate().map(at_poll).collect()
}

fn add_partition(sums: &mut [Option<TopicSum>], track: &Track, logs: &Track, slot: usize, polls: &[Poll]) {
    use cursors::{CERTAINTY, COMMITTED, DATA_LOSS_S, DONE_AHEAD, STATUS};
    let mut columns = [STATUS, COMMITTED, DONE_AHEAD, CERTAINTY, DATA_LOSS_S].map(|field| track.values(field, slot));
    let time_lags = time_lag::OF_CURSOR.in_track(track, slot, polls);
    for ((sum, end), time_lag) in sums.iter_mut().zip(logs.values(logs::END, slot)).zip(time_lags) {
        let [status, committed, done_ahead, certainty, data_loss_in] =
            columns.each_mut().map(|column| column.next().flatten());
        let Some(status) = status.map(status_from) else { continue };
        let sum = sum.get_or_insert(TopicSum::of_nothing(status));
        (sum.status, sum.whole) = (sum.status.min(status), sum.whole && status != Status::Unknown);
        if let Some((end, committed)) = end.zip(committed) {
            let lag = tidemark_core::lag(end, committed, done_ahead.unwrap_or(0));
            sum.lag = Some(lag.saturating_add(sum.lag.unwrap_or(0)));
            (sum.time_lag, sum.certainty) = (sum.time_lag.max(time_lag), sum.certainty.max(certainty_from(certainty)));
            sum.data_loss_in = sum.data_loss_in.into_iter().chain(millis(data_loss_in)).min();
        } else if status.is_trouble() {
            sum.certainty = Certainty::LowerBound;
        }
    }
}

impl TopicSum {
    fn of_nothing(status: Status) -> Self {
        Self { status, whole: true, lag: None, time_lag: None, certainty: Certainty::Measured, data_loss_in: None }
    }

    fn within(self, group: Vitals) -> Vitals {
        let Self { status, whole, lag, time_lag, certainty, data_loss_in } = self;
        let (estimated, data_loss_in) = (whole && certainty == Certainty::Estimate, data_loss_in.filter(|_| whole));
        Vitals { status, whole, lag, time_lag, estimated, data_loss_in, ..group }
    }
}

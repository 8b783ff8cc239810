//! What a seed decides: the producers, the topic, the consumers' habits, one incident, and how Tidemark watches.

use fastrand::Rng;

/// The model's time, in seconds since its start.
pub type Seconds = i64;

#[derive(Clone, Copy, Debug)]
pub struct Story {
    pub partitions: usize,
    pub traffic: Traffic,
    /// Producers write in transactions, and abort some.
    pub is_transactional: bool,
    pub timestamps: Timestamps,
    pub cleanup: Cleanup,
    pub members: usize,
    pub is_static: bool,
    pub habit: Habit,
    pub resets_to_latest: bool,
    /// How long the consumers let each record wait on purpose.
    pub delay: Seconds,
    pub incident: Incident,
    pub incident_at: Seconds,
    /// When the consumers work again.
    pub repaired_at: Seconds,
    pub ends_at: Seconds,
    pub watch: Watch,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Traffic {
    Steady { per_second: usize },
    Sparse { one_in: u32 },
    Bursts { every: Seconds, records: usize },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Timestamps {
    Right,
    InSeconds,
    OffBy(Seconds),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cleanup {
    None,
    Retention {
        age: Seconds,
        check_every: Seconds,
    },
    Compaction,
    /// The consumers delete what they have committed, as Kafka Streams does.
    OwnPurge {
        every: Seconds,
    },
    /// Someone deletes all that the consumers have read, committed or not.
    PurgeToPosition {
        every: Seconds,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Habit {
    EachRecord,
    /// After this many records, and whenever no more are there.
    Batches(usize),
    /// With `repeats`, an unchanged offset is committed again, as Java's consumer does.
    Timer {
        every: Seconds,
        repeats: bool,
    },
    /// A job that assigns its own partitions.
    Checkpoints(Seconds),
    /// Some transactions abort, and their records are read again.
    Transactions(Seconds),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Incident {
    None,
    /// Each member restarts once, one after another.
    RollingRestart,
    /// No consumer gets past one record. With `is_replaced`, its owner is replaced halfway.
    Hang {
        is_replaced: bool,
    },
    Death {
        is_clean: bool,
    },
    /// The consumer that reaches one record exits, and starts again after `down_for`.
    CrashLoop {
        is_clean: bool,
        down_for: Seconds,
    },
    /// The consumers stop. After `after`, their commits are moved forward by a share of their lag.
    Reset {
        after: Seconds,
        percent: i64,
    },
    /// The consumers stop. After `after`, their commits or the whole group are deleted.
    Deletion {
        after: Seconds,
        whole_group: bool,
    },
    /// The consumers read one record in this many seconds.
    Slow(Seconds),
    /// One member leaves and returns all the time.
    RebalanceStorm,
    /// A consumer hangs, and no assignment can be decoded.
    UndecodableAssignment,
    LeaderlessPartition,
    TopicDeleted,
}

#[derive(Clone, Copy, Debug)]
pub struct Watch {
    pub starts_at: Seconds,
    pub refresh: Seconds,
    pub stall_after: Seconds,
    /// Whether Tidemark may read `__consumer_offsets`.
    pub follows: bool,
    /// Tidemark is down from the first time to the second.
    pub downtime: Option<(Seconds, Seconds)>,
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

impl Story {
    pub fn draw(rng: &mut Rng) -> Self {
        let stall_after = pick(rng, &[120, 120, 300]);
        let habit = draw_habit(rng);
        let incident = draw_incident(rng, habit);
        let incident_at = rng.i64(250..400);
        let repaired_at = incident_at + draw_duration(rng, incident, stall_after);
        let ends_at = repaired_at + stall_after + 200;
        let starts_at =
            if rng.u8(..4) == 0 { rng.i64(incident_at - 30..repaired_at + 30) } else { rng.i64(1..incident_at) };
        let down_at = rng.i64(starts_at + 1..ends_at - 150);
        let downtime = (rng.u8(..8) == 0).then(|| (down_at, down_at + rng.i64(5..100)));
        let refresh = pick(rng, &[2, 5, 10, 10, 30]);
        let watch = Watch { starts_at, refresh, stall_after, follows: rng.u8(..4) > 0, downtime };
        let traffic = draw_traffic(rng, incident);
        let partitions = rng.usize(1..=3);
        let has_members = !matches!(habit, Habit::Checkpoints(_));
        let cleanup = draw_cleanup(rng, incident, traffic);
        // Nobody compacts a retry topic.
        let has_delay = incident == Incident::None && cleanup != Cleanup::Compaction && rng.u8(..3) == 0;
        let timestamps = [Timestamps::Right, Timestamps::InSeconds, Timestamps::OffBy(rng.i64(-300_000..300_000))];
        Self {
            partitions,
            traffic,
            is_transactional: rng.u8(..3) == 0,
            timestamps: pick(rng, &timestamps),
            cleanup,
            members: if has_members { rng.usize(1..=partitions) } else { 1 },
            is_static: has_members && rng.u8(..4) == 0,
            habit,
            resets_to_latest: rng.bool(),
            delay: if has_delay { rng.i64(30..200) } else { 0 },
            incident,
            incident_at,
            repaired_at,
            ends_at,
            watch,
        }
    }

    /// Whether every record is read and committed in good time.
    pub fn is_healthy(&self) -> bool {
        matches!(self.incident, Incident::None | Incident::RollingRestart | Incident::LeaderlessPartition)
    }

    pub fn has_members(&self) -> bool {
        !matches!(self.habit, Habit::Checkpoints(_))
    }
}

impl Habit {
    /// The longest that a record which was read waits for its commit.
    pub fn interval(self) -> Seconds {
        match self {
            Habit::EachRecord | Habit::Batches(_) => 1,
            Habit::Timer { every, .. } | Habit::Checkpoints(every) => every,
            Habit::Transactions(every) => 2 * every,
        }
    }
}

fn draw_habit(rng: &mut Rng) -> Habit {
    match rng.u8(..6) {
        0 => Habit::EachRecord,
        1 => Habit::Batches(rng.usize(2..100)),
        2 | 3 => Habit::Timer { every: pick(rng, &[1, 5, 30, 60]), repeats: rng.bool() },
        4 => Habit::Checkpoints(pick(rng, &[10, 60])),
        _ => Habit::Transactions(pick(rng, &[1, 10])),
    }
}

fn draw_incident(rng: &mut Rng, habit: Habit) -> Incident {
    let has_members = !matches!(habit, Habit::Checkpoints(_));
    match rng.u8(..20) {
        0 | 1 => Incident::RollingRestart,
        2 | 3 => Incident::Hang { is_replaced: rng.bool() },
        4 | 5 => Incident::Death { is_clean: rng.bool() },
        6 | 7 => Incident::CrashLoop { is_clean: rng.bool(), down_for: rng.i64(1..40) },
        8 | 9 if has_members => {
            Incident::Reset { after: pick(rng, &[1, 6, 40, 150]), percent: pick(rng, &[100, 100, 50]) }
        }
        10 | 11 => Incident::Deletion { after: pick(rng, &[1, 6, 40, 150]), whole_group: rng.bool() },
        12 => Incident::Slow(rng.i64(1..4)),
        13 if has_members => Incident::RebalanceStorm,
        14 if has_members => Incident::UndecodableAssignment,
        15 => pick(rng, &[Incident::LeaderlessPartition, Incident::TopicDeleted]),
        _ => Incident::None,
    }
}

fn draw_duration(rng: &mut Rng, incident: Incident, stall_after: Seconds) -> Seconds {
    match incident {
        Incident::Reset { after, .. } | Incident::Deletion { after, .. } => after + pick(rng, &[1, 3, 20, 100]),
        Incident::Slow(_) => 700,
        _ => rng.i64(30..2 * stall_after + 100),
    }
}

fn draw_traffic(rng: &mut Rng, incident: Incident) -> Traffic {
    match rng.u8(..4) {
        _ if matches!(incident, Incident::Slow(_)) => Traffic::Steady { per_second: rng.usize(3..6) },
        0 => Traffic::Sparse { one_in: rng.u32(10..200) },
        1 => Traffic::Bursts { every: rng.i64(20..200), records: rng.usize(1..300) },
        _ => Traffic::Steady { per_second: rng.usize(1..6) },
    }
}

fn draw_cleanup(rng: &mut Rng, incident: Incident, traffic: Traffic) -> Cleanup {
    match rng.u8(..6) {
        0 | 1 => Cleanup::Retention { age: rng.i64(280..350), check_every: pick(rng, &[60, 100, 300]) },
        2 => Cleanup::Compaction,
        3 => Cleanup::OwnPurge { every: pick(rng, &[10, 30]) },
        4 if incident == Incident::None && matches!(traffic, Traffic::Steady { .. }) => {
            Cleanup::PurgeToPosition { every: rng.i64(20..200) }
        }
        _ => Cleanup::None,
    }
}

//! How replicas share their duties. Each works this out alone, from the same roll, and so they agree.

use tidemark_types::{Millis, SECOND};

/// The id of a cluster that is to be polled, or `ALERTS`.
pub type Duty = i64;
pub type ReplicaId = i64;

/// One replica judges every cluster's alerts, so that a digest can span them.
pub const ALERTS: Duty = 0;

#[derive(Clone, Copy, Debug)]
pub struct Replica {
    pub id: ReplicaId,
    /// The same for those that have the same duties in their settings; only they can stand in for each other.
    pub crew: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lease {
    pub duty: Duty,
    pub holder: ReplicaId,
    pub epoch: i64,
}

/// Each in order of id.
#[derive(Debug)]
pub struct Roll {
    pub replicas: Vec<Replica>,
    pub leases: Vec<Lease>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Share {
    pub kept: Vec<Lease>,
    pub to_take: Vec<Lease>,
    pub to_give_up: Option<Lease>,
}

/// Short enough that a cluster has moved within three polls, and long enough that a busy machine keeps it.
pub fn lease_for(refresh: Millis) -> Millis {
    (refresh + refresh / 2).clamp(2 * SECOND, 15 * SECOND)
}

pub fn crew_of(duties: &[Duty]) -> i64 {
    let mut duties = duties.to_vec();
    duties.sort_unstable();
    crc32fast::hash(&Vec::from_iter(duties.iter().flat_map(|duty| duty.to_le_bytes()))).into()
}

/// A free duty goes to whoever has least, and whoever has two more than that gives up a cluster. The alerts never
/// move by choice, since a page that is under way might be sent twice.
pub fn share(roll: &Roll, me: Replica, duties: &[Duty]) -> Share {
    let leases = || roll.leases.iter().copied().filter(|lease| duties.contains(&lease.duty));
    let crew = roll.replicas.iter().filter(|replica| replica.crew == me.crew);
    let mut loads = Vec::from_iter(crew.map(|one| (leases().filter(|lease| lease.holder == one.id).count(), one.id)));
    let mut share = Share { kept: leases().filter(|lease| lease.holder == me.id).collect(), ..Share::default() };
    for lease in leases().filter(|lease| roll.replicas.iter().all(|replica| replica.id != lease.holder)) {
        if let Some((load, least_busy)) = loads.iter_mut().min() {
            *load += 1;
            share.to_take.extend((*least_busy == me.id).then_some(lease));
        }
    }
    let has_too_much = loads.iter().any(|(load, _)| load + 1 < share.kept.len());
    share.to_give_up = share.kept.pop_if(|last| has_too_much && last.duty != ALERTS);
    share
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The holders of the alerts and of each cluster, once nobody wants to change anything.
    fn settled(replicas: &[(ReplicaId, i64)], holders: &[ReplicaId]) -> Vec<ReplicaId> {
        let replicas = Vec::from_iter(replicas.iter().map(|&(id, crew)| Replica { id, crew }));
        let leases = Vec::from_iter((0..).zip(holders).map(|(duty, &holder)| Lease { duty, holder, epoch: 0 }));
        let (duties, mut roll) = (Vec::from_iter(0..leases.len() as Duty), Roll { replicas, leases });
        for turn in 0..60 {
            let me = roll.replicas[turn % roll.replicas.len()];
            let share = share(&roll, me, if me.crew == 0 { &duties } else { &[] });
            assert!(turn < 50 || (share.to_take.is_empty() && share.to_give_up.is_none()), "it never settles");
            share.to_take.iter().for_each(|lease| roll.leases[lease.duty as usize].holder = me.id);
            share.to_give_up.iter().for_each(|lease| roll.leases[lease.duty as usize].holder = 0);
        }
        roll.leases.iter().map(|lease| lease.holder).collect()
    }

    #[test]
    fn newcomers_get_their_share_and_the_alerts_stay() {
        assert_eq!(settled(&[(1, 0), (2, 0), (3, 0)], &[3; 6]), [3, 3, 2, 1, 2, 1]);
    }

    #[test]
    fn only_the_duties_of_one_who_is_gone_move() {
        assert_eq!(settled(&[(1, 0), (2, 0)], &[3, 3, 2, 1, 2, 1]), [1, 2, 2, 1, 2, 1]);
    }

    #[test]
    fn nothing_is_left_for_a_replica_with_other_settings() {
        assert_eq!(settled(&[(1, 7), (2, 0)], &[0; 3]), [2; 3]);
    }
}

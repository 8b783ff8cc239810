//! Divides the leases between replicas. Each replica computes this alone from the same lease table, so all agree.

use tidemark_types::{Millis, SECOND};

/// Identifies a lease: the id of a cluster to poll, or [`ALERTS_LEASE`].
pub type LeaseId = i64;
pub type ReplicaId = i64;

/// The lease for alerting. One replica evaluates the alerts of every cluster, so that a digest can cover several.
pub const ALERTS_LEASE: LeaseId = 0;

/// The holder of a lease that was released for balance.
pub const NOBODY: ReplicaId = 0;
/// The holder of a cluster's lease that was released because its holder could not read the cluster. Only a replica that
/// has just read the cluster takes such a lease, so it stays free while no replica can.
pub const NOBODY_COULD_READ: ReplicaId = -1;

#[derive(Clone, Copy, Debug)]
pub struct Replica {
    pub id: ReplicaId,
    /// Equal for replicas whose settings ask for the same leases. Only such replicas can replace each other.
    pub lease_set_hash: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lease {
    pub id: LeaseId,
    pub holder: ReplicaId,
    pub epoch: i64,
}

/// The live replicas and all leases, each sorted by id.
#[derive(Clone, Debug, Default)]
pub struct LeaseTable {
    pub replicas: Vec<Replica>,
    pub leases: Vec<Lease>,
}

/// What one replica should do with the leases.
#[derive(Debug, Default, PartialEq)]
pub struct LeasePlan {
    pub to_keep: Vec<Lease>,
    pub to_take: Vec<Lease>,
    pub to_release: Option<Lease>,
}

/// How long a lease lasts. It is short enough that another replica takes over a cluster within three polls, and long
/// enough that a busy machine renews it in time.
pub fn lease_duration(refresh: Millis) -> Millis {
    (refresh + refresh / 2).clamp(2 * SECOND, 15 * SECOND)
}

/// A request must end within a third of the lease, and may need twenty round trips if it has to connect first.
pub fn allow_for_round_trip(lease_duration: Millis, round_trip: Millis) -> Millis {
    lease_duration.max((60 * round_trip).min(120 * SECOND))
}

pub fn hash_lease_set(lease_ids: &[LeaseId]) -> i64 {
    let mut lease_ids = lease_ids.to_vec();
    lease_ids.sort_unstable();
    crc32fast::hash(&Vec::from_iter(lease_ids.iter().flat_map(|id| id.to_le_bytes()))).into()
}

/// A free lease goes to the replica with the fewest leases. A replica with two more than that releases one cluster.
/// The alerts lease is never released for balance, because a notification in flight could be sent twice.
pub fn plan_leases(table: &LeaseTable, this_replica: Replica, lease_ids: &[LeaseId]) -> LeasePlan {
    let leases = || table.leases.iter().copied().filter(|lease| lease_ids.contains(&lease.id));
    let peers = table.replicas.iter().filter(|replica| replica.lease_set_hash == this_replica.lease_set_hash);
    let mut loads =
        Vec::from_iter(peers.map(|peer| (leases().filter(|lease| lease.holder == peer.id).count(), peer.id)));
    let mut plan = LeasePlan {
        to_keep: leases().filter(|lease| lease.holder == this_replica.id).collect(),
        ..LeasePlan::default()
    };
    let is_free = |lease: &Lease| table.replicas.iter().all(|replica| replica.id != lease.holder);
    for lease in leases().filter(|lease| is_free(lease) && lease.holder != NOBODY_COULD_READ) {
        if let Some((load, least_busy)) = loads.iter_mut().min() {
            *load += 1;
            plan.to_take.extend((*least_busy == this_replica.id).then_some(lease));
        }
    }
    let is_overloaded = loads.iter().any(|(load, _)| load + 1 < plan.to_keep.len());
    // The replica with the fewest leases may be the one that has just given one up, because it cannot reach Kafka.
    let is_any_unreadable = leases().any(|lease| lease.holder == NOBODY_COULD_READ);
    plan.to_release = plan.to_keep.pop_if(|last| is_overloaded && !is_any_unreadable && last.id != ALERTS_LEASE);
    plan
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The holder of each lease, alerts first, once no replica wants to take or release one.
    fn settled_holders(replicas: &[(ReplicaId, i64)], holders: &[ReplicaId]) -> Vec<ReplicaId> {
        let replicas = Vec::from_iter(replicas.iter().map(|&(id, lease_set_hash)| Replica { id, lease_set_hash }));
        let leases =
            Vec::from_iter((0..).zip(holders).map(|(lease_id, &holder)| Lease { id: lease_id, holder, epoch: 0 }));
        let lease_ids = Vec::from_iter(0..leases.len() as LeaseId);
        let mut table = LeaseTable { replicas, leases };
        for turn in 0..60 {
            let this_replica = table.replicas[turn % table.replicas.len()];
            let plan =
                plan_leases(&table, this_replica, if this_replica.lease_set_hash == 0 { &lease_ids } else { &[] });
            assert!(turn < 50 || (plan.to_take.is_empty() && plan.to_release.is_none()), "the leases keep moving");
            plan.to_take.iter().for_each(|lease| table.leases[lease.id as usize].holder = this_replica.id);
            plan.to_release.iter().for_each(|lease| table.leases[lease.id as usize].holder = 0);
        }
        table.leases.iter().map(|lease| lease.holder).collect()
    }

    #[test]
    fn new_replicas_get_clusters_and_the_alerts_lease_does_not_move() {
        assert_eq!(settled_holders(&[(1, 0), (2, 0), (3, 0)], &[3; 6]), [3, 3, 2, 1, 2, 1]);
    }

    #[test]
    fn only_the_leases_of_a_dead_replica_move() {
        assert_eq!(settled_holders(&[(1, 0), (2, 0)], &[3, 3, 2, 1, 2, 1]), [1, 2, 2, 1, 2, 1]);
    }

    #[test]
    fn a_replica_with_other_settings_gets_no_lease() {
        assert_eq!(settled_holders(&[(1, 7), (2, 0)], &[0; 3]), [2; 3]);
    }
}

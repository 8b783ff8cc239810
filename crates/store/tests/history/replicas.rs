//! Leases, fencing, and reading the polls that another replica writes.

use tidemark_core::leases::{ALERTS_LEASE, Lease, Replica};
use tidemark_store::{Batch, ChartScope, Error, NextPoll, RecordKind, Store};
use tidemark_testkit::DatabaseKind;
use tidemark_types::{DAY, HOUR, MINUTE};

use crate::fake_cluster::GROUPS;
use crate::recorder::{Recorder, restore};

async fn only_one_replica_acquires_a_lease_and_the_old_holder_is_fenced(server: Option<DatabaseKind>) {
    let mut recorder = Recorder::new(server, 1, MINUTE, DAY).await;
    recorder.record(42).await;
    recorder.append();
    recorder.writer.history.save().await.unwrap();
    let store = Store::open_to_write(&recorder.location()).await.unwrap();
    let earlier = store.force_acquire_lease(ALERTS_LEASE).await.unwrap();
    for lease in store.read_lease_table().await.unwrap().leases {
        for holder in [7, 8] {
            store.acquire_lease(Lease { holder, ..lease }).await.unwrap();
        }
    }
    let holders = store.read_lease_table().await.unwrap().leases.into_iter().map(|lease| lease.holder);
    assert_eq!(Vec::from_iter(holders), [7, 7]);
    recorder.append();
    let history = &recorder.writer.history;
    let mut batch = Batch::default();
    batch.put(RecordKind::OpenNotifications, "notification", ("", 0), &0);
    for written in
        [history.save().await, history.maintain(recorder.now).await, store.write_fenced(earlier, &batch).await]
    {
        assert!(matches!(written, Err(Error::Fenced)), "{written:?}");
    }
    let counts =
        "SELECT COUNT(*) FROM frames UNION ALL SELECT COUNT(*) FROM segments UNION ALL SELECT COUNT(*) FROM records";
    assert_eq!(recorder.database.query_integers(counts), [43, 0, 0]);
}

async fn a_removed_replica_cannot_renew(server: Option<DatabaseKind>) {
    let recorder = Recorder::new(server, 1, MINUTE, DAY).await;
    let store = &recorder.writer.store;
    for (id, ttl) in [(1, HOUR), (2, -MINUTE), (3, -MINUTE)] {
        store.register_replica(Replica { id, lease_set_hash: 0 }, "host", ttl).await.unwrap();
    }
    assert!(store.renew_replica(3, HOUR).await.unwrap(), "an expired replica can renew until it is removed");
    store.remove_expired_replicas().await.unwrap();
    assert!(!store.renew_replica(2, HOUR).await.unwrap());
    assert_eq!(
        Vec::from_iter(store.read_lease_table().await.unwrap().replicas.iter().map(|replica| replica.id)),
        [1, 3]
    );
}

async fn a_mirror_gets_every_poll_and_knows_when_it_has_missed_some(server: Option<DatabaseKind>) {
    let mut recorder = Recorder::new(server, 3, MINUTE, DAY).await;
    let mirror = Store::open_to_write(&recorder.location()).await.unwrap().cluster_history("default").await.unwrap();
    for _ in 0..50 {
        recorder.record(1).await;
        let NextPoll::Poll(observation) = mirror.read_next_poll().await.unwrap() else { panic!("a poll is missing") };
        assert_eq!(observation, recorder.shown.last().unwrap().observation);
        assert!(matches!(mirror.read_next_poll().await.unwrap(), NextPoll::Nothing));
        mirror.drop_sealed_heads().await.unwrap();
    }
    let scope = ChartScope::Group(GROUPS[0].into());
    assert_eq!(
        mirror.read_chart(&scope, 0, recorder.now, 1_000, recorder.now).await.unwrap().unwrap().points,
        recorder.expected(&scope)
    );
    recorder.record(60).await;
    assert!(matches!(mirror.read_next_poll().await.unwrap(), NextPoll::Gap));
    assert!(restore(&mirror).await.0 == recorder.writer.judge);
}

on_every_database!(
    only_one_replica_acquires_a_lease_and_the_old_holder_is_fenced,
    a_removed_replica_cannot_renew,
    a_mirror_gets_every_poll_and_knows_when_it_has_missed_some,
);

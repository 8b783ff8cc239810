//! Leases, fencing, and reading the polls that another replica writes.

use tidemark_core::sharing::{ALERTS, Replica};
use tidemark_store::{Batch, Error, Next, Scope, Shelf, Store};
use tidemark_testkit::Make;
use tidemark_types::{DAY, HOUR, MINUTE};

use crate::fake_cluster::GROUPS;
use crate::recorder::{Recorder, restore};

async fn only_one_replica_acquires_a_lease_and_the_old_holder_is_fenced(server: Option<Make>) {
    let mut recorder = Recorder::new(server, 1, MINUTE, DAY).await;
    recorder.record(42).await;
    recorder.append();
    recorder.writer.archive.save().await.unwrap();
    let store = Store::open_beside(&recorder.location()).await.unwrap();
    let earlier = store.seize(ALERTS).await.unwrap();
    for lease in store.roll().await.unwrap().leases {
        assert!(store.take(lease, 7).await.unwrap().is_some() && store.take(lease, 8).await.unwrap().is_none());
    }
    recorder.append();
    let archive = &recorder.writer.archive;
    let mut batch = Batch::default();
    batch.put(Shelf::Pages, "notification", ("", 0), &0);
    for written in
        [archive.save().await, archive.maintain(recorder.now).await, store.write_under(earlier, &batch).await]
    {
        assert!(matches!(written, Err(Error::Fenced)), "{written:?}");
    }
    let counts =
        "SELECT COUNT(*) FROM frames UNION ALL SELECT COUNT(*) FROM segments UNION ALL SELECT COUNT(*) FROM records";
    assert_eq!(recorder.database.numbers(counts), [43, 0, 0]);
}

async fn a_removed_replica_cannot_renew(server: Option<Make>) {
    let recorder = Recorder::new(server, 1, MINUTE, DAY).await;
    let store = &recorder.writer.store;
    for (id, ttl) in [(1, HOUR), (2, -MINUTE), (3, -MINUTE)] {
        store.enlist(Replica { id, crew: 0 }, "host", ttl).await.unwrap();
    }
    assert!(store.renew(3, HOUR).await.unwrap(), "an expired replica can renew until it is removed");
    store.strike_off_expired().await.unwrap();
    assert!(!store.renew(2, HOUR).await.unwrap());
    assert_eq!(Vec::from_iter(store.roll().await.unwrap().replicas.iter().map(|replica| replica.id)), [1, 3]);
}

async fn a_mirror_gets_every_poll_and_knows_when_it_has_missed_some(server: Option<Make>) {
    let mut recorder = Recorder::new(server, 3, MINUTE, DAY).await;
    let mirror = Store::open_beside(&recorder.location()).await.unwrap().archive("default").await.unwrap();
    for _ in 0..50 {
        recorder.record(1).await;
        let Next::Poll(observation) = mirror.next_stored().await.unwrap() else { panic!("a poll is missing") };
        assert_eq!(observation, recorder.shown.last().unwrap().observation);
        assert!(matches!(mirror.next_stored().await.unwrap(), Next::Nothing));
        mirror.drop_sealed_heads().await.unwrap();
    }
    let scope = Scope::Group(GROUPS[0].into());
    assert_eq!(
        mirror.history(&scope, 0, recorder.now, 1_000, recorder.now).await.unwrap().unwrap().points,
        recorder.expected(&scope)
    );
    recorder.record(60).await;
    assert!(matches!(mirror.next_stored().await.unwrap(), Next::Gap));
    assert!(restore(&mirror).await.0 == recorder.writer.judge);
}

on_every_database!(
    only_one_replica_acquires_a_lease_and_the_old_holder_is_fenced,
    a_removed_replica_cannot_renew,
    a_mirror_gets_every_poll_and_knows_when_it_has_missed_some,
);

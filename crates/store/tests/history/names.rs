use std::sync::Arc;

use tidemark_core::{Cursor, GroupReading, Judge, Log, Observation, Roster, Rules, Topic, TopicPartition};
use tidemark_store::{Batch, Scope, Shelf};
use tidemark_testkit::Make;
use tidemark_types::{DAY, Event, EventKind, GroupType, HOUR, MINUTE, Name};

use crate::recorder::{BEGAN, Recorder};

/// Alike to a collation, or to an index that keeps only a prefix.
fn look_alikes() -> Vec<Name> {
    let long = |last: char| {
        String::from_iter((0..10_000).map(|at| char::from_u32(0x4e00 + at * 7_919 % 20_000).unwrap()).chain([last]))
    };
    ["orders", "Orders", "orders ", "ordérs", "orders\0", "?'; --", "🌊", &long('a'), &long('b')].map(Name::from).into()
}

async fn names_stay_apart_and_whole(server: Option<Make>) {
    let (recorder, names) = (Recorder::new(server, 1, MINUTE, DAY).await, look_alikes());
    let (archive, mut judge) = (&recorder.writer.archive, Judge::default());
    let log =
        TopicPartition { placement: Default::default(), log: Ok(Log { start: Some(0), stable: Some(100), end: 100 }) };
    let reading = |lag: i64, topic: &Name| GroupReading {
        roster: Roster::unseen(GroupType::Classic),
        topics: Arc::new([(topic.clone(), vec![Cursor { committed: Some(100 - lag), ..Cursor::default() }])].into()),
    };
    for at in [BEGAN, BEGAN + HOUR] {
        let observation = Observation {
            at,
            topics: names
                .iter()
                .map(|name| (name.clone(), Topic { id: None, partitions: vec![log.clone()] }))
                .collect(),
            groups: (0..).zip(&names).map(|(lag, name)| (name.clone(), reading(lag, name))).collect(),
            ..Observation::default()
        };
        let event = |name: &Name| Event {
            at,
            kind: EventKind::Mark,
            group: Some(name.clone()),
            topic: None,
            status: None,
            message: String::new(),
        };
        archive
            .append(&judge.step(observation, &Rules::default(), None), names.iter().map(event).collect(), None)
            .unwrap();
        archive.save().await.unwrap();
        archive.maintain(at).await.unwrap();
    }
    let listed = archive.summaries_at(BEGAN, BEGAN).await.unwrap().remove(0).groups;
    for (lag, name) in (0..).zip(&names) {
        let history =
            archive.history(&Scope::Topic(name.clone(), name.clone()), 0, BEGAN, 10, BEGAN).await.unwrap().unwrap();
        assert_eq!(history.points[0].lag, Some(lag));
        assert!(listed.iter().any(|group| group.summary.name == *name && group.summary.totals.lag == Some(lag)));
        assert_eq!(archive.group_at(name, BEGAN, BEGAN).await.unwrap().unwrap().groups[0].partitions[0].topic, *name);
        let events = archive.events(Some((name, &[])), 0..=BEGAN, 10, BEGAN).await.unwrap();
        assert!(events.len() == 1 && events[0].group.as_ref() == Some(name));
    }
}

async fn records_are_found_by_name_and_subject_and_listed_across_pages(server: Option<Make>) {
    let (recorder, names, mut batch) = (Recorder::new(server, 1, MINUTE, DAY).await, look_alikes(), Batch::default());
    let store = &recorder.writer.store;
    (0..).zip(&names).for_each(|(number, name)| batch.put(Shelf::Accounts, name, (name, 5), &number));
    (0..600).for_each(|number| batch.put(Shelf::Audit, &format!("{number:03}"), ("", number / 200), &number));
    store.write(&batch).await.unwrap();
    for (number, name) in (0..).zip(&names) {
        assert_eq!(store.find(Shelf::Accounts, name).await.unwrap(), Some(number));
        assert_eq!(store.newest::<i32>(Shelf::Accounts, Some(name), 5, 10, |_| true).await.unwrap(), [number]);
    }
    assert_eq!(store.all::<i64>(Shelf::Audit).await.unwrap(), Vec::from_iter(0..600));
    assert!(store.remove(Shelf::Audit, "007").await.unwrap() && !store.remove(Shelf::Audit, "007").await.unwrap());
}

on_every_database!(names_stay_apart_and_whole, records_are_found_by_name_and_subject_and_listed_across_pages,);

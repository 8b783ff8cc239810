//! Lets a test in another language stage things: each line of input is an order, and gets one line back when done.

use std::collections::HashMap;

use anyhow::Result;
use serde::Deserialize;

use crate::broker::{Cluster, ClusterOptions};
use crate::stage::{Kafka, Member, Reading};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", tag = "do")]
enum Order {
    CreateTopic {
        topic: String,
        partitions: i32,
    },
    /// To each of the partitions.
    Produce {
        topic: String,
        partitions: Vec<i32>,
        count: usize,
    },
    /// To partition 0, stamped with a time.
    Backdate {
        topic: String,
        count: usize,
        at: i64,
    },
    /// The same offsets for each of the groups.
    Commit {
        groups: Vec<String>,
        topic: String,
        offsets: Vec<(i32, i64)>,
    },
    /// A member that reads all it can, but for one partition, or from one record on.
    Join {
        group: String,
        client: String,
        topic: String,
        stuck_on: Option<i32>,
        poison: Option<(i32, i64)>,
    },
    Leave {
        client: String,
    },
    DeleteGroup {
        group: String,
    },
    KillBroker,
    StartBroker,
}

struct Stage {
    members: HashMap<String, Member>,
    kafka: Kafka,
    cluster: Cluster,
}

/// The first line is the broker's address. It ends with its input.
pub fn serve() -> Result<()> {
    let cluster = Cluster::start(&ClusterOptions::default())?;
    println!("{}", cluster.address());
    let mut stage = Stage { members: HashMap::new(), kafka: cluster.kafka(), cluster };
    for line in std::io::stdin().lines() {
        stage.obey(serde_json::from_str(&line?)?)?;
        println!("done");
    }
    Ok(())
}

impl Stage {
    fn obey(&mut self, order: Order) -> Result<()> {
        let kafka = &self.kafka;
        match order {
            Order::CreateTopic { topic, partitions } => kafka.create_topic(&topic, partitions, &[]),
            Order::Produce { topic, partitions, count } => {
                partitions.iter().for_each(|partition| kafka.produce_in_background(&topic, *partition, count));
                kafka.produce(&topic, 0, 0);
            }
            Order::Backdate { topic, count, at } => {
                kafka.writer(&[]).send(&topic, 0, count, Some(at), |number| number.to_string())
            }
            Order::Commit { groups, topic, offsets } => kafka.commit_all(&groups, &topic, &offsets),
            Order::Join { group, client, topic, stuck_on, poison } => {
                let reading: Reading =
                    Box::new(move |_| (100_000.0, poison.or(stuck_on.map(|partition| (partition, -1)))));
                self.members.insert(client.clone(), kafka.member_with(&group, &client, &[&topic], &[], Some(reading)));
            }
            Order::Leave { client } => drop(self.members.remove(&client)),
            Order::DeleteGroup { group } => kafka.delete_group(&group),
            Order::KillBroker => self.cluster.kill_broker(1),
            Order::StartBroker => self.cluster.start_broker(1)?,
        }
        Ok(())
    }
}

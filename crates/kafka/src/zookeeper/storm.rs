//! The offsets of Storm's Kafka spouts: a node for each spout, and below it one for each partition.

use serde::Deserialize;
use tidemark_core::Filter;
use tidemark_types::{DAY, GroupType, Millis, Name};

use super::session::{Tree, Trouble, contained, each};
use super::{Content, KeptGroup, Place};

/// A spout's nodes outlast its topology, which is therefore taken for their owner only so long after a write.
const OWNED_FOR: Millis = DAY;

#[derive(Deserialize)]
struct State {
    topic: Option<Name>,
    offset: Option<i64>,
    topology: Option<Topology>,
}

#[derive(Deserialize)]
struct Topology {
    name: Option<String>,
}

pub async fn read_all(tree: Tree<'_>, base: &str, filter: &Filter, now: Millis) -> Result<Vec<KeptGroup>, Trouble> {
    let names = tree.children(base).await?.into_iter().filter(|name| filter.allows(name));
    let spout = async |name: String| {
        let content = contained(read(tree, &format!("{base}/{name}"), now).await)?;
        let is_spout = !content.as_ref().is_ok_and(|content| content.places.is_empty());
        Ok(is_spout.then_some(KeptGroup { name, kind: GroupType::Storm, content }))
    };
    Ok(each(names, spout).await?.into_iter().flatten().collect())
}

/// A spout of several topics puts the topic in front.
fn partition_of(node: &str) -> Option<i32> {
    node.rsplit_once("partition_")?.1.parse().ok()
}

async fn read(tree: Tree<'_>, spout: &str, now: Millis) -> Result<Content, Trouble> {
    let nodes = tree.nodes(spout, |name| partition_of(name).is_some()).await?;
    let is_running = nodes.iter().any(|(_, node)| now - node.times[1] < OWNED_FOR);
    let place = |(name, node): &(String, super::session::Node)| {
        let state: State = serde_json::from_str(&node.text).ok()?;
        let owner = state.topology.and_then(|topology| topology.name).filter(|_| is_running);
        let committed = state.offset.filter(|offset| *offset >= 0);
        Some(((state.topic?, partition_of(name)?), Place { committed, owner, times: Some(node.times) }))
    };
    let places = nodes.iter().map(|node| {
        place(node).ok_or_else(|| Trouble::Node(format!("{spout}/{} is not a spout's state with a topic", node.0)))
    });
    Ok(Content { registered: Vec::new(), places: places.collect::<Result<_, _>>()? })
}

//! Reads the offsets of Storm's Kafka spouts. Each spout has a node, with one child for each partition.

use serde::Deserialize;
use tidemark_core::Filter;
use tidemark_types::{DAY, GroupType, Millis, Name};

use super::error::{NodeError, ReadError, confine_to_group};
use super::group::{GroupNodes, PartitionNodes, ZooKeeperGroup};
use super::session::{Node, Tree, read_concurrently};

/// A spout's nodes remain after its topology stops. So the topology counts as their owner only this long after a write.
const OWNER_TTL: Millis = DAY;

#[derive(Deserialize)]
struct PartitionState {
    topic: Option<Name>,
    offset: Option<i64>,
    topology: Option<Topology>,
}

#[derive(Deserialize)]
struct Topology {
    name: Option<String>,
}

pub async fn read_spouts(
    tree: Tree<'_>,
    base: &str,
    filter: &Filter,
    now: Millis,
) -> Result<Vec<ZooKeeperGroup>, ReadError> {
    let names = tree.list_children(base).await?.into_iter().filter(|name| filter.allows(name));
    let read_named = async |name: String| {
        let content = confine_to_group(read_spout(tree, &format!("{base}/{name}"), now).await)?;
        let is_spout = !content.as_ref().is_ok_and(|content| content.partitions.is_empty());
        Ok(is_spout.then_some(ZooKeeperGroup { name, kind: GroupType::Storm, content }))
    };
    Ok(read_concurrently(names, read_named).await?.into_iter().flatten().collect())
}

async fn read_spout(tree: Tree<'_>, path: &str, now: Millis) -> Result<GroupNodes, ReadError> {
    let nodes = tree.read_children(path, |name| parse_partition_number(name).is_some()).await?;
    let is_running = nodes.iter().any(|(_, node)| now - node.modified_at < OWNER_TTL);
    let mut content = GroupNodes::default();
    for (name, node) in &nodes {
        let (key, partition) = parse_partition(name, node, is_running)
            .ok_or_else(|| NodeError::NotSpoutState { path: format!("{path}/{name}") })?;
        content.partitions.insert(key, partition);
    }
    Ok(content)
}

/// The name is `partition_N`. A spout that reads several topics puts the topic before that.
fn parse_partition_number(node_name: &str) -> Option<i32> {
    node_name.rsplit_once("partition_")?.1.parse().ok()
}

fn parse_partition(name: &str, node: &Node, is_running: bool) -> Option<((Name, i32), PartitionNodes)> {
    let state: PartitionState = serde_json::from_str(&node.text).ok()?;
    let partition = PartitionNodes {
        committed: state.offset.filter(|offset| *offset >= 0),
        owner: state.topology.and_then(|topology| topology.name).filter(|_| is_running),
        times: Some([node.created_at, node.modified_at]),
    };
    Some(((state.topic?, parse_partition_number(name)?), partition))
}

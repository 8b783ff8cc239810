//! Reads the groups of Kafka's old consumer, under `/consumers`.

use tidemark_core::Filter;
use tidemark_types::{GroupType, Name};

use super::error::{NodeError, ReadError, confine_to_group};
use super::group::{GroupNodes, ZooKeeperGroup};
use super::session::{Tree, read_concurrently};

pub async fn read_groups(tree: Tree<'_>, filter: &Filter) -> Result<Vec<ZooKeeperGroup>, ReadError> {
    let names = tree.list_children("/consumers").await?.into_iter().filter(|name| filter.allows(name));
    let read_named = async |name: String| {
        let content = confine_to_group(read_group(tree, &format!("/consumers/{name}")).await)?;
        Ok(ZooKeeperGroup { name, kind: GroupType::Zookeeper, content })
    };
    read_concurrently(names, read_named).await
}

/// Reads only the topics that have offsets here. A consumer that commits to Kafka also registers its partitions here.
async fn read_group(tree: Tree<'_>, path: &str) -> Result<GroupNodes, ReadError> {
    let mut content =
        GroupNodes { registered: tree.list_children(&format!("{path}/ids")).await?, ..GroupNodes::default() };
    for topic in tree.list_children(&format!("{path}/offsets")).await? {
        let offsets_path = format!("{path}/offsets/{topic}");
        let owners_path = format!("{path}/owners/{topic}");
        let (offsets, owners) = futures::try_join!(
            tree.read_children(&offsets_path, |_| true),
            tree.read_children(&owners_path, |_| true)
        )?;
        let topic = Name::from(topic);
        for (name, node) in offsets {
            let Ok(partition) = name.parse() else { continue };
            let offset = node.text.trim().parse::<i64>();
            let offset = offset.map_err(|_| NodeError::NotAnOffset { path: format!("{offsets_path}/{name}") })?;
            let entry = content.partitions.entry((topic.clone(), partition)).or_default();
            entry.committed = Some(offset).filter(|offset| *offset >= 0);
            entry.times = Some([node.created_at, node.modified_at]);
        }
        for (name, node) in owners {
            let Ok(partition) = name.parse() else { continue };
            content.partitions.entry((topic.clone(), partition)).or_default().owner = Some(node.text);
        }
    }
    Ok(content)
}

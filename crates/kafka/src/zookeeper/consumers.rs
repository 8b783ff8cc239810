//! The groups of Kafka's old consumer, under `/consumers`.

use tidemark_core::Filter;
use tidemark_types::{GroupType, Name};

use super::session::{Tree, Trouble, contained, each};
use super::{Content, KeptGroup};

pub async fn read_all(tree: Tree<'_>, filter: &Filter) -> Result<Vec<KeptGroup>, Trouble> {
    let names = tree.children("/consumers").await?.into_iter().filter(|name| filter.allows(name));
    let group = async |name: String| {
        let content = contained(read(tree, &format!("/consumers/{name}")).await)?;
        Ok(KeptGroup { name, kind: GroupType::Zookeeper, content })
    };
    each(names, group).await
}

/// Only topics with offsets count: a consumer that commits to Kafka still notes its partitions here.
async fn read(tree: Tree<'_>, group: &str) -> Result<Content, Trouble> {
    let mut content = Content { registered: tree.children(&format!("{group}/ids")).await?, ..Content::default() };
    for topic in tree.children(&format!("{group}/offsets")).await? {
        let (offsets, owners) = (format!("{group}/offsets/{topic}"), format!("{group}/owners/{topic}"));
        let nodes = futures::try_join!(tree.nodes(&offsets, |_| true), tree.nodes(&owners, |_| true))?;
        let topic = Name::from(topic);
        for (name, node) in nodes.0 {
            let Ok(partition) = name.parse() else { continue };
            let offset = node.text.trim().parse::<i64>();
            let offset = offset.map_err(|_| Trouble::Node(format!("{offsets}/{name} holds no offset")))?;
            let place = content.places.entry((topic.clone(), partition)).or_default();
            (place.committed, place.times) = (Some(offset).filter(|offset| *offset >= 0), Some(node.times));
        }
        for (partition, node) in nodes.1.into_iter().filter_map(|(name, node)| Some((name.parse().ok()?, node))) {
            content.places.entry((topic.clone(), partition)).or_default().owner = Some(node.text);
        }
    }
    Ok(content)
}

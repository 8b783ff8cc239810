//! What Kafka's own tools print, which is what Tidemark must agree with.

use std::collections::HashMap;

use crate::distribution::{Distribution, OLDEST};
use crate::stage::Kafka;

/// One line of a tool's table, by column. A cell that is `-` is left out.
pub type OracleRow = HashMap<String, String>;

impl Kafka {
    pub fn describe_groups(&self, groups: &[&str]) -> Vec<OracleRow> {
        let class = if self.version == OLDEST {
            "kafka.admin.ConsumerGroupCommand"
        } else {
            "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand"
        };
        let groups = groups.iter().flat_map(|group| ["--group", group]);
        // Before Kafka 4 it gives up after 5 s, which a busy machine can take, and still exits with 0.
        let printed =
            self.tool(class, &["--describe", "--timeout", "60000"].into_iter().chain(groups).collect::<Vec<_>>());
        let rows = table(&printed);
        assert!(!rows.is_empty(), "Kafka's tool printed no table: {printed}");
        rows
    }

    pub fn describe_share_group(&self, group: &str) -> Vec<OracleRow> {
        table(&self.tool("org.apache.kafka.tools.consumer.group.ShareGroupCommand", &["--describe", "--group", group]))
    }

    /// For every user. `verdict` is `allow` or `deny`.
    pub fn add_acl(&self, verdict: &str, operation: &str, [flag, resource]: [&str; 2]) {
        let principal = format!("--{verdict}-principal");
        self.tool(
            "org.apache.kafka.tools.AclCommand",
            &["--add", &principal, "User:*", "--operation", operation, flag, resource],
        );
    }

    /// Runs any of Kafka's tools against this cluster.
    pub fn tool(&self, class: &str, arguments: &[&str]) -> String {
        let arguments = [&["--bootstrap-server", &self.address], arguments].concat();
        Distribution::get(self.version).and_then(|jars| jars.run_tool(class, &arguments)).expect("the tool runs")
    }
}

fn table(printed: &str) -> Vec<OracleRow> {
    let (mut header, mut rows) = (Vec::new(), Vec::new());
    for cells in printed.lines().map(|line| line.split_whitespace().collect::<Vec<_>>()) {
        if cells.first() == Some(&"GROUP") {
            header = cells;
        } else if !header.is_empty() && cells.len() == header.len() {
            let known = header.iter().zip(cells).filter(|(_, cell)| *cell != "-");
            rows.push(known.map(|(column, cell)| (column.to_string(), cell.to_owned())).collect());
        }
    }
    rows
}

//! Runs Kafka's command-line tools. Tests compare Tidemark's figures with what these print.

use std::collections::HashMap;

use crate::clients::Kafka;
use crate::distribution::{Distribution, OLDEST};

/// One row of a tool's table, by column name. Cells that hold `-` are left out.
pub type ToolRow = HashMap<String, String>;

impl Kafka {
    pub fn describe_groups(&self, groups: &[&str]) -> Vec<ToolRow> {
        let class = if self.version == OLDEST {
            "kafka.admin.ConsumerGroupCommand"
        } else {
            "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand"
        };
        let groups = groups.iter().flat_map(|group| ["--group", group]);
        // Before Kafka 4 the tool gives up after 5 s and still exits with 0. A busy machine can take that long.
        let output =
            self.run_tool(class, &["--describe", "--timeout", "60000"].into_iter().chain(groups).collect::<Vec<_>>());
        let rows = parse_table(&output);
        assert!(!rows.is_empty(), "Kafka's tool printed no table: {output}");
        rows
    }

    pub fn describe_share_group(&self, group: &str) -> Vec<ToolRow> {
        parse_table(
            &self
                .run_tool("org.apache.kafka.tools.consumer.group.ShareGroupCommand", &["--describe", "--group", group]),
        )
    }

    /// Adds an ACL for every user. `permission` is `allow` or `deny`.
    pub fn add_acl(&self, permission: &str, operation: &str, [flag, resource]: [&str; 2]) {
        let principal = format!("--{permission}-principal");
        self.run_tool(
            "org.apache.kafka.tools.AclCommand",
            &["--add", &principal, "User:*", "--operation", operation, flag, resource],
        );
    }

    /// Runs any of Kafka's tools against this cluster.
    pub fn run_tool(&self, class: &str, arguments: &[&str]) -> String {
        let arguments = [&["--bootstrap-server", &self.address], arguments].concat();
        Distribution::get(self.version).and_then(|jars| jars.run_tool(class, &arguments)).expect("the tool runs")
    }
}

fn parse_table(output: &str) -> Vec<ToolRow> {
    let mut header = Vec::new();
    let mut rows = Vec::new();
    for cells in output.lines().map(|line| line.split_whitespace().collect::<Vec<_>>()) {
        if cells.first() == Some(&"GROUP") {
            header = cells;
        } else if !header.is_empty() && cells.len() == header.len() {
            let known = header.iter().zip(cells).filter(|(_, cell)| *cell != "-");
            rows.push(known.map(|(column, cell)| (column.to_string(), cell.to_owned())).collect());
        }
    }
    rows
}

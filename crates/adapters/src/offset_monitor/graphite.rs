//! The arguments and the output lines of KafkaOffsetMonitor's Graphite plugin.

use std::fmt::Write;
use std::str::FromStr;

use tidemark_types::{Group, Millis, SECOND};

use super::{Row, rows};

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub host: String,
    pub port: u16,
    pub prefix: String,
    pub period: Millis,
}

/// The value of `--pluginsArgs`. It holds settings, and so turns the plugin on, if any of the plugin's keys is given.
#[derive(Clone, Debug, PartialEq)]
pub struct PluginArguments(pub Option<Settings>);

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("`{key}` must be a number from 1 to 65535")]
pub struct InvalidPluginArgument {
    key: &'static str,
}

impl FromStr for PluginArguments {
    type Err = InvalidPluginArgument;

    fn from_str(text: &str) -> Result<Self, InvalidPluginArgument> {
        let pairs =
            || text.split(',').filter_map(|item| item.split_once('=')).map(|(key, value)| (key.trim(), value.trim()));
        let find_value = |wanted: &str| pairs().rfind(|(key, _)| *key == wanted).map(|(_, value)| value);
        let number = |key: &'static str, default: u16| {
            let parsed = find_value(key).map_or(Some(default), |value| value.parse().ok().filter(|number| *number > 0));
            parsed.ok_or(InvalidPluginArgument { key })
        };
        let settings = Settings {
            host: find_value("graphiteHost").unwrap_or("localhost").to_owned(),
            port: number("graphitePort", 2003)?,
            prefix: replace_whitespace(find_value("graphitePrefix").unwrap_or("stats.kafka.offset.monitor")),
            period: Millis::from(number("graphiteReportPeriod", 30)?) * SECOND,
        };
        let is_enabled = pairs().any(|(key, _)| key.starts_with("graphite") || key == "metricsCacheExpireSeconds");
        Ok(Self(is_enabled.then_some(settings)))
    }
}

/// Replaces each run of whitespace and control characters with `-`. Either could break a line of the protocol.
fn replace_whitespace(name: &str) -> String {
    let mut characters: Vec<_> =
        name.chars().map(|c| Some(c).filter(|c| !c.is_whitespace() && !c.is_control())).collect();
    characters.dedup_by(|left, right| left.is_none() && right.is_none());
    characters.into_iter().map(|c| c.unwrap_or('-')).collect()
}

fn path_node(name: &str) -> String {
    replace_whitespace(name).replace('.', "_")
}

/// The group's figures in Graphite's plaintext protocol. A stale group gives no lines.
pub fn lines(prefix: &str, (name, group): (&str, &Group), now: Millis) -> String {
    let mut lines = String::new();
    let name = path_node(name);
    let timestamp = now / SECOND;
    for Row { partition, offset, log_size, lag } in rows(group).filter(|_| !group.summary.stale) {
        let topic = path_node(&partition.topic);
        let number = partition.partition;
        for (figure, value) in [("offset", offset), ("logSize", log_size), ("lag", lag)] {
            writeln!(lines, "{prefix}.{topic}.{name}.{number}.{figure} {value} {timestamp}").ok();
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plugin_arguments_give_settings_only_if_a_graphite_key_is_present() {
        let expected = Settings { host: "g".into(), port: 2003, prefix: "a.b".into(), period: 5 * SECOND };
        assert_eq!(
            "x,other=1,graphiteHost=g,graphitePrefix=a.b,graphiteReportPeriod=5".parse(),
            Ok(PluginArguments(Some(expected)))
        );
        assert_eq!("other=1".parse(), Ok(PluginArguments(None)));
        assert!("graphitePort=high".parse::<PluginArguments>().is_err());
    }

    #[test]
    fn dots_and_whitespace_in_a_name_are_replaced() {
        assert_eq!(path_node("a.b \n\tc--d"), "a_b-c--d");
    }
}

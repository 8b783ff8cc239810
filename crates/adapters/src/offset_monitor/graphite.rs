//! The arguments and the lines of its Graphite plugin.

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

/// `--pluginsArgs`, which turns the plugin on if it has one of its keys.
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
        let given = |wanted: &str| pairs().rfind(|(key, _)| *key == wanted).map(|(_, value)| value);
        let number = |key: &'static str, default: u16| {
            let parsed = given(key).map_or(Some(default), |value| value.parse().ok().filter(|number| *number > 0));
            parsed.ok_or(InvalidPluginArgument { key })
        };
        let settings = Settings {
            host: given("graphiteHost").unwrap_or("localhost").to_owned(),
            port: number("graphitePort", 2003)?,
            prefix: without_spaces(given("graphitePrefix").unwrap_or("stats.kafka.offset.monitor")),
            period: Millis::from(number("graphiteReportPeriod", 30)?) * SECOND,
        };
        let is_meant = pairs().any(|(key, _)| key.starts_with("graphite") || key == "metricsCacheExpireSeconds");
        Ok(Self(is_meant.then_some(settings)))
    }
}

/// A control character could end a line as well as a space can.
fn without_spaces(name: &str) -> String {
    let mut characters: Vec<_> =
        name.chars().map(|c| Some(c).filter(|c| !c.is_whitespace() && !c.is_control())).collect();
    characters.dedup_by(|one, other| one.is_none() && other.is_none());
    characters.into_iter().map(|c| c.unwrap_or('-')).collect()
}

fn node(name: &str) -> String {
    without_spaces(name).replace('.', "_")
}

/// None for a group that is stale.
pub fn lines(prefix: &str, (name, group): (&str, &Group), now: Millis) -> String {
    let (mut lines, name, second) = (String::new(), node(name), now / SECOND);
    for Row { partition, offset, log_size, lag } in rows(group).filter(|_| !group.summary.stale) {
        let (topic, number) = (node(&partition.topic), partition.partition);
        for (figure, value) in [("offset", offset), ("logSize", log_size), ("lag", lag)] {
            writeln!(lines, "{prefix}.{topic}.{name}.{number}.{figure} {value} {second}").ok();
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments() {
        let given = Settings { host: "g".into(), port: 2003, prefix: "a.b".into(), period: 5 * SECOND };
        assert_eq!(
            "x,other=1,graphiteHost=g,graphitePrefix=a.b,graphiteReportPeriod=5".parse(),
            Ok(PluginArguments(Some(given)))
        );
        assert_eq!("other=1".parse(), Ok(PluginArguments(None)));
        assert!("graphitePort=high".parse::<PluginArguments>().is_err());
    }

    #[test]
    fn a_name_stays_one_node_of_one_line() {
        assert_eq!(node("a.b \n\tc--d"), "a_b-c--d");
    }
}

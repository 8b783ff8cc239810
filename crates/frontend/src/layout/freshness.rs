//! Decides whether a page's data is current.
//!
//! The browser's clock is used too, so that data from a server that has stopped responding does not look current.

use std::sync::Arc;

use leptos::prelude::*;
use tidemark_types::formatting::format_duration;
use tidemark_types::{Cluster, Millis};

use super::ServerStateSource;
use crate::api_resource::{SharedServerInfo, transition};
use crate::connection::ServerConnection;
use crate::navigator::Navigator;

#[derive(Clone, Copy)]
pub struct Freshness {
    server_info: StoredValue<ServerStateSource>,
    connection: ServerConnection,
    navigator: Navigator,
}

/// How current a page's data is now.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Age {
    /// The age of the oldest data on the page.
    pub oldest: Option<Millis>,
    pub some_stale: bool,
    pub all_stale: bool,
    /// The server cannot be reached, or data that it reported as current has become stale since.
    pub expired: bool,
}

impl Freshness {
    pub fn new(server_info: ServerStateSource) -> Self {
        Self {
            server_info: StoredValue::new(server_info),
            connection: ServerConnection::get(),
            navigator: Navigator::get(),
        }
    }

    pub fn server_info(self) -> Option<SharedServerInfo> {
        self.server_info.get_value()()
    }

    /// The clusters whose present state the page shows. A page of the past has none: its data says if it was stale.
    pub fn clusters(self, server_info: &SharedServerInfo) -> Vec<Cluster> {
        if self.navigator.past_time().is_some() {
            return Vec::new();
        }
        let chosen = self.navigator.params().text("cluster");
        let all = server_info.server_info.iter().flat_map(|server_info| &server_info.clusters);
        all.filter(|cluster| chosen.as_deref().is_none_or(|name| *cluster.name == *name)).cloned().collect()
    }

    pub fn age(self, server_info: &SharedServerInfo) -> Age {
        let now =
            self.connection.now().max(server_info.server_info.as_ref().map(|server_info| server_info.now)).unwrap_or(0);
        let clusters = self.clusters(server_info);
        let stale = clusters.iter().filter(|cluster| cluster.is_stale_at(now)).count();
        let expired =
            server_info.is_unreachable || clusters.iter().any(|cluster| !cluster.stale && cluster.is_stale_at(now));
        Age {
            oldest: clusters.iter().filter_map(|cluster| Some(now - cluster.as_of?)).max(),
            some_stale: expired || stale > 0,
            all_stale: expired || (stale > 0 && stale == clusters.len()),
            expired,
        }
    }

    /// The badge with the age of the data. The style sheet dims the page while the badge has the class `all-stale`.
    pub fn badge(self) -> AnyView {
        let content = move || {
            let age = self.age(&self.server_info()?);
            let text = match age.oldest {
                Some(span) if age.some_stale => format!("stale: {} old", format_duration(span.max(1_000))),
                Some(span) => format!("updated {} ago", format_duration(span / 1_000 * 1_000)),
                None if self.navigator.past_time().is_some() => "the past".to_owned(),
                None => "no data yet".to_owned(),
            };
            let class = format!(
                "freshness{}{}",
                if age.some_stale { " some-stale" } else { "" },
                if age.all_stale { " all-stale" } else { "" }
            );
            Some(view! { <span class=class>{text}</span> }.into_any())
        };
        transition("skeleton-badge", Arc::new(content))
    }
}

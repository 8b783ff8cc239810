//! Banners that warn when Tidemark cannot read a cluster, store history or notify a receiver, or cannot be reached.

use std::sync::Arc;

use leptos::prelude::*;
use tidemark_types::formatting::format_count;
use tidemark_types::{Cluster, Name};

use super::Freshness;
use crate::api_resource::transition;
use crate::navigator::Navigator;
use crate::time::Zone;
use crate::widgets::{anchor_link, text};

pub fn banners(freshness: Freshness) -> AnyView {
    let content = move || {
        let server_info = freshness.server_info()?;
        let zone = Zone::get();
        let clusters = freshness.clusters(&server_info);
        let as_of = clusters.iter().filter_map(|cluster| cluster.as_of).min();
        let connection_banner = freshness.age(&server_info).expired.then(|| {
            let problem =
                if server_info.is_unreachable { "Tidemark is not responding" } else { "No updates from Tidemark" };
            banner("banner error", format!("{problem}. {} This page keeps trying.", describe_data_time(as_of, zone)))
        });
        let per_cluster =
            clusters.iter().filter(|_| !server_info.is_unreachable).flat_map(|cluster| cluster_banners(cluster, zone));
        let receivers = server_info.server_info.as_ref().and_then(|info| receivers_banner(&info.failing_receivers));
        Some(connection_banner.into_iter().chain(receivers).chain(per_cluster).collect_view().into_any())
    };
    view! { <div class="banners" role="status">{transition("skeleton-hidden", Arc::new(content))}</div> }.into_any()
}

fn receivers_banner(failing: &[Name]) -> Option<AnyView> {
    let problem = match failing {
        [] => return None,
        [name] => format!("Receiver {name} is failing: notifications are not reaching it. "),
        names => format!("Receivers {} are failing: notifications are not reaching them. ", names.join(", ")),
    };
    let link = anchor_link("", Navigator::get().receivers_link(), text("", "See the receivers"));
    Some(view! { <p class="banner error">{problem} {link}</p> }.into_any())
}

fn describe_data_time(as_of: Option<i64>, zone: Zone) -> String {
    as_of.map(|as_of| format!("The data shown is from {}.", zone.format_timestamp(as_of))).unwrap_or_default()
}

fn cluster_banners(cluster: &Cluster, zone: Zone) -> Vec<AnyView> {
    let name = &cluster.name;
    let data_time = describe_data_time(cluster.as_of, zone);
    let stale_banner = cluster.stale.then(|| match cluster.last_poll.as_ref().map(|poll| &poll.error) {
        None => {
            banner("banner", format!("Reading cluster {name} for the first time since Tidemark started. {data_time}"))
        }
        Some(Some(error)) => {
            banner("banner error", format!("Cluster {name}: {error}. {data_time} Tidemark keeps trying."))
        }
        Some(None) => banner("banner error", format!("Cluster {name} is responding slowly. {data_time}")),
    });
    let store = match &cluster.store_error {
        Some(error) => Some(format!("History is not being written: {error}. Current data is not affected.")),
        None => (!cluster.saved).then(|| "The last poll is not yet saved: the database is slow.".to_owned()),
    };
    let skipped = (cluster.skipped_records > 0).then(|| {
        format!(
            "Skipped {} of an unknown version in Kafka's internal topics.",
            format_count(cluster.skipped_records, "record")
        )
    });
    let notices = cluster.notices.iter().map(ToString::to_string).chain(skipped).map(|text| banner("banner", text));
    stale_banner.into_iter().chain(store.map(|text| banner("banner warning", text))).chain(notices).collect()
}

fn banner(class: &'static str, text: String) -> AnyView {
    view! { <p class=class>{text}</p> }.into_any()
}

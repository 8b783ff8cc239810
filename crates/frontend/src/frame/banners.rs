//! Says what Tidemark cannot see or keep.

use std::sync::Arc;

use leptos::prelude::*;
use tidemark_types::Cluster;
use tidemark_types::words::count;

use super::Freshness;
use crate::live::transition;
use crate::time::Zone;

pub fn banners(freshness: Freshness) -> AnyView {
    let content = move || {
        let (contact, zone) = (freshness.contact()?, Zone::get());
        let clusters = freshness.clusters(&contact);
        let as_of = clusters.iter().filter_map(|cluster| cluster.as_of).min();
        let silence = freshness.age(&contact).expired.then(|| {
            let what = if contact.lost { "Tidemark does not answer" } else { "No news from Tidemark" };
            banner("banner alarm", format!("{what}. {} This page keeps trying.", figures_from(as_of, zone)))
        });
        let own = clusters.iter().filter(|_| !contact.lost).flat_map(|cluster| of_cluster(cluster, zone));
        Some(silence.into_iter().chain(own).collect_view().into_any())
    };
    view! { <div class="banners" role="status">{transition("of-nothing", Arc::new(content))}</div> }.into_any()
}

fn figures_from(as_of: Option<i64>, zone: Zone) -> String {
    as_of.map(|as_of| format!("The figures are from {}, not from now.", zone.moment(as_of))).unwrap_or_default()
}

fn of_cluster(cluster: &Cluster, zone: Zone) -> Vec<AnyView> {
    let (name, figures) = (&cluster.name, figures_from(cluster.as_of, zone));
    let blindness = cluster.stale.then(|| match cluster.last_poll.as_ref().map(|poll| &poll.error) {
        None => {
            banner("banner", format!("Reading cluster {name} for the first time since Tidemark started. {figures}"))
        }
        Some(Some(error)) => {
            banner("banner alarm", format!("Cluster {name}: {error}. {figures} Tidemark keeps trying."))
        }
        Some(None) => banner("banner alarm", format!("Cluster {name} is slow to answer. {figures}")),
    });
    let store = match &cluster.store_error {
        Some(error) => Some(format!("History is not being written: {error}. Live figures are not affected.")),
        None => (!cluster.saved).then(|| "The last poll is not yet saved: the database is slow.".to_owned()),
    };
    let skipped = (cluster.skipped_records > 0).then(|| {
        format!(
            "Skipped {} of an unknown version in Kafka's internal topics.",
            count(cluster.skipped_records, "record")
        )
    });
    let notices = cluster.notices.iter().map(ToString::to_string).chain(skipped).map(|text| banner("banner", text));
    blindness.into_iter().chain(store.map(|text| banner("banner warning", text))).chain(notices).collect()
}

fn banner(class: &'static str, text: String) -> AnyView {
    view! { <p class=class>{text}</p> }.into_any()
}

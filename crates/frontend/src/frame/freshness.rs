//! Whether what a page shows is current. The clock decides too, so that silence cannot pass for health.

use std::sync::Arc;

use leptos::prelude::*;
use tidemark_types::words::duration;
use tidemark_types::{Cluster, Millis};

use super::ContactSource;
use crate::address::Address;
use crate::live::{Contact, transition};
use crate::pulse::Pulse;

#[derive(Clone, Copy)]
pub struct Freshness {
    contact: StoredValue<ContactSource>,
    pulse: Pulse,
    address: Address,
}

/// How current a page is at this second.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Age {
    /// Of the oldest figures on show.
    pub of_oldest: Option<Millis>,
    pub some_stale: bool,
    pub all_stale: bool,
    /// Figures have grown too old since the server last vouched for them.
    pub expired: bool,
}

impl Freshness {
    pub fn new(contact: ContactSource) -> Self {
        Self { contact: StoredValue::new(contact), pulse: Pulse::get(), address: Address::get() }
    }

    pub fn contact(self) -> Option<Contact> {
        self.contact.get_value()()
    }

    /// The clusters that the page is about.
    pub fn clusters(self, contact: &Contact) -> Vec<Cluster> {
        let chosen = self.address.params().text("cluster");
        let all = contact.situation.iter().flat_map(|situation| &situation.clusters);
        all.filter(|cluster| chosen.as_deref().is_none_or(|name| *cluster.name == *name)).cloned().collect()
    }

    pub fn age(self, contact: &Contact) -> Age {
        let now = self.pulse.now().max(contact.situation.as_ref().map(|situation| situation.now)).unwrap_or(0);
        let clusters = self.clusters(contact);
        let stale = clusters.iter().filter(|cluster| cluster.is_stale_at(now)).count();
        let expired = contact.lost || clusters.iter().any(|cluster| !cluster.stale && cluster.is_stale_at(now));
        Age {
            of_oldest: clusters.iter().filter_map(|cluster| Some(now - cluster.as_of?)).max(),
            some_stale: expired || stale > 0,
            all_stale: expired || (stale > 0 && stale == clusters.len()),
            expired,
        }
    }

    /// The style sheet dims the page while this has the class `all-stale`.
    pub fn badge(self) -> AnyView {
        let content = move || {
            let age = self.age(&self.contact()?);
            let text = match age.of_oldest {
                Some(span) if age.some_stale => format!("stale: {} old", duration(span.max(1_000))),
                Some(span) => format!("updated {} ago", duration(span / 1_000 * 1_000)),
                None => "no data yet".to_owned(),
            };
            let class = format!(
                "freshness{}{}",
                if age.some_stale { " some-stale" } else { "" },
                if age.all_stale { " all-stale" } else { "" }
            );
            Some(view! { <span class=class>{text}</span> }.into_any())
        };
        transition("of-badge", Arc::new(content))
    }
}

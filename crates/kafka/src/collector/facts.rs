//! What a poll says of the cluster itself: which it is, its controller, and what cannot be seen.

use tidemark_core::{BrokerId, ClusterFacts, GROUPS_MISSING, OFFSETS_TOPIC, Observation};
use tidemark_types::{Millis, Name};

use super::Collector;
use super::logs::Topics;
use crate::client::Client;
use crate::{ffi, lock};

impl Collector {
    /// Two clusters' figures must never become one history.
    pub(super) fn identify(&self, client: &Client, before: &Observation) -> Result<Option<Name>, String> {
        let found = ffi::cluster_id(client).map(Name::from);
        match (&found, self.settings.cluster_id.as_deref().or(before.cluster.id.as_deref())) {
            (Some(found), Some(expected)) if **found != *expected => Err(format!(
                "{} now leads to another cluster, whose id is {found} and not {expected}; correct the address, \
                give that cluster a name of its own, or accept it with --cluster-id or `cluster_id`",
                self.settings.connection.addresses()
            )),
            _ => Ok(found.or(before.cluster.id.clone())),
        }
    }

    pub(super) fn note_controller(&mut self, client: &Client) {
        let (named, (before, polls)) = (ffi::controller_id(client), self.named_controller);
        self.named_controller = (named, if named == before { polls.saturating_add(1) } else { 1 });
    }

    /// KRaft keeps its controller from clients, and names a broker at random in its place.
    fn steady_controller(&self, brokers: usize) -> Option<BrokerId> {
        const BEYOND_CHANCE: u32 = 20;
        let (named, polls) = self.named_controller;
        named.filter(|_| brokers == 1 || polls >= BEYOND_CHANCE)
    }

    pub(super) fn facts(
        &self,
        id: Option<Name>,
        topics: &Topics,
        listing_complete: bool,
        has_groups: bool,
    ) -> ClusterFacts {
        let brokers = self.link.brokers.clone();
        let offsets_topic = topics.get(OFFSETS_TOPIC);
        let cause = || self.link.wrong_listener().unwrap_or("a broker did not list its own".to_owned());
        let incomplete = (!listing_complete).then(|| format!("{GROUPS_MISSING}: {}.", cause()).into());
        let refused = self
            .link
            .refusal
            .as_ref()
            .map(|cause| format!("The connection's changed files are not in use: {cause}.").into());
        let notices =
            [incomplete, refused, self.follower_notice(offsets_topic.is_none() && has_groups), self.prober_notice()];
        ClusterFacts {
            id,
            refresh_ms: self.settings.refresh.as_millis() as Millis,
            controller: self.steady_controller(brokers.len()),
            brokers,
            offsets_partitions: offsets_topic.map(|topic| topic.partitions.len() as u32),
            notices: notices.into_iter().flatten().collect(),
        }
    }

    fn follower_notice(&self, topic_is_hidden: bool) -> Option<Name> {
        let hidden = || format!("the cluster hides {OFFSETS_TOPIC}, or Tidemark needs the Read right on it").into();
        let cause =
            lock(&self.groups.state).hindrance().or_else(|| (topic_is_hidden && self.settings.follow).then(hidden))?;
        Some(format!("Commit times and the members of Streams and share groups are unknown: {cause}.").into())
    }

    fn prober_notice(&self) -> Option<Name> {
        let denied = self.prober.as_ref()?.denied_topics();
        let topics = match denied.len() {
            1 => format!("the topic {}", denied.first()?),
            many => format!("{many} topics, {} among them", denied.first()?),
        };
        Some(
            format!(
                "Backlogs are upper bounds and old records have no age: Tidemark needs the Read right on {topics}."
            )
            .into(),
        )
    }
}

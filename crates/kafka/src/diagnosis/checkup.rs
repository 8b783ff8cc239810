//! Goes through the steps of a connection one by one.

use std::collections::BTreeSet;

use tidemark_core::{Filter, OFFSETS_TOPIC};
use tidemark_types::Name;
use tidemark_types::words::count;

use super::network::knock_all;
use super::{Finding, Step, of_listeners};
use crate::client::Client;
use crate::collector::brokers_in;
use crate::connection::Connection;
use crate::ffi::Admin;

#[derive(Default)]
pub struct Checkup {
    pub passed: Vec<Finding>,
    /// The step at which it ended.
    pub failed: Option<Finding>,
    /// Rights without which some figures are lost.
    pub lacking: Vec<String>,
}

/// The groups' own rights are left to a poll.
pub fn checkup(connection: &Connection, topics: &Filter) -> Checkup {
    let mut checkup = Checkup::default();
    checkup.failed = checkup.run(connection, topics).err();
    checkup
}

impl Checkup {
    fn pass(&mut self, step: Step, text: impl Into<String>) {
        self.passed.push(Finding::new(step, text));
    }

    fn run(&mut self, connection: &Connection, topics: &Filter) -> Result<(), Finding> {
        let client = Client::new(connection, &[])?;
        let (route, profile) = (&client.route, &client.route.profile);
        self.try_addresses(&route.brokers)?;
        let metadata = client.metadata();
        let is_past = |step| metadata.as_ref().err().is_none_or(|failure| failure.step > step);
        if is_past(Step::Tls) && (metadata.is_ok() || (profile.has_tls() && route.login.is_none())) {
            self.pass(Step::Tls, if profile.has_tls() { "the broker's certificate is trusted" } else { "not used" });
        }
        if is_past(Step::Login) {
            self.pass(
                Step::Login,
                profile.mechanism().map_or("not used".to_owned(), |mechanism| format!("{mechanism} is accepted")),
            );
        }
        let metadata = metadata?;
        self.pass(Step::Versions, "every request that Tidemark needs is spoken");
        let brokers = brokers_in(&metadata);
        of_listeners(&brokers, &route.brokers).map_or(Ok(()), Err)?;
        self.pass(Step::Listeners, format!("{} can be reached as advertised", count(brokers.len(), "broker")));
        let names = metadata
            .topics()
            .iter()
            .map(|topic| topic.name())
            .filter(|name| topics.allows(name) || *name == OFFSETS_TOPIC);
        self.try_rights(&client, &Vec::from_iter(names.map(Name::from)));
        Ok(())
    }

    fn try_addresses(&mut self, brokers: &str) -> Result<(), Finding> {
        let addresses = Vec::from_iter(brokers.split(',').map(str::to_owned));
        let knocks = knock_all(&addresses);
        let outcomes = addresses.iter().zip(&knocks).map(|(address, knocked)| {
            format!("{address}: {}", knocked.as_ref().err().map_or("connected", String::as_str))
        });
        let outcomes = Vec::from_iter(outcomes).join("; ");
        if knocks.iter().all(Result::is_err) {
            return Err(Finding::new(
                Step::Address,
                format!("{outcomes}; check the address, that the broker runs, and that no firewall is in between"),
            ));
        }
        self.pass(Step::Address, outcomes);
        Ok(())
    }

    /// A broker that does not tell its rights is taken to give them.
    fn try_rights(&mut self, client: &Client, topics: &[Name]) {
        let mut admin = Admin::new(client);
        match admin.may_describe_cluster() {
            Some(false) => self
                .lacking
                .push("Describe on the cluster: groups that may not be described are not even listed".to_owned()),
            Some(true) => self.pass(Step::Rights, "Describe on the cluster"),
            None => {}
        }
        match topics.len() {
            0 => self.lacking.push("Describe on any topic, unless the cluster has none".to_owned()),
            seen => self
                .pass(Step::Rights, format!("Describe on {}; one that lacks it cannot be seen", count(seen, "topic"))),
        }
        let closed = BTreeSet::from_iter(admin.unreadable_topics(topics));
        let (internal, others): (Vec<_>, Vec<_>) = closed.iter().partition(|name| name.starts_with("__"));
        if internal.iter().any(|name| *name == OFFSETS_TOPIC) {
            self.lacking.push(format!(
                "Read on {OFFSETS_TOPIC}: commit times and the members of Streams and share groups are unknown"
            ));
        }
        match others.first() {
            Some(first) => self
                .lacking
                .push(format!("Read on {}, such as {first}: backlogs are upper bounds", count(others.len(), "topic"))),
            None if !topics.is_empty() => self.pass(Step::Rights, "Read on those topics"),
            None => {}
        }
    }
}

//! Tests the steps of a connection one by one, for `tidemark check`.

use std::collections::BTreeSet;

use tidemark_core::{Filter, OFFSETS_TOPIC};
use tidemark_types::Name;
use tidemark_types::formatting::format_count;

use crate::admin::Admin;
use crate::client::{Client, Connection, list_brokers};
use crate::diagnosis::{ConnectError, ConnectionStep, network};

/// What one step of a connection showed.
#[derive(Clone, Debug, PartialEq)]
pub struct StepResult {
    pub step: ConnectionStep,
    pub text: String,
}

#[derive(Default)]
pub struct ConnectionReport {
    pub passed: Vec<StepResult>,
    /// The step that failed. Later steps were not tested.
    pub failed: Option<StepResult>,
    /// Each missing ACL, with the figures that are lost without it.
    pub missing_acls: Vec<String>,
}

/// Does not test the ACLs on groups. A poll shows those.
pub fn diagnose_connection(connection: &Connection, topics: &Filter) -> ConnectionReport {
    let mut report = ConnectionReport::default();
    if let Err(error) = report.check_steps(connection, topics) {
        report.failed = Some(StepResult { step: error.step(), text: error.to_string() });
    }
    report
}

impl ConnectionReport {
    fn pass(&mut self, step: ConnectionStep, text: impl Into<String>) {
        self.passed.push(StepResult { step, text: text.into() });
    }

    fn check_steps(&mut self, connection: &Connection, topics: &Filter) -> Result<(), ConnectError> {
        let client = Client::new(connection, &[])?;
        let profile = &client.settings.profile;
        self.check_addresses(&client.settings.bootstrap_servers)?;
        let metadata = client.fetch_metadata(&[]);
        let has_passed = |step: ConnectionStep| metadata.as_ref().err().is_none_or(|error| error.step() > step);
        // A token is fetched before any connection is made, so a failure to fetch one says nothing about TLS.
        if has_passed(ConnectionStep::Tls)
            && (metadata.is_ok() || (profile.has_tls() && client.settings.login.is_none()))
        {
            self.pass(
                ConnectionStep::Tls,
                if profile.has_tls() { "the broker's certificate is trusted" } else { "not used" },
            );
        }
        if has_passed(ConnectionStep::Login) {
            let text =
                profile.mechanism().map_or("not used".to_owned(), |mechanism| format!("{mechanism} is accepted"));
            self.pass(ConnectionStep::Login, text);
        }
        let metadata = metadata?;
        self.pass(ConnectionStep::Versions, "the broker supports every request that Tidemark needs");
        let brokers = list_brokers(&metadata);
        if let Some(error) = client.find_wrong_listener(&brokers) {
            return Err(error);
        }
        self.pass(
            ConnectionStep::Listeners,
            format!("{} can be reached as advertised", format_count(brokers.len(), "broker")),
        );
        let names = metadata.topics().iter().map(|topic| topic.name());
        let names = names.filter(|name| topics.allows(name) || *name == OFFSETS_TOPIC);
        self.check_acls(&client, &Vec::from_iter(names.map(Name::from)));
        Ok(())
    }

    /// Passes if at least one address accepts a TCP connection.
    fn check_addresses(&mut self, bootstrap_servers: &str) -> Result<(), ConnectError> {
        let addresses = Vec::from_iter(bootstrap_servers.split(',').map(str::to_owned));
        let results = network::try_connect_all(&addresses);
        let lines = addresses.iter().zip(&results).map(|(address, result)| match result {
            Ok(()) => format!("{address}: connected"),
            Err(error) => format!("{address}: {error}"),
        });
        let text = Vec::from_iter(lines).join("; ");
        if results.iter().all(Result::is_err) {
            return Err(ConnectError::BootstrapUnreachable { results: text });
        }
        self.pass(ConnectionStep::Address, text);
        Ok(())
    }

    /// If a broker does not report its authorized operations, they are assumed to be allowed.
    fn check_acls(&mut self, client: &Client, topics: &[Name]) {
        let mut admin = Admin::new(client);
        match admin.may_describe_cluster() {
            Some(false) => self
                .missing_acls
                .push("Describe on the cluster: groups that Tidemark may not describe are not listed".to_owned()),
            Some(true) => self.pass(ConnectionStep::Acls, "Describe on the cluster"),
            None => {}
        }
        if topics.is_empty() {
            self.missing_acls.push("Describe on any topic, unless the cluster has none".to_owned());
        } else {
            let visible = format_count(topics.len(), "topic");
            self.pass(ConnectionStep::Acls, format!("Describe on {visible}; a topic without this ACL cannot be seen"));
        }
        let unreadable = BTreeSet::from_iter(admin.unreadable_topics(topics));
        if unreadable.contains(OFFSETS_TOPIC) {
            self.missing_acls.push(format!(
                "Read on {OFFSETS_TOPIC}: commit times and the members of Streams and share groups are unknown"
            ));
        }
        let user_topics = Vec::from_iter(unreadable.iter().filter(|name| !name.starts_with("__")));
        match user_topics.first() {
            Some(first) => {
                let total = format_count(user_topics.len(), "topic");
                self.missing_acls.push(format!("Read on {total}, such as {first}: backlogs are upper bounds"));
            }
            None if !topics.is_empty() => self.pass(ConnectionStep::Acls, "Read on those topics"),
            None => {}
        }
    }
}

//! Puts teams, rules and receivers together from their files, and checks the names between them.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use tidemark_core::alerts::{AlertRule, Holds, Policy, TeamPolicy};
use tidemark_engine::Alerting;
use tidemark_notify::{Channel, Endpoint, Receiver, Secret};
use tidemark_types::{MINUTE, Name, Team};
use toml::Spanned;

use super::file::{self, File, Names};
use super::receiver::{self, SecretSetting};
use super::rule::{Rule, holds};
use super::source::{Source, all, given};

const WEBHOOK: &str = "webhook";

/// What does not come from the files, and so cannot change while Tidemark runs.
#[derive(Clone, Debug, Default)]
pub struct Fixed {
    pub clusters: Vec<Name>,
    pub webhook: Option<String>,
    pub heartbeat: Option<String>,
}

struct Assembly<'a> {
    fixed: &'a Fixed,
    /// A secret that has gone missing since its file was taken is no reason to refuse another file.
    is_new: &'a dyn Fn(&Source) -> bool,
    policy: Policy,
    receivers: Vec<Receiver>,
    /// The main file's receivers, which every team may name.
    shared: Vec<Name>,
}

pub fn assemble<'a>(
    fixed: &Fixed,
    main: &Source,
    team_files: impl Iterator<Item = &'a Source>,
    is_new: &dyn Fn(&Source) -> bool,
) -> Result<Alerting> {
    let file: File = main.parse()?;
    let policy = Policy {
        usual_holds: holds(&file.alerts.fire_after, &file.alerts.clear_after, Holds::default()),
        remind_every: given(&file.alerts.remind_every).map(|span| span.0),
        ..Policy::default()
    };
    let mut assembly = Assembly { fixed, is_new, policy, receivers: Vec::new(), shared: Vec::new() };
    assembly.add_shared_receivers(main, &file)?;
    for team in &file.team {
        assembly.add_team(main, team.span(), team.get_ref(), "")?;
    }
    for source in team_files {
        assembly.add_team(source, 0..0, &source.parse()?, &stem(source))?;
    }
    for rule in &file.rule {
        assembly.add_rule(main, rule, None)?;
    }
    assembly.route_the_rest(main, &file)?;
    let every = given(&file.alerts.heartbeat_every).map_or(MINUTE, |span| span.0);
    let heartbeat = assembly.address(main, "heartbeat", &fixed.heartbeat, &file.heartbeat)?.map(|url| (url, every));
    Ok(Alerting { policy: Arc::new(assembly.policy), receivers: assembly.receivers, heartbeat })
}

/// Rules for a backtest, which tells no receiver: `[[rule]]` tables, or a team's whole file.
pub fn rules_to_try(source: &Source, in_force: &Policy) -> Result<Vec<AlertRule>> {
    let policy = Policy { rules: Vec::new(), ..in_force.clone() };
    let mut assembly =
        Assembly { fixed: &Fixed::default(), is_new: &|_| true, policy, receivers: Vec::new(), shared: Vec::new() };
    let (owner, rules) = match source.parse::<file::Team>() {
        Ok(team) => (Some(team.name.unwrap_or_else(|| stem(source)).into()), team.rule),
        Err(_) => (None, source.parse::<file::Rules>()?.rule),
    };
    if let Some(unknown) = owner.as_ref().filter(|owner: &&Name| assembly.team(owner).is_none()) {
        return Err(source.fault(0..0, format_args!("the settings have no team `{unknown}`")));
    }
    for mut rule in rules {
        rule.get_mut().receivers = None;
        assembly.add_rule(source, &rule, owner.as_ref())?;
    }
    Ok(assembly.policy.rules.into_iter().map(Arc::unwrap_or_clone).collect())
}

fn stem(source: &Source) -> String {
    source.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn own_name(team: &str, receiver: &str) -> Name {
    format!("{team}/{receiver}").into()
}

impl Assembly<'_> {
    fn address(
        &self,
        main: &Source,
        name: &str,
        flag: &Option<String>,
        setting: &Option<Spanned<SecretSetting>>,
    ) -> Result<Option<Secret>> {
        let checked =
            |secret: Secret| if (self.is_new)(main) { secret.as_url().map(|_| Some(secret)) } else { Ok(Some(secret)) };
        match (flag, setting) {
            (Some(url), _) => checked(Secret::Plain(url.clone())).map_err(|cause| anyhow!("--{name}: {cause}")),
            (None, Some(url)) => checked(url.get_ref().build(main)).map_err(|cause| main.fault(url.span(), cause)),
            (None, None) => Ok(None),
        }
    }

    fn add_shared_receivers(&mut self, main: &Source, file: &File) -> Result<()> {
        if let Some(url) = self.address(main, WEBHOOK, &self.fixed.webhook, &file.webhook)? {
            let channel =
                Channel::Webhook { endpoint: Endpoint { url, path: "", headers: Vec::new() }, template: None };
            self.receivers.push(Receiver { name: WEBHOOK.into(), channel });
        }
        for receiver in &file.receiver {
            self.add_receiver(main, receiver, receiver.get_ref().name.as_str().into())?;
        }
        self.shared = self.receivers.iter().map(|receiver| receiver.name.clone()).collect();
        Ok(())
    }

    fn add_receiver(&mut self, source: &Source, receiver: &Spanned<receiver::Receiver>, name: Name) -> Result<Name> {
        let channel = match receiver.get_ref() {
            receiver if receiver.name.trim().is_empty() => Err("a receiver has an empty name".to_owned()),
            _ if self.receivers.iter().any(|known| known.name == name) => {
                Err(format!("two receivers are named `{name}`"))
            }
            receiver => receiver.build(source, (self.is_new)(source)),
        };
        self.receivers
            .push(Receiver { name: name.clone(), channel: channel.map_err(|e| source.fault(receiver.span(), e))? });
        Ok(name)
    }

    fn add_team(
        &mut self,
        source: &Source,
        span: Range<usize>,
        team: &file::Team,
        otherwise_named: &str,
    ) -> Result<()> {
        let name = Name::from(team.name.as_deref().unwrap_or(otherwise_named));
        if name.trim().is_empty() {
            return Err(source.fault(span, "a team needs a `name`"));
        } else if self.team(&name).is_some() {
            return Err(source.fault(span, format_args!("two teams are named `{name}`")));
        }
        let own = team.receiver.iter().map(|own| self.add_receiver(source, own, own_name(&name, &own.get_ref().name)));
        let mut own = own.collect::<Result<Vec<_>>>()?;
        self.policy.teams.push(TeamPolicy {
            team: Team {
                name: name.clone(),
                contact: team.contact.clone(),
                runbook: given(&team.runbook).map(|url| url.0),
            },
            groups: all(&team.groups),
            clusters: self.clusters(source, &team.clusters)?,
            receivers: Vec::new(),
        });
        team.rule.iter().try_for_each(|rule| self.add_rule(source, rule, Some(&name)))?;
        own.retain(|receiver| !self.is_named_by_a_rule(receiver));
        let receivers = self.receivers_named(source, &team.receivers, Some(&name))?.unwrap_or(own);
        self.policy.teams.last_mut().into_iter().for_each(|team| team.receivers.clone_from(&receivers));
        Ok(())
    }

    fn team(&self, name: &str) -> Option<Name> {
        self.policy.teams.iter().map(|team| team.team.name.clone()).find(|known| **known == *name)
    }

    /// Files that are checked with no cluster at hand may name any.
    fn clusters(&self, source: &Source, names: &Names) -> Result<Vec<Name>> {
        let known = &self.fixed.clusters;
        let cluster = |name: &Spanned<String>| match Name::from(name.get_ref().as_str()) {
            cluster if known.is_empty() || known.contains(&cluster) => Ok(cluster),
            cluster => Err(source.fault(name.span(), format_args!("the cluster `{cluster}` is not in the settings"))),
        };
        names.iter().map(cluster).collect()
    }

    fn add_rule(&mut self, source: &Source, spanned: &Spanned<Rule>, owner: Option<&Name>) -> Result<()> {
        let (written, fault) = (spanned.get_ref(), |cause: String| source.fault(spanned.span(), cause));
        let mut rule = written.build(self.policy.usual_holds).map_err(fault)?;
        rule.team = match (written.team.as_deref(), owner) {
            (Some(named), Some(owner)) if *named != **owner => {
                return Err(fault(format!("a rule of `{owner}` cannot be for another team")));
            }
            (Some(named), _) => Some(self.team(named).ok_or_else(|| fault(format!("there is no team `{named}`")))?),
            (None, owner) => owner.cloned(),
        };
        if self.policy.rules.iter().any(|known| (&known.name, &known.team) == (&rule.name, &rule.team)) {
            return Err(fault(format!("two rules are named `{}`", rule.name)));
        }
        rule.clusters = self.clusters(source, &written.clusters)?;
        rule.receivers = self.receivers_named(source, &written.receivers, rule.team.as_deref())?;
        self.policy.rules.push(Arc::new(rule));
        Ok(())
    }

    /// A team's own receiver comes before a shared one of the same name.
    fn receivers_named(&self, source: &Source, names: &Option<Names>, team: Option<&str>) -> Result<Option<Vec<Name>>> {
        let find = |spanned: &Spanned<String>| {
            let name = spanned.get_ref();
            let own = team.map(|team| own_name(team, name)).filter(|own| self.receivers.iter().any(|r| r.name == *own));
            own.or_else(|| self.shared.iter().find(|shared| ***shared == **name).cloned())
                .ok_or_else(|| source.fault(spanned.span(), format_args!("there is no receiver `{name}`")))
        };
        let distinct = |names: &Names| {
            Ok(Vec::from_iter(names.iter().map(find).collect::<Result<std::collections::BTreeSet<_>>>()?))
        };
        names.as_ref().map(distinct).transpose()
    }

    fn is_named_by_a_rule(&self, receiver: &Name) -> bool {
        self.policy.rules.iter().any(|rule| rule.receivers.iter().flatten().any(|named| named == receiver))
    }

    /// The main file alone decides, so that no team can take a receiver from the others. Blindness concerns everyone,
    /// so it is told to every receiver rather than to none.
    fn route_the_rest(&mut self, main: &Source, file: &File) -> Result<()> {
        let teams = file.team.iter().map(Spanned::get_ref);
        let rules =
            file.rule.iter().chain(teams.clone().flat_map(|team| &team.rule)).map(|rule| &rule.get_ref().receivers);
        let lists = rules.chain(teams.map(|team| &team.receivers)).chain([&file.alerts.health_receivers]);
        let named: Vec<_> = lists.flatten().flatten().map(|name| name.get_ref().as_str()).collect();
        let unnamed =
            self.shared.iter().filter(|name| &***name == WEBHOOK || !named.contains(&&***name)).cloned().collect();
        let default = self.receivers_named(main, &file.alerts.receivers, None)?.unwrap_or(unnamed);
        let everyone = || self.receivers.iter().map(|receiver| receiver.name.clone()).collect();
        let health = self.receivers_named(main, &file.alerts.health_receivers, None)?;
        self.policy.health_receivers =
            health.unwrap_or_else(|| if default.is_empty() { everyone() } else { default.clone() });
        self.policy.default_receivers = default;
        Ok(())
    }
}

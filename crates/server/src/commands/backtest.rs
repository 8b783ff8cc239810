//! `tidemark backtest`: when rules would have fired, from the database alone.

use tidemark_engine::backtest_database;
use tidemark_types::words::{count, duration};
use tidemark_types::{Alert, Backtest, BacktestQuery};

use super::table::table;
use super::{Failure, block_on, print};
use crate::cli::{BacktestFlags, Output, ServeFlags};
use crate::settings::{self, Source, rules_to_try};

pub fn run(flags: BacktestFlags) -> Result<(), Failure> {
    let place = ServeFlags::of_files(flags.config, flags.db);
    let settings = settings::resolve(&place, false).map_err(Failure::Usage)?.engine;
    let in_force = &*settings.alerting.policy;
    let tried =
        flags.rules.map(|path| rules_to_try(&Source::read(&path)?, in_force)).transpose().map_err(Failure::Usage)?;
    let policy = tried.map_or_else(|| in_force.clone(), |rules| in_force.with_only(rules));
    let query = BacktestQuery {
        rules: None,
        cluster: flags.cluster,
        from: flags.from.map(|moment| moment.at),
        span: flags.last.map(|span| span.0),
        to: flags.to.map(|moment| moment.at),
    };
    let result = block_on(backtest_database(&settings.database, policy, &query))?.map_err(Failure::of)?;
    Ok(print(if flags.output == Output::Json { serde_json::to_string(&result)? } else { report(&result) })?)
}

fn report(result: &Backtest) -> String {
    let Backtest { alerts, total, polls, groups } = result;
    let summary = format!("{} over {} of {}.", count(*total, "alert"), count(*polls, "poll"), count(*groups, "group"));
    match alerts.len() {
        0 => summary,
        shown => format!(
            "{}\n\n{summary}{}",
            table(["FIRED", "LASTED", "RULE", "CLUSTER", "GROUP", "REASON"], alerts.iter().map(row)),
            if shown < *total as usize { format!(" The first {shown} are shown.") } else { String::new() }
        ),
    }
}

fn row(alert: &Alert) -> [String; 6] {
    let fired_at = alert.fired_at.unwrap_or(alert.pending_since);
    let topic = alert.topic.as_ref().map(|topic| format!(" in {topic}")).unwrap_or_default();
    [
        format!("{:.0}", jiff::Timestamp::from_millisecond(fired_at).unwrap_or_default()),
        alert.resolved_at.map_or_else(|| "to the end".to_owned(), |at| duration(at - fired_at)),
        alert.rule.to_string(),
        alert.cluster.to_string(),
        format!("{}{topic}", alert.group.as_deref().unwrap_or_default()),
        alert.trigger.as_ref().unwrap_or(&alert.latest).reason.clone(),
    ]
}

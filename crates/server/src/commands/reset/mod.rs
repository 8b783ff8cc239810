//! `tidemark reset`: a change straight on a cluster, with an undo file in place of the audit log.

mod flags;
mod report;
mod undo_file;

use anyhow::anyhow;
use tidemark_core::access::Openness;
use tidemark_core::changes::{Intent, write_offsets};
use tidemark_engine::{ClusterSettings, Desk, begun, now, restoring_from_database};
use tidemark_types::{Action, Outcome, Plan};

pub use self::flags::ResetFlags;
use self::undo_file::UndoFile;
use super::{Failure, block_on, operator, print, remark};
use crate::cli::{Output, ServeFlags};
use crate::settings;

pub fn run(flags: &ResetFlags) -> Result<(), Failure> {
    let place = ServeFlags { reach: flags.reach.clone(), db: flags.db.clone(), ..ServeFlags::default() };
    let cluster = settings::one_cluster(&place, flags.cluster.as_deref()).map_err(Failure::Usage)?;
    let intents = intents(flags, &place, &cluster)?;
    let groups: Vec<_> = intents.iter().map(|intent| intent.group.clone()).collect();
    let mut desk = Desk::open(cluster.collector.connection.clone(), cluster.collector.cluster_id.clone(), &groups)?;
    let plans = desk.preview(&intents, |_| None).map_err(Failure::of)?;
    if flags.moment().is_some_and(|moment| !moment.has_zone) {
        remark("The time has no zone, so it is taken as UTC.");
    }
    report::cautions(&plans).iter().for_each(remark);

    let refusal =
        plans.iter().find_map(|plan| Some(anyhow!("`{}` cannot be changed: {}", plan.group, plan.refusal.as_ref()?)));
    let refusal = (cluster.openness == Openness::ReadOnly)
        .then(|| anyhow!("cluster `{}` is read-only", cluster.name))
        .or(refusal);
    if flags.execute && refusal.is_none() {
        return execute(flags, &mut desk, plans);
    }
    show(flags, &plans)?;
    // An export is a backup as much as a plan, and a running group's is as good as any.
    refusal.filter(|_| flags.execute || !flags.export).map_or(Ok(()), Err)?;
    remark("Nothing was changed; --execute makes the change.");
    Ok(())
}

fn intents(flags: &ResetFlags, place: &ServeFlags, cluster: &ClusterSettings) -> Result<Vec<Intent>, Failure> {
    if let Some(path) = &flags.aim.undo {
        return undo_file::intents(path).map_err(Failure::Usage);
    }
    let request = flags.request(&cluster.name).map_err(Failure::Usage)?;
    let intents = match request.action {
        Action::Restore => {
            block_on(restoring_from_database(&settings::database_of(place).map_err(Failure::Usage)?, &request))?
        }
        _ => Intent::of_request(&request, now()),
    };
    intents.map_err(Failure::of)
}

fn execute(flags: &ResetFlags, desk: &mut Desk, plans: Vec<Plan>) -> Result<(), Failure> {
    let verified = desk.verify(&plans)?;
    let mut entries: Vec<_> = plans.into_iter().map(|plan| begun(&operator(), None, plan, None)).collect();
    let undo = UndoFile::create(flags.undo_file.as_deref(), &entries)?;
    remark(format_args!("The old offsets are saved. To go back:\n  {}", undo.command(flags)));
    desk.carry_out(verified, &mut entries);
    undo.replace(&entries)
        .unwrap_or_else(|error| remark(format_args!("The undo file still works, but lacks the results: {error}")));
    show(flags, &entries.iter().filter_map(|entry| entry.plan.clone()).collect::<Vec<_>>())?;
    match entries.iter().find(|entry| entry.outcome != Outcome::Done) {
        None => remark("Done, and read back."),
        Some(entry) => {
            let (group, cause) =
                (entry.group.as_deref().unwrap_or_default(), entry.cause.as_deref().unwrap_or_default());
            return Err(anyhow!("the result for `{group}` is {}: {cause}", entry.outcome.key()).into());
        }
    }
    Ok(())
}

fn show(flags: &ResetFlags, plans: &[Plan]) -> Result<(), Failure> {
    Ok(print(match flags.output {
        _ if flags.export => write_offsets(plans).trim_end().to_owned(),
        Output::Json => serde_json::json!({ "plans": plans }).to_string(),
        Output::Table => report::moves(plans),
    })?)
}

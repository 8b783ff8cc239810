//! What someone wants done to one group, before the cluster is asked anything.

use tidemark_types::words::{duration, exact};
use tidemark_types::{Action, ApiError, AuditEntry, ChangeRequest, Group, Millis, Move, Name, Plan};

use super::bad_request;
use super::file::{Row, read_offsets};
use super::verify::topic_id;
use crate::Observation;

const MAX_GROUPS: usize = 200;

#[derive(Clone, Debug)]
pub struct Intent {
    pub group: Name,
    /// Empty means every partition that has a commit, or that the aim lists.
    pub selection: Vec<Selection>,
    pub aim: Aim,
    pub summary: String,
    pub warnings: Vec<String>,
}

/// `orders`, or `orders:0,3`.
#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    pub topic: Name,
    pub partitions: Option<Vec<i32>>,
}

#[derive(Clone, Debug)]
pub enum Aim {
    Earliest,
    Latest,
    Current,
    Offset(i64),
    Shift(i64),
    Time(Millis),
    SkipRecord,
    /// Each move's `to`, with the line that gave it.
    File(Vec<(usize, Move)>),
    /// Each move's `to`, with the ids of what it belonged to.
    Restore(Plan),
    Undo(Plan),
    DeleteOffsets,
    DeleteGroup,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("`{0}` is not a topic or its partitions; write orders, or orders:0,3")]
pub struct InvalidSelection(String);

impl std::str::FromStr for Selection {
    type Err = InvalidSelection;

    fn from_str(text: &str) -> Result<Self, InvalidSelection> {
        let (topic, numbers) = text.split_once(':').map_or((text, None), |(topic, numbers)| (topic, Some(numbers)));
        let partitions =
            numbers.map(|numbers| numbers.split(',').map(|number| number.trim().parse()).collect()).transpose();
        match partitions {
            Ok(partitions) if !topic.trim().is_empty() => Ok(Self { topic: topic.trim().into(), partitions }),
            _ => Err(InvalidSelection(text.to_owned())),
        }
    }
}

impl Selection {
    pub fn has(&self, topic: &str, partition: i32) -> bool {
        *self.topic == *topic && self.partitions.as_ref().is_none_or(|partitions| partitions.contains(&partition))
    }
}

pub fn check_groups(groups: &[String]) -> Result<(), ApiError> {
    let repeated = groups.iter().enumerate().find(|(index, name)| groups[..*index.min(&MAX_GROUPS)].contains(name));
    match repeated {
        _ if groups.is_empty() => Err(bad_request("a change needs a group")),
        _ if groups.len() > MAX_GROUPS => Err(bad_request(format!("one change can have at most {MAX_GROUPS} groups"))),
        Some((_, name)) => Err(bad_request(format!("the group `{name}` is named twice"))),
        None => Ok(()),
    }
}

fn needed<T>(value: Option<T>, name: &str) -> Result<T, ApiError> {
    value.ok_or_else(|| bad_request(format!("this action needs `{name}`")))
}

fn in_utc(at: Millis) -> Result<String, ApiError> {
    let moment = jiff::Timestamp::from_millisecond(at).ok().filter(|_| at >= 0);
    Ok(moment
        .ok_or_else(|| bad_request("the moment must lie between 1970 and 9999"))?
        .strftime("%F %T%.f UTC")
        .to_string())
}

impl Intent {
    /// One for each group. A restore or an undo rests on what was stored, and has a way of its own.
    pub fn of_request(request: &ChangeRequest, now: Millis) -> Result<Vec<Self>, ApiError> {
        check_groups(&request.groups)?;
        let rows = request.csv.as_deref().map(read_offsets).transpose().map_err(bad_request)?;
        let intent = |group: &String| {
            let (aim, summary) = match request.action {
                Action::FromFile => from_file(needed(rows.as_deref(), "csv")?, group, request.groups.len())?,
                _ => aim(request, now)?,
            };
            Self::new(group, request, aim, summary)
        };
        let mut intents = request.groups.iter().map(intent).collect::<Result<Vec<_>, _>>()?;
        let strays = rows
            .iter()
            .flatten()
            .filter_map(|row| Some((row.line, row.group.as_ref().filter(|name| !request.groups.contains(name))?)));
        intents[0].warnings.extend(
            strays
                .min()
                .map(|(line, name)| format!("rows of other groups are left out, such as line {line}, for `{name}`")),
        );
        Ok(intents)
    }

    fn new(group: &str, request: &ChangeRequest, aim: Aim, summary: String) -> Result<Self, ApiError> {
        let selection: Vec<Selection> = request
            .topics
            .iter()
            .map(|text| text.parse::<Selection>())
            .collect::<Result<_, _>>()
            .map_err(bad_request)?;
        match aim {
            Aim::DeleteOffsets if selection.is_empty() => {
                Err(bad_request("name the topic whose offsets are to be deleted"))
            }
            Aim::DeleteGroup if !selection.is_empty() => Err(bad_request("a group is deleted whole; name no topic")),
            _ => Ok(Self { group: group.into(), selection, aim, summary, warnings: Vec::new() }),
        }
    }

    /// `then` is the group as history shows it at the moment asked for, and `observed` what was read at that poll.
    pub fn to_restore(then: &Group, observed: &Observation, request: &ChangeRequest) -> Result<Self, ApiError> {
        let (name, read_at) = (&then.summary.name, in_utc(then.summary.as_of.or(request.at).unwrap_or(0))?);
        let moves = then.partitions.iter().filter(|partition| partition.committed.is_some());
        let moves = moves.map(|p| Move {
            topic: p.topic.clone(),
            topic_id: topic_id(observed, &p.topic),
            partition: p.partition,
            to: p.committed,
            ..Move::default()
        });
        let moves: Vec<_> = moves.collect();
        if moves.is_empty() {
            return Err(bad_request(format!("history has no commits of `{name}` at that moment")));
        }
        let mut intent = Self::new(
            name,
            request,
            Aim::Restore(Plan { moves, cluster_id: observed.cluster.id.clone(), ..Plan::default() }),
            format!("restore to where it stood at {read_at}"),
        )?;
        let gap = format!("Tidemark could not see the group at the moment asked for; these offsets are from {read_at}");
        intent.warnings.extend(then.summary.stale.then_some(gap));
        Ok(intent)
    }

    pub fn to_undo(change: &AuditEntry) -> Result<Self, ApiError> {
        let plan = change.plan.as_ref().filter(|_| change.outcome.can_be_undone());
        let plan = plan.ok_or_else(|| bad_request("that changed no offset, so there is nothing to undo"))?;
        let summary = format!("undo the change of {}", in_utc(change.at / 1_000 * 1_000)?);
        Ok(Self {
            group: plan.group.clone(),
            selection: Vec::new(),
            aim: Aim::Undo(plan.clone()),
            summary,
            warnings: Vec::new(),
        })
    }
}

fn aim(request: &ChangeRequest, now: Millis) -> Result<(Aim, String), ApiError> {
    let offset = || needed(request.offset, "offset");
    let plain = |aim, summary: &str| (aim, summary.to_owned());
    Ok(match request.action {
        Action::ToEarliest => plain(Aim::Earliest, "move to the earliest offset"),
        Action::ToLatest => plain(Aim::Latest, "move to the latest offset"),
        Action::ToCurrent => plain(Aim::Current, "commit the current offsets"),
        Action::ToOffset => (Aim::Offset(offset()?), format!("move to offset {}", offset()?)),
        Action::ShiftBy => (Aim::Shift(offset()?), format!("shift by {}", exact(offset()?))),
        Action::ToTime => {
            let at = needed(request.at, "at")?;
            (Aim::Time(at), format!("move to {}", in_utc(at)?))
        }
        Action::ByDuration => {
            let span = needed(request.duration_ms.filter(|span| *span >= 0), "duration_ms")?;
            let at = (now - span).max(0);
            (Aim::Time(at), format!("move to {} ago, {}", duration(span), in_utc(at / 1_000 * 1_000)?))
        }
        Action::SkipRecord => plain(Aim::SkipRecord, "skip one record"),
        Action::DeleteOffsets => plain(Aim::DeleteOffsets, "delete offsets"),
        Action::DeleteGroup => plain(Aim::DeleteGroup, "delete the group"),
        Action::FromFile | Action::Restore | Action::Undo => {
            return Err(bad_request("this action needs what it rests on"));
        }
    })
}

fn from_file(rows: &[Row], group: &str, groups: usize) -> Result<(Aim, String), ApiError> {
    if groups > 1 && rows.iter().any(|row| row.group.is_none()) {
        return Err(bad_request("for several groups, the file's rows must be group,topic,partition,offset"));
    }
    let own = rows.iter().filter(|row| row.group.as_deref().is_none_or(|name| name == group));
    let step = |row: &Row| Move {
        topic: row.topic.as_str().into(),
        partition: row.partition,
        to: Some(row.offset),
        ..Move::default()
    };
    match (own.map(|row| (row.line, step(row))).collect::<Vec<_>>(), rows.iter().min_by_key(|row| row.line)) {
        (moves, Some(Row { line, group: Some(other), .. })) if moves.is_empty() => {
            Err(bad_request(format!("line {line}: it is for the group `{other}`, and no row is for `{group}`")))
        }
        (moves, _) => Ok((Aim::File(moves), "move to the offsets of a file".to_owned())),
    }
}

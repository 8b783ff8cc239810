//! Waits for groups to catch up.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use tidemark_core::{Goal, Standing, Thresholds};
use tidemark_notify::one_line;
use tidemark_types::words::duration;
use tidemark_types::{Millis, Name, SECOND};

use super::flags::WaitFlags;
use super::source::{Look, Source, is_lasting};
use crate::commands::{Failure, remark};

const CAUGHT_UP: Thresholds = Thresholds { lag: None, time_lag: Some(30 * SECOND), trouble: true };
const LOOK_EVERY: Duration = Duration::from_secs(1);
const TELL_EVERY: Duration = Duration::from_secs(15);

struct Waiting {
    /// `None` for the usual meaning of caught up.
    thresholds: Option<Thresholds>,
    /// Figures as old as those of the first look may be from before the deploy.
    first_read: Option<Option<Millis>>,
    goals: HashMap<(Name, Name), Goal>,
}

pub fn wait(flags: &WaitFlags) -> Result<(), Failure> {
    let mut source = Source::open(&flags.subject, true)?;
    let thresholds = Some(flags.thresholds.get()).filter(|given| *given != Thresholds::default());
    let mut waiting = Waiting { thresholds, first_read: None, goals: HashMap::new() };
    let (began, mut told) = (Instant::now(), Instant::now());
    loop {
        let standing = match source.look() {
            Ok(look) => waiting.standing(&look),
            Err(error) if is_lasting(&error) => return Err(error.into()),
            Err(error) => Standing::Unknown(error.to_string()),
        };
        let waited = began.elapsed().as_millis() as Millis;
        let late = |why| format!("not caught up after {}: {why}", duration(flags.timeout.0));
        match standing {
            Standing::Within => break remark(format_args!("Caught up after {}.", duration(waited))),
            Standing::Over(why) if waited >= flags.timeout.0 => return Err(Failure::Over(late(why))),
            Standing::Unknown(why) if waited >= flags.timeout.0 => return Err(Failure::Unknown(late(why))),
            Standing::Over(why) | Standing::Unknown(why) if told.elapsed() >= TELL_EVERY => {
                told = Instant::now();
                remark(format_args!("Waiting: {}", one_line(&why)));
            }
            _ => {}
        }
        std::thread::sleep(LOOK_EVERY);
    }
    Ok(())
}

impl Waiting {
    fn standing(&mut self, look: &Look) -> Standing {
        if look.as_of <= *self.first_read.get_or_insert(look.as_of) {
            return Standing::Unknown(
                look.unseen.first().map_or("no poll has ended since the wait began", String::as_str).to_owned(),
            );
        }
        match self.thresholds {
            Some(given) => look.standing(given),
            None => self.short_of_goal(look).unwrap_or(Standing::Within).max(look.standing(CAUGHT_UP)),
        }
    }

    fn short_of_goal(&mut self, look: &Look) -> Option<Standing> {
        let current = look.groups.iter().filter(|group| !group.summary.stale);
        let short = current.filter_map(|group| {
            let (name, partitions) = (&group.summary.name, group.partitions.as_deref()?);
            let goal = self.goals.entry((group.cluster.clone(), name.clone())).or_insert_with(|| Goal::of(partitions));
            let at = goal.first_short(partitions)?;
            Some(Standing::Over(format!(
                "group `{name}` has yet to read what was in partition {} of {}",
                at.partition, at.topic
            )))
        });
        short.max()
    }
}

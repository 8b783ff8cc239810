//! The group as Kafka keeps it: its members, generation and commits, and what `__consumer_offsets` shows of them.

use std::sync::Arc;

use tidemark_core::CommitJump;
use tidemark_types::Owner;

use crate::log::to_millis;
use crate::story::Seconds;

const SESSION_TIMEOUT: Seconds = 45;
const REBALANCE_TIME: Seconds = 2;

pub struct Membership {
    /// The index of the consumer.
    pub consumer: usize,
    pub identity: Arc<Owner>,
    /// Set once the member's process is gone.
    expires_at: Option<Seconds>,
}

#[derive(Clone, Default)]
pub struct Commit {
    pub offset: Option<usize>,
    pub changed_at: Seconds,
    /// The highest offset so far, and since when. No poll sees a commit that is deleted and returns before the next.
    pub highest: (usize, Seconds),
    pub written_at: Seconds,
    /// If the last write did not change the offset, the time since the write before.
    pub repeated_after: Option<Seconds>,
    pub jump: Option<Arc<CommitJump>>,
    deleted_offset: Option<usize>,
}

#[derive(Default)]
pub struct Coordinator {
    pub members: Vec<Membership>,
    pub generation: i32,
    pub commits: Vec<Commit>,
    /// When each rebalance began.
    pub rebalances: Vec<Seconds>,
    /// When each member left or was replaced.
    pub exits: Vec<(Seconds, Arc<Owner>)>,
    joins: usize,
}

impl Coordinator {
    pub fn new(partitions: usize) -> Self {
        Self { commits: vec![Commit::default(); partitions], ..Self::default() }
    }

    pub fn join(&mut self, consumer: usize, is_static: bool, now: Seconds) -> Arc<Owner> {
        self.joins += 1;
        let identity = Arc::new(Owner {
            member_id: format!("member-{:04}", self.joins).into(),
            client_id: format!("app-{consumer}").into(),
            host: format!("/10.0.0.{consumer}").into(),
            instance_id: is_static.then(|| format!("app-{consumer}").into()),
        });
        let member = Membership { consumer, identity: identity.clone(), expires_at: None };
        match self.members.iter_mut().find(|earlier| is_static && earlier.consumer == consumer) {
            Some(earlier) => self.exits.push((now, std::mem::replace(earlier, member).identity)),
            None => {
                self.members.push(member);
                self.rebalance(now);
            }
        }
        identity
    }

    /// A member that does not say goodbye stays until its session times out.
    pub fn leave(&mut self, identity: &Owner, says_goodbye: bool, now: Seconds) {
        for member in self.members.iter_mut().filter(|member| *member.identity == *identity) {
            member.expires_at = Some(if says_goodbye { now } else { now + SESSION_TIMEOUT });
        }
        self.expire_members(now);
    }

    pub fn expire_members(&mut self, now: Seconds) {
        let before = self.exits.len();
        let expired = self.members.extract_if(.., |member| member.expires_at.is_some_and(|at| at <= now));
        self.exits.extend(expired.map(|member| (now, member.identity)));
        if self.exits.len() > before {
            self.rebalance(now);
        }
    }

    fn rebalance(&mut self, now: Seconds) {
        self.generation += 1;
        self.rebalances.push(now);
    }

    pub fn is_rebalancing(&self, now: Seconds) -> bool {
        !self.members.is_empty() && self.rebalances.last().is_some_and(|at| now - at < REBALANCE_TIME)
    }

    pub fn owner(&self, partition: usize, now: Seconds) -> Option<&Membership> {
        self.members.get(partition.checked_rem(self.members.len())?).filter(|_| !self.is_rebalancing(now))
    }

    pub fn commit(&mut self, partition: usize, offset: usize, now: Seconds) {
        let has_no_members = self.generation > 0 && self.members.is_empty();
        let commit = &mut self.commits[partition];
        let before = commit.offset.or(commit.deleted_offset.take());
        if offset > commit.highest.0 {
            commit.highest = (offset, now);
        }
        match before {
            Some(from) if offset < from => commit.jump = None,
            Some(from) if offset > from && (has_no_members || commit.offset.is_none()) => {
                let (from, to) = (from as i64, offset as i64);
                commit.jump = Some(Arc::new(CommitJump { at: to_millis(now), from, to, was_deleted: !has_no_members }));
            }
            _ => {}
        }
        commit.repeated_after = (commit.offset == Some(offset)).then_some(now - commit.written_at);
        if commit.offset != Some(offset) {
            commit.changed_at = now;
        }
        (commit.offset, commit.written_at) = (Some(offset), now);
    }

    pub fn delete_commits(&mut self, whole_group: bool, now: Seconds) {
        for commit in &mut self.commits {
            *commit =
                Commit { deleted_offset: commit.offset, changed_at: now, highest: commit.highest, ..Commit::default() };
        }
        if whole_group {
            self.generation = 0;
        }
    }

    pub fn exists(&self) -> bool {
        self.generation > 0 || self.commits.iter().any(|commit| commit.offset.is_some())
    }
}

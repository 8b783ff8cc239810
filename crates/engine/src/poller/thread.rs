//! The loop of a cluster's thread: follows the lease, polls or mirrors, and recovers after a panic.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::{Duration, Instant};

use tidemark_core::leases::LeaseStatus;
use tidemark_store::{Error, Fence};

use super::context::PollerContext;
use super::judge::ClusterJudge;
use super::mirror::{SyncState, has_waited_in_vain, mirror, must_poll_locally, share_report};
use super::poll::{Poller, publish_failure};
use super::reader::ClusterReader;
use crate::clock;
use crate::cluster::ClusterHandle;

/// The lease and the stored polls are checked four times in each refresh period, and at least this often.
const MAX_CHECK_INTERVAL: Duration = Duration::from_secs(1);
const PANIC_ERROR: &str = "the poller panicked and is being restarted; Tidemark's log has the cause";

/// Starts the cluster's thread. After a panic, it continues with a new reader and with the judge that the store holds.
pub fn spawn<R: ClusterReader>(
    context: PollerContext,
    judge: ClusterJudge,
    new_reader: impl Fn(&ClusterHandle) -> R + Send + 'static,
) -> std::io::Result<()> {
    let mut first_judge = Some(judge);
    context.supervisor.clone().spawn_thread(format!("poller:{}", context.cluster.name), move || {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let (judge, sync) =
                first_judge.take().map_or_else(|| recover(&context), |judge| (judge, SyncState::InSync));
            let poller = Poller::new(context.clone(), new_reader(&context.cluster), judge);
            PollerLoop { poller, fence: None, sync }.run();
        }));
        if let Err(panic) = outcome {
            // This failure is not shared. The other replicas see a silent holder, and so they poll for themselves.
            publish_failure(&context, PANIC_ERROR.to_owned(), Duration::ZERO);
            context.cluster.publish(|published| published.counts.failures += 1);
            context.poll_ended.send_replace(());
            resume_unwind(panic);
        }
    })
}

/// Reloads the judge and the history's memory from the store, because a panic may have left either half updated.
fn recover(context: &PollerContext) -> (ClusterJudge, SyncState) {
    let cluster = &context.cluster;
    let restored = context.runtime.block_on(async {
        context.background_writes.close();
        context.background_writes.wait().await;
        context.background_writes.reopen();
        // While the store fails, memory is the only copy of the unsaved polls, so it is not replaced.
        cluster.history.save().await?;
        ClusterJudge::restore(&cluster.history, &cluster.rules()).await
    });
    cluster.history.set_fence(None);
    match restored {
        Ok(judge) => (judge, SyncState::InSync),
        Err(error) => {
            tracing::error!("cluster `{}` restarts without replaying its last polls: {error}", cluster.name);
            let judge = ClusterJudge::from_checkpoint_only(&cluster.history, cluster.published().snapshot);
            (context.runtime.block_on(judge), SyncState::Diverged)
        }
    }
}

struct PollerLoop<R> {
    poller: Poller<R>,
    /// The fence of the cluster's lease, while this replica holds it.
    fence: Option<Fence>,
    sync: SyncState,
}

impl<R: ClusterReader> PollerLoop<R> {
    fn run(mut self) {
        let context = self.poller.context.clone();
        let started_at = Instant::now();
        let mut was_failing = false;
        loop {
            let outcome = self.follow_lease();
            if let Some(error) = outcome.as_ref().err().filter(|_| !was_failing) {
                tracing::error!("cluster `{}` cannot be read from the database: {error}", context.cluster.name);
            }
            was_failing = outcome.is_err();
            self.poller.reader.keep_alive();
            let mut interval = (self.poller.schedule.refresh / 4).min(MAX_CHECK_INTERVAL);
            if self.fence.is_some()
                || must_poll_locally(&context, self.sync)
                || has_waited_in_vain(&context, started_at)
            {
                self.poll_if_due();
                interval = interval.min(self.poller.schedule.next_poll_at.saturating_duration_since(Instant::now()));
            }
            if !context.supervisor.sleep(interval) {
                return;
            }
        }
    }

    fn poll_if_due(&mut self) {
        if Instant::now() < self.poller.schedule.next_poll_at {
            return;
        }
        if self.sync == SyncState::InSync {
            self.sync = SyncState::PollingLocally { until_seq: self.poller.context.cluster.history.next_seq() };
        }
        self.poller.poll_and_schedule();
        if let Some(fence) = self.fence.filter(|_| self.poller.context.store.is_shared()) {
            share_report(&self.poller.context, fence);
        }
    }

    /// Takes the cluster over or releases it when its lease changes, and mirrors it while another replica holds it.
    fn follow_lease(&mut self) -> Result<(), Error> {
        let PollerContext { cluster, store, .. } = &self.poller.context;
        let fence = match self.poller.context.lease_status() {
            LeaseStatus::Held { epoch, .. } => Some(Fence { lease_id: cluster.history.cluster_id, epoch }),
            LeaseStatus::Unreadable | LeaseStatus::NotHeld => None,
        };
        if fence.is_some() && fence == self.fence {
            return Ok(());
        }
        if self.fence.take().is_some() {
            cluster.history.set_fence(None);
            tracing::info!("this replica no longer holds the lease of cluster `{}`", cluster.name);
        }
        if fence.is_some() && self.sync != SyncState::InSync {
            self.sync = SyncState::Diverged;
        }
        if store.is_shared() {
            mirror(&mut self.poller, &mut self.sync)?;
        }
        if let Some(fence) = fence {
            self.take_over(fence);
        }
        Ok(())
    }

    fn take_over(&mut self, fence: Fence) {
        let PollerContext { cluster, store, .. } = &self.poller.context;
        if let Some(snapshot) = self.poller.judge.last_snapshot() {
            clock::advance_to(snapshot.observation.at);
        }
        cluster.history.set_fence(Some(fence));
        if store.is_shared() {
            tracing::info!("this replica polls cluster `{}`", cluster.name);
        }
        self.fence = Some(fence);
        self.sync = SyncState::Diverged;
        self.poller.schedule.next_poll_at = Instant::now();
    }
}

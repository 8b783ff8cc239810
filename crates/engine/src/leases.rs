//! The duties that this replica holds. With SQLite that is all of them, for good.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tidemark_core::sharing::{self, Duty, Replica};
use tidemark_store::{Error, Fence, Store};
use tidemark_types::{Millis, Name};
use tokio::time::{Instant, timeout};

use crate::clock::uptime;
use crate::lock;

const RENEWALS_IN_LEASE: u32 = 6;

pub struct Leases {
    /// `None` where the database is not shared.
    pub replica: Option<Name>,
    standing: Mutex<Standing>,
    keeper: tokio::sync::Mutex<Option<Keeper>>,
}

#[derive(Default)]
struct Standing {
    fences: Vec<Fence>,
    /// Until this uptime no other replica can have taken them.
    sure_until: Millis,
    /// No other was on the roll when it was last read.
    is_alone: bool,
    /// Some replica on it has other clusters in its settings.
    has_strangers: bool,
}

/// Keeps a replica on the roll, and its share of the duties in its hands.
struct Keeper {
    store: Store,
    me: Replica,
    name: Name,
    duties: Vec<Duty>,
    lease: Millis,
    /// Since when every renewal has succeeded.
    in_touch_since: Option<Instant>,
    failures: u32,
}

impl Leases {
    pub async fn start(store: &Store, duties: Vec<Duty>, name: Name, lease: Millis) -> Result<Arc<Self>, Error> {
        if !store.is_shared() {
            let mut standing = Standing { sure_until: Millis::MAX, is_alone: true, ..Standing::default() };
            for duty in duties {
                standing.fences.push(store.seize(duty).await?);
            }
            return Ok(Arc::new(Self { replica: None, standing: Mutex::new(standing), keeper: Default::default() }));
        }
        let me = Replica { id: new_id(), crew: sharing::crew_of(&duties) };
        store.enlist(me, &name, lease).await?;
        let keeper =
            Keeper { store: store.clone(), me, name: name.clone(), duties, lease, in_touch_since: None, failures: 0 };
        let leases = Arc::new(Self { replica: Some(name), standing: Mutex::default(), keeper: Some(keeper).into() });
        tokio::spawn(leases.clone().keep(Duration::from_millis(lease as u64) / RENEWALS_IN_LEASE));
        Ok(leases)
    }

    /// As last heard. A write under it is safe even if it has since been lost; a page is not, and needs `is_sure`.
    pub fn fence(&self, duty: Duty) -> Option<Fence> {
        lock(&self.standing).fences.iter().copied().find(|fence| fence.duty == duty)
    }

    pub fn is_sure(&self) -> bool {
        uptime() < lock(&self.standing).sure_until
    }

    pub fn is_alone(&self) -> bool {
        lock(&self.standing).is_alone
    }

    pub fn notice(&self) -> Option<Name> {
        let text =
            "The replicas differ in their clusters. One of them judges all alerts, and knows only its own clusters.";
        lock(&self.standing).has_strangers.then(|| text.into())
    }

    /// The others need not wait for its leases to run out.
    pub async fn resign(&self) {
        let Some(keeper) = self.keeper.lock().await.take() else { return };
        if !keeper.store.is_away() {
            timeout(keeper.patience(), keeper.store.resign(keeper.me.id)).await.ok();
        }
    }

    async fn keep(self: Arc<Self>, period: Duration) {
        loop {
            let next = Instant::now() + period;
            match self.keeper.lock().await.as_mut() {
                Some(keeper) => keeper.round(&self.standing).await,
                None => return,
            }
            tokio::time::sleep_until(next).await;
        }
    }
}

fn new_id() -> i64 {
    rand::random_range(1..i64::MAX)
}

impl Keeper {
    fn patience(&self) -> Duration {
        Duration::from_millis(self.lease as u64) / 3
    }

    async fn round(&mut self, standing: &Mutex<Standing>) {
        let (began, patience) = (uptime(), self.patience());
        let renewed = timeout(patience, self.renew(standing)).await.unwrap_or(Err(Error::Away));
        self.note(&renewed);
        {
            let mut standing = lock(standing);
            // One that was alone has nobody to lose its duties to, unless it has slept through a lease.
            if renewed.is_ok() || (standing.is_alone && uptime() < standing.sure_until) {
                standing.sure_until = began + self.lease;
            }
        }
        // What this leaves undone, the next round sees on the roll.
        if renewed.is_ok() {
            timeout(patience, self.take_share(standing)).await.ok();
        }
    }

    async fn renew(&mut self, standing: &Mutex<Standing>) -> Result<(), Error> {
        if !self.store.renew(self.me.id, self.lease).await? {
            tracing::warn!("this replica was out of touch for too long, and has lost its leases");
            *lock(standing) = Standing::default();
            self.me.id = new_id();
            self.store.enlist(self.me, &self.name, self.lease).await?;
        }
        Ok(())
    }

    /// One late answer is no outage.
    fn note(&mut self, renewed: &Result<(), Error>) {
        self.failures = if renewed.is_ok() { 0 } else { self.failures.saturating_add(1) };
        self.in_touch_since = renewed.is_ok().then(|| self.in_touch_since.unwrap_or_else(Instant::now));
        match (renewed, self.store.is_away()) {
            (Err(error), false) if self.failures > 1 => tracing::error!("leases cannot be renewed: {error}"),
            (Ok(()), true) => tracing::info!("the database answers again"),
            _ => return,
        }
        self.store.set_away(renewed.is_err());
    }

    async fn take_share(&self, standing: &Mutex<Standing>) -> Result<(), Error> {
        // After an outage every lease has run out, and its holder must have time to return with what it has not saved.
        if self.in_touch_since.is_some_and(|since| since.elapsed().as_millis() as Millis >= self.lease) {
            self.store.strike_off_expired().await?;
        }
        let roll = self.store.roll().await?;
        let share = sharing::share(&roll, self.me, &self.duties);
        {
            let mut standing = lock(standing);
            standing.fences = share.kept.iter().map(|lease| Fence { duty: lease.duty, epoch: lease.epoch }).collect();
            standing.has_strangers = roll.replicas.iter().any(|replica| replica.crew != self.me.crew);
            standing.is_alone = roll.replicas.len() == 1;
        }
        for lease in share.to_take {
            let fence = self.store.take(lease, self.me.id).await?;
            lock(standing).fences.extend(fence);
        }
        if let Some(lease) = share.to_give_up { self.store.give_up(lease).await } else { Ok(()) }
    }
}

//! Reads a chart: from heads in memory, and from rollups or chunks.

use tidemark_core::history::Curve;
use tidemark_types::{History, Millis};

use crate::error::Result;
use crate::segments::Holding;
use crate::series::{self, StoredSeries};
use crate::sql::Session;
use crate::{Archive, Scope, rollups};

/// A rollup is used if it fills at least one in this many of the points asked for.
const COARSEST_SHARE: usize = 4;

/// One chart being read.
struct Reading<'a> {
    database: &'a mut Session,
    cluster_id: i64,
    scope: &'a Scope,
    sources: Vec<StoredSeries>,
    segments: Holding,
    /// The samples of the heads.
    unsealed: Curve,
}

impl Archive {
    /// At most `cap` points of `from..=to`; `None` if nothing of the scope is on record at all.
    pub async fn history(
        &self,
        scope: &Scope,
        from: Millis,
        to: Millis,
        cap: usize,
        now: Millis,
    ) -> Result<Option<History>> {
        let horizon = self.horizon(now);
        let from = from.max(horizon);
        let unsealed = self.unsealed_samples(scope);
        let mut database = self.store.readers.session().await?;
        let sources = series::find_all(&mut database, self.cluster_id, &scope.sources()).await?;
        if unsealed.is_none()
            && !sources.iter().any(|series| series.key.kind == scope.kind() && series.last_at >= horizon)
        {
            return Ok(None);
        }
        let unsealed = unsealed.unwrap_or_default();
        let segments = Holding::of(&mut database, self.cluster_id, &scope.anchor()).await?;
        let mut reading =
            Reading { database: &mut database, cluster_id: self.cluster_id, scope, sources, segments, unsealed };
        Ok(Some(reading.curve(from, to, cap).await?.into_history(cap)))
    }

    fn unsealed_samples(&self, scope: &Scope) -> Option<Curve> {
        let mut samples = None;
        for head in self.unsealed(&scope.sources()) {
            if head.series.iter().any(|(key, _)| key.kind == scope.kind()) {
                samples.get_or_insert_with(Curve::default).merge(scope.curve(&head.tracks(), &head.polls));
            }
        }
        samples
    }
}

impl Reading<'_> {
    async fn curve(&mut self, mut from: Millis, mut to: Millis, cap: usize) -> Result<Curve> {
        let enough = cap.div_ceil(COARSEST_SHARE) as i64;
        for step in rollups::STEPS {
            if (to - from) / step <= enough {
                continue;
            }
            let Some(curve) = self.rolled_up(step, from, to).await? else { break };
            let Some((first, last)) = curve.runs.first().zip(curve.runs.last()) else { return Ok(curve) };
            (from, to) = (from.max(first.from), to.min(last.to));
            if curve.points.len() as i64 >= enough
                && self.segments.have_more_polls(self.database, from..=to, cap).await?
            {
                return Ok(curve);
            }
        }
        self.samples(from, to).await
    }

    /// Whole steps come from the rollup and the ragged edges from samples, so that nothing outside leaks in.
    async fn rolled_up(&mut self, step: Millis, from: Millis, to: Millis) -> Result<Option<Curve>> {
        let Some(key) = self.scope.rolled_up_as() else { return Ok(None) };
        let id = match self.sources.iter().find(|series| series.key == key) {
            Some(series) => Some(series.id),
            None => series::id_of(self.database, self.cluster_id, &key).await?,
        };
        let Some(id) = id else { return Ok(None) };
        let (inner_from, inner_to) = ((from + step - 1) / step * step, (to + 1) / step * step - 1);
        let mut inner = rollups::read(self.database, id, step, inner_from, inner_to).await?;
        inner.merge(self.unsealed.clone());
        inner.clip(inner_from, inner_to);
        let mut curve = self.samples(from, inner_from - 1).await?;
        curve.merge(inner);
        curve.merge(self.samples(inner_to + 1, to).await?);
        curve.coarsen(step, 0);
        Ok(Some(curve))
    }

    async fn samples(&mut self, from: Millis, to: Millis) -> Result<Curve> {
        let mut curve = Curve::default();
        if from > to {
            return Ok(curve);
        }
        let sealed = self.segments.touching(self.database, from..=to).await?;
        for segment in sealed {
            curve.merge(self.scope.curve(&segment.tracks(self.database, &self.sources).await?, &segment.polls));
        }
        curve.merge(self.unsealed.clone());
        curve.clip(from, to);
        Ok(curve)
    }
}

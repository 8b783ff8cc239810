use tidemark_core::views;
use tidemark_types::{
    ApiError, ClusterDetail, ClusterQuery, Flows, FlowsQuery, TopicDetail, TopicQuery, Topics, TopicsQuery,
};

use super::not_found;
use crate::watched::Current;
use crate::{Engine, now};

impl Engine {
    pub fn topics(&self, query: &TopicsQuery) -> Result<Topics, ApiError> {
        let Current { snapshot, staleness } = self.cluster(query.cluster.as_deref())?.current(now())?;
        Ok(views::list_topics(&snapshot, query, staleness.is_some()))
    }

    pub fn topic(&self, query: &TopicQuery) -> Result<TopicDetail, ApiError> {
        let cluster = self.cluster(query.cluster.as_deref())?;
        let Current { snapshot, staleness } = cluster.current(now())?;
        views::topic_detail(&snapshot, query, staleness.is_some())
            .ok_or_else(|| not_found(cluster, format_args!("has no topic `{}`", query.name)))
    }

    pub fn cluster_detail(&self, query: &ClusterQuery) -> Result<ClusterDetail, ApiError> {
        let cluster = self.cluster(query.cluster.as_deref())?;
        let Current { snapshot, staleness } = cluster.current(now())?;
        let committers = cluster.commits.committers(snapshot.groups.keys(), now()).filter(|_| staleness.is_none());
        Ok(views::cluster_detail(cluster.name.clone(), &snapshot, committers, staleness.is_some()))
    }

    pub fn flows(&self, query: &FlowsQuery) -> Result<Flows, ApiError> {
        let Current { snapshot, staleness } = self.cluster(query.cluster.as_deref())?.current(now())?;
        Ok(views::flows(&snapshot, query, staleness.is_some()))
    }
}

//! Every view is a URL. Names travel in the query string, because `..` and `a/b` are legal group names.

use std::str::FromStr;

use leptos::prelude::*;
use leptos_router::NavigateOptions;
use leptos_router::hooks::{use_location, use_navigate};
pub use tidemark_types::paths;

use crate::site::Site;

/// A query string. The router's own decodes twice, which would make `a%2Fb` the same group as `a/b`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Params(Vec<(String, String)>);

impl Params {
    fn parse(query: &str) -> Self {
        Self(form_urlencoded::parse(query.as_bytes()).into_owned().collect())
    }

    pub fn all(&self, key: &str) -> Vec<String> {
        self.0.iter().filter(|(name, _)| name == key).map(|(_, value)| value.clone()).collect()
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.all(key).pop().filter(|value| !value.is_empty())
    }

    pub fn number<T: FromStr>(&self, key: &str) -> Option<T> {
        self.text(key)?.parse().ok()
    }

    /// A moment, unless it is beyond what a calendar can show.
    pub fn time(&self, key: &str) -> Option<i64> {
        self.number(key).filter(|time| (0..200_000_000_000_000).contains(time))
    }

    pub fn flag(&self, key: &str) -> bool {
        self.text(key).is_some()
    }

    pub fn and(mut self, key: &str, value: impl ToString) -> Self {
        self.0.push((key.to_owned(), value.to_string()));
        self
    }

    pub fn with(self, key: &str, value: impl ToString) -> Self {
        self.without(&[key]).and(key, value)
    }

    pub fn with_optional(self, key: &str, value: Option<impl ToString>) -> Self {
        value.into_iter().fold(self.without(&[key]), |params, value| params.and(key, value))
    }

    pub fn without(mut self, keys: &[&str]) -> Self {
        self.0.retain(|(name, _)| !keys.contains(&name.as_str()));
        self
    }

    pub fn only(mut self, keys: &[&str]) -> Self {
        self.0.retain(|(name, _)| keys.contains(&name.as_str()));
        self
    }

    pub fn pairs(&self) -> &[(String, String)] {
        &self.0
    }
}

type Navigate = Box<dyn Fn(&str, NavigateOptions) + Send + Sync>;

/// Where the viewer is, and the links from there.
#[derive(Clone, Copy)]
pub struct Address {
    base: StoredValue<String>,
    /// With the base.
    path: Memo<String>,
    params: Memo<Params>,
    navigate: StoredValue<Navigate>,
}

impl Address {
    pub fn of_location() -> Self {
        let location = use_location();
        Self {
            base: StoredValue::new(expect_context::<Site>().base),
            path: location.pathname,
            params: Memo::new(move |_| Params::parse(&location.search.get())),
            navigate: StoredValue::new(Box::new(use_navigate())),
        }
    }

    pub fn get() -> Self {
        expect_context()
    }

    pub fn params(self) -> Params {
        self.params.get()
    }

    pub fn is_at(self, path: &str) -> bool {
        self.path.get().trim_end_matches('/') == self.link(path, Params::default()).trim_end_matches('/')
    }

    pub fn link(self, path: &str, params: Params) -> String {
        with_query(self.base.get_value() + path, &params)
    }

    /// This page, with another query.
    pub fn here(self, params: Params) -> String {
        with_query(self.path.get(), &params)
    }

    /// Leads back here afterwards.
    pub fn sign_in(self) -> String {
        self.link(paths::SIGN_IN, Params::default().and("next", self.here(self.params())))
    }

    /// Keeps the moment, so that a link from the past stays in the past.
    pub fn group(self, cluster: &str, name: &str) -> String {
        self.link(paths::GROUP, in_cluster(cluster).and("name", name).with_optional("at", self.params().time("at")))
    }

    pub fn topic(self, cluster: &str, name: &str) -> String {
        self.link(paths::TOPIC, in_cluster(cluster).and("name", name))
    }

    pub fn team(self, name: &str) -> String {
        self.link(paths::OVERVIEW, Params::default().and("team", name))
    }

    pub fn go(self, link: &str) {
        self.navigate.with_value(|navigate| navigate(link, NavigateOptions { resolve: false, ..Default::default() }));
    }

    /// Changes the query without scrolling. With `replace`, Back skips the view that is left.
    pub fn change(self, replace: bool, change: impl FnOnce(Params) -> Params) {
        let link = untrack(|| self.here(change(self.params())));
        let options = NavigateOptions { resolve: false, replace, scroll: false, ..Default::default() };
        self.navigate.with_value(|navigate| navigate(&link, options));
    }
}

pub fn in_cluster(cluster: &str) -> Params {
    Params::default().and("cluster", cluster)
}

fn with_query(path: String, params: &Params) -> String {
    match form_urlencoded::Serializer::new(String::new()).extend_pairs(&params.0).finish() {
        query if query.is_empty() => path,
        query => format!("{path}?{query}"),
    }
}

//! One file for each page.

mod alerts;
mod changes;
mod cluster;
mod diagram;
mod group;
mod map;
mod overview;
mod people;
mod sign_in;
mod teams;
mod topic;
mod topics;
mod wall;

use leptos::prelude::*;
use tidemark_types::{ClusterQuery, Name};

pub use self::alerts::{alerts, backtest};
pub use self::changes::{audit, change, clean_up};
pub use self::cluster::cluster;
pub use self::group::group;
pub use self::map::map;
pub use self::overview::overview;
pub use self::people::people;
pub use self::sign_in::sign_in;
pub use self::teams::teams;
pub use self::topic::topic;
pub use self::topics::topics;
pub use self::wall::wall;
use crate::address::{Address, Params, paths};
use crate::backend::{self, Situation};
use crate::frame;
use crate::live::{Live, set_status};
use crate::widgets::notice::notice;
use crate::widgets::{heading, link, nothing, several, text};

pub fn not_found() -> AnyView {
    set_status(404);
    let home = link(Address::get().link(paths::OVERVIEW, Params::default()), text("", "See all groups"));
    let content = several([
        heading(None, || "No such page".to_owned(), nothing()),
        notice("Not found", "Tidemark has no page at this address.", home),
    ]);
    frame::page(|| "No such page".to_owned(), Live::new(ClusterQuery::default, backend::teams).contact(), content)
}

/// The cluster that a page about one cluster shows: the one in the URL, or the only one.
fn shown_cluster(situation: &Situation) -> Name {
    let only = || situation.clusters.first().map(|cluster| cluster.name.clone());
    Address::get().params().text("cluster").map(Name::from).or_else(only).unwrap_or_default()
}

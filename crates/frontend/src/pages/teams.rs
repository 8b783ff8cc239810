//! The teams, each with its own overview and wall.

use leptos::prelude::*;
use tidemark_types::{ClusterQuery, StatusCount, Team, Teams};

use crate::address::{Address, Params, paths};
use crate::live::Live;
use crate::routing::{Navigation, Page};
use crate::widgets::notice::notice;
use crate::widgets::table::{column, row, table};
use crate::widgets::{block, facts, figures, heading, link, name, nothing, row_link, several, status, text};
use crate::{backend, frame};

pub const PAGE: Page = Page { path: paths::TEAMS, view: page, navigation: Navigation::Link("Teams") };

const EXAMPLE: &str =
    "[[team]]\nname = \"payments\"\ngroups = [\"^billing\", \"^ledger-\"]\ncontact = \"#payments-oncall\"";

fn page() -> AnyView {
    let teams = Live::new(ClusterQuery::default, backend::teams);
    let title = || "Teams".to_owned();
    frame::page(
        title,
        teams.contact(),
        several([heading(None, title, nothing()), teams.main_view("of-list", |teams, _| listing(teams))]),
    )
}

fn listing(teams: &Teams) -> AnyView {
    if teams.teams.is_empty() {
        let example = view! { <pre>{EXAMPLE}</pre> }.into_any();
        return notice(
            "No teams yet",
            "Declare them in the file that --config names, and each gets its own overview and wall.",
            example,
        );
    }
    let address = Address::get();
    let team_row = |label: &str, params: Params, counts: &[StatusCount], team: Option<&Team>| {
        let counts = counts
            .iter()
            .map(|count| block("standing", [status(count.status), text("count", count.count.to_string())]));
        let cells = [
            row_link(address.link(paths::OVERVIEW, params.clone()), name(label)),
            block("standings", counts),
            team.and_then(|team| team.contact.as_deref()).map_or_else(figures::none, |contact| text("", contact)),
            team.and_then(runbook).unwrap_or_else(figures::none),
            link(address.link(paths::WALL, params), text("", "Wall")),
        ];
        row(label, cells)
    };
    let rows = teams.teams.iter().map(|standing| {
        team_row(
            &standing.team.name,
            Params::default().and("team", &standing.team.name),
            &standing.counts,
            Some(&standing.team),
        )
    });
    let unclaimed = team_row("No team", Params::default().and("no_team", 1), &teams.no_team, None);
    let columns = [
        column("Team", "lead"),
        column("Groups", "wide"),
        column("Contact", ""),
        column("Runbook", ""),
        column("Wall", ""),
    ];
    table("cards", "Teams", &columns, rows.chain([unclaimed]))
}

fn runbook(team: &Team) -> Option<AnyView> {
    team.runbook.clone().map(|href| view! { <a href=href rel="external noreferrer">"Open the runbook"</a> }.into_any())
}

/// Whom to call, and what to read.
pub fn team_card(team: &Team) -> AnyView {
    let particulars = [
        Some(("Team", link(Address::get().team(&team.name), text("", &*team.name)))),
        team.contact.as_deref().map(|contact| ("Contact", text("", contact))),
        runbook(team).map(|runbook| ("Runbook", runbook)),
    ];
    facts("particulars team", particulars.into_iter().flatten())
}

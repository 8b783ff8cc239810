//! A group's members, and its latest commits.

use leptos::prelude::*;
use tidemark_types::{Commit, Group, GroupDetail, Millis};

use crate::backend::Situation;
use crate::widgets::table::{column, row, table};
use crate::widgets::{figures, name, nothing, section, several, text};

pub fn members(detail: &GroupDetail, situation: &Situation) -> AnyView {
    several([roster(&detail.group), recent_commits(&detail.group.recent_commits, situation.now)])
}

fn roster(group: &Group) -> AnyView {
    if group.members.is_empty() {
        return nothing();
    }
    let columns = [
        column("Client", "lead"),
        column("Host", ""),
        column("Partitions", "number"),
        column("Member id", "apart wide"),
    ];
    let rows = group.members.iter().map(|member| {
        let identity = &member.identity;
        let held = if member.partitions == 0 { text("warn", "holds none") } else { figures::tally(member.partitions) };
        row(
            &identity.member_id,
            [
                name(&identity.client_id),
                text("mono", identity.address()),
                held,
                text("mono quiet", &*identity.member_id),
            ],
        )
    });
    let all = group.summary.member_count.unwrap_or(0);
    let cut = if all as usize > group.members.len() {
        text("quiet", format!("{} of {all}; filter the partitions to find others", group.members.len()))
    } else {
        nothing()
    };
    section("Members", cut, table("cards", "Members", &columns, rows))
}

fn recent_commits(commits: &[Commit], now: Millis) -> AnyView {
    if commits.is_empty() {
        return nothing();
    }
    let columns = [
        column("When", "lead"),
        column("Topic", ""),
        column("Partition", "number"),
        column("Offset", "number"),
        column("Metadata", "apart wide"),
    ];
    let rows = commits.iter().map(|commit| {
        let metadata = commit.metadata.as_deref().map_or_else(figures::none, |metadata| text("mono", metadata));
        row(
            commit.at,
            [
                figures::ago(Some(commit.at), now, " ago"),
                name(&commit.topic),
                text("", commit.partition.to_string()),
                figures::offset(Some(commit.offset)),
                metadata,
            ],
        )
    });
    view! { <details><summary>"Recent commits"</summary> {table("cards", "Recent commits", &columns, rows)}</details> }
        .into_any()
}

//! A group's members, and its latest commits.

use leptos::prelude::*;
use tidemark_types::{Commit, Group, GroupDetail, Millis};

use crate::backend::ServerInfo;
use crate::widgets::table::{column, row, table};
use crate::widgets::{figures, fragment, name, nothing, section, text};

pub fn members(detail: &GroupDetail, server_info: &ServerInfo) -> AnyView {
    fragment([member_table(&detail.group), recent_commits(&detail.group.recent_commits, server_info.now)])
}

fn member_table(group: &Group) -> AnyView {
    if group.members.is_empty() {
        return nothing();
    }
    let columns = [
        column("Client", "row-title"),
        column("Host", ""),
        column("Partitions", "number"),
        column("Instance id", "spaced"),
        column("Member id", "spaced wide"),
    ];
    let rows = group.members.iter().map(|member| {
        let identity = &member.identity;
        let assigned = match member.partitions {
            Some(0) => text("warn", "none assigned"),
            Some(count) => figures::known_count(count),
            None => text("muted", "unknown"),
        };
        row(
            &identity.member_id,
            [
                name(&identity.client_id),
                text("mono", identity.address()),
                assigned,
                identity.instance_id.as_deref().map_or_else(figures::none, name),
                text("mono muted", &*identity.member_id),
            ],
        )
    });
    let member_count = group.summary.member_count.unwrap_or(0);
    let truncation_note = if member_count as usize > group.members.len() {
        text("muted", format!("{} of {member_count}; filter the partitions to find others", group.members.len()))
    } else {
        nothing()
    };
    section("Members", truncation_note, table("cards", "Members", &columns, rows))
}

fn recent_commits(commits: &[Commit], now: Millis) -> AnyView {
    if commits.is_empty() {
        return nothing();
    }
    let columns = [
        column("When", "row-title"),
        column("Topic", ""),
        column("Partition", "number"),
        column("Offset", "number"),
        column("Metadata", "spaced wide"),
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

//! What can be done from a group's page. Whoever may not change it sees no control for that.

use leptos::prelude::*;
use tidemark_types::{EventKind, Events, GroupDetail, Partition, Rights, Status};

use super::group_name;
use crate::address::{Address, Params, paths};
use crate::live::Live;
use crate::widgets::controls::link_button;
use crate::widgets::{block, several};

pub fn actions(rights: Live<Rights>, detail: Live<GroupDetail>, happenings: Live<Events>) -> AnyView {
    let address = Address::get();
    rights.view_if_found("of-nothing", move |rights, _| {
        let (params, group) = (address.params(), address.params().only(&["cluster", "name"]));
        let (exists, stuck) = detail
            .part(|detail| (true, detail.worst.iter().find(is_stuck).map(|p| format!("{}:{}", p.topic, p.partition))));
        let change = |label, more: Params| link_button(label, address.link(paths::CHANGE, more));
        let restore = |label, at: i64| change(label, group.clone().and("action", "restore").and("at", at));
        let deleted_at = || {
            happenings.part(|found| Some(found.events.iter().find(|event| event.kind == EventKind::GroupDeleted)?.at))
        };
        let changes = match params.time("at") {
            _ if rights.change_refusal.is_some() => Vec::new(),
            _ if !exists => deleted_at().map(|at| restore("Restore it as it last was", at - 1)).into_iter().collect(),
            Some(at) => vec![restore("Restore to this moment", at)],
            None => {
                let skip = |place| {
                    change("Skip the stuck record", group.clone().and("action", "skip_record").and("topic", place))
                };
                stuck.map(skip).into_iter().chain([change("Change offsets", group.clone())]).collect()
            }
        };
        let named = params.clone().only(&["cluster"]).and("group", group_name(&params));
        let export = exists.then(|| {
            let href = address.link(paths::OFFSETS, named.clone().with_optional("at", params.time("at")));
            view! { <a class="button" href=href download="">"Export offsets"</a> }.into_any()
        });
        block(
            "tools",
            [several(changes), export.into_any(), link_button("Past changes", address.link(paths::CHANGES, named))],
        )
    })
}

/// Its consumer must be stopped first, which makes it `stopped`.
fn is_stuck(partition: &&Partition) -> bool {
    matches!(partition.status, Status::Stalled | Status::Stopped) && partition.committed.is_some()
}

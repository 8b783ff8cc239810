//! What can be done from a group's page. Whoever may not change it sees no control for that.

use leptos::prelude::*;
use tidemark_types::{GroupDetail, Partition, Rights, Status};

use super::group_name;
use crate::address::{Address, Params, paths};
use crate::live::Live;
use crate::widgets::controls::link_button;
use crate::widgets::{block, several};

pub fn actions(rights: Live<Rights>, detail: Live<GroupDetail>) -> AnyView {
    let address = Address::get();
    rights.view_if_found("of-nothing", move |rights, _| {
        let (params, group) = (address.params(), address.params().only(&["cluster", "name"]));
        let (exists, stuck) = detail
            .part(|detail| (true, detail.worst.iter().find(is_stuck).map(|p| format!("{}:{}", p.topic, p.partition))));
        let change = |label, more: Params| link_button(label, address.link(paths::CHANGE, more));
        let changes = match (params.time("at"), stuck) {
            _ if rights.change_refusal.is_some() => Vec::new(),
            (Some(at), _) => vec![change("Restore to this moment", group.and("action", "restore").and("at", at))],
            (None, stuck) => {
                let skip = stuck.map(|place| {
                    change("Skip the stuck record", group.clone().and("action", "skip_record").and("topic", place))
                });
                skip.into_iter()
                    .chain([change(
                        if exists { "Change offsets" } else { "Restore" },
                        group.with_optional("choose", (!exists).then_some("restore")),
                    )])
                    .collect()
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

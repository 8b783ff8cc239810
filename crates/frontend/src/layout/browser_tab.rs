//! Shows the number of groups in trouble in the title and icon of the browser tab.

use leptos::prelude::*;

use super::Freshness;
use crate::site::Site;

#[derive(Clone, Copy, PartialEq)]
enum TabState {
    Normal,
    Trouble(u32),
    Stale,
}

pub fn keep_updated(title: impl Fn() -> String + 'static, freshness: Freshness) {
    let normal_icon = expect_context::<Site>().asset("icon.svg");
    Effect::new(move |previous: Option<(String, TabState)>| {
        let state = freshness.server_info().map_or(TabState::Normal, |server_info| {
            match server_info.server_info.as_ref().map_or(0, |server_info| server_info.troubled) {
                _ if freshness.age(&server_info).all_stale => TabState::Stale,
                0 => TabState::Normal,
                troubled => TabState::Trouble(troubled),
            }
        });
        let current = (title(), state);
        if previous.as_ref() != Some(&current) {
            update_tab(&current.0, state, &normal_icon);
        }
        current
    });
}

fn update_tab(title: &str, state: TabState, normal_icon: &str) {
    let (prefix, icon) = match state {
        TabState::Normal => (String::new(), normal_icon.to_owned()),
        TabState::Trouble(count) => (format!("({count}) "), badge_icon("c62828", &count.min(99).to_string())),
        TabState::Stale => ("(stale) ".to_owned(), badge_icon("666666", "?")),
    };
    document().set_title(&format!("{prefix}{title} · Tidemark"));
    document().get_element_by_id("icon").and_then(|link| link.set_attribute("href", &icon).ok());
}

fn badge_icon(colour: &str, text: &str) -> String {
    format!(
        "data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 32 32'><rect width='32' height='32' rx='7' fill='%23{colour}'/>\
         <text x='16' y='24' font-family='sans-serif' font-size='22' font-weight='bold' text-anchor='middle' fill='white'>{text}</text></svg>"
    )
}

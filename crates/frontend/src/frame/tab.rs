//! The tab's title and icon carry the count in trouble.

use leptos::prelude::*;

use super::Freshness;
use crate::site::Site;

#[derive(Clone, Copy, PartialEq)]
enum Signal {
    Calm,
    Trouble(u32),
    Blind,
}

pub fn keep_current(title: impl Fn() -> String + 'static, freshness: Freshness) {
    let calm_icon = expect_context::<Site>().asset("icon.svg");
    Effect::new(move |before: Option<(String, Signal)>| {
        let signal = freshness.contact().map_or(Signal::Calm, |contact| {
            match contact.situation.as_ref().map_or(0, |situation| situation.troubled) {
                _ if freshness.age(&contact).all_stale => Signal::Blind,
                0 => Signal::Calm,
                troubled => Signal::Trouble(troubled),
            }
        });
        let now = (title(), signal);
        if before.as_ref() != Some(&now) {
            show(&now.0, signal, &calm_icon);
        }
        now
    });
}

fn show(title: &str, signal: Signal, calm_icon: &str) {
    let (prefix, icon) = match signal {
        Signal::Calm => (String::new(), calm_icon.to_owned()),
        Signal::Trouble(count) => (format!("({count}) "), badge("c62828", &count.min(99).to_string())),
        Signal::Blind => ("(stale) ".to_owned(), badge("666666", "?")),
    };
    document().set_title(&format!("{prefix}{title} · Tidemark"));
    document().get_element_by_id("icon").and_then(|link| link.set_attribute("href", &icon).ok());
}

fn badge(colour: &str, text: &str) -> String {
    format!(
        "data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 32 32'><rect width='32' height='32' rx='7' fill='%23{colour}'/>\
         <text x='16' y='24' font-family='sans-serif' font-size='22' font-weight='bold' text-anchor='middle' fill='white'>{text}</text></svg>"
    )
}

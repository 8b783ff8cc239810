//! The command palette: a search dialog that opens any group, topic or team.

use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use leptos::task::spawn_local;
use tidemark_types::{Match, MatchKind, SearchQuery};

use super::dialog::find_dialog;
use crate::backend;
use crate::navigator::Navigator;
use crate::widgets::{name, status};

const ID: &str = "palette";

pub fn open() {
    find_dialog(ID).and_then(|dialog| dialog.show_modal().ok());
}

#[derive(Clone, Copy)]
struct Palette {
    text: RwSignal<String>,
    /// The search text and its matches. The matches are `None` if the request failed.
    matches: RwSignal<(String, Option<Vec<Match>>)>,
    selected: RwSignal<usize>,
    navigator: Navigator,
}

impl Palette {
    /// `then_choose` opens the first match. It is set when the user presses Enter before the matches have arrived.
    fn search(self, text: String, then_choose: bool) {
        self.text.set(text.clone());
        spawn_local(async move {
            let found =
                backend::search(SearchQuery { q: text.clone() }).await.ok().and_then(|response| response.body.ok());
            if self.text.get_untracked() == text {
                self.matches.set((text, found.map(|found| found.matches)));
                self.selected.set(0);
                if then_choose {
                    self.choose(0);
                }
            }
        });
    }

    fn choose(self, index: usize) {
        let Some(found) = self.matches.get_untracked().1.and_then(|matches| matches.get(index).cloned()) else {
            return;
        };
        let cluster = found.cluster.unwrap_or_default();
        self.navigator.navigate_to(&untrack(|| match found.kind {
            MatchKind::Group => self.navigator.group_link(&cluster, &found.name),
            MatchKind::Topic => self.navigator.topic_link(&cluster, &found.name),
            MatchKind::Team => self.navigator.team_link(&found.name),
        }));
        find_dialog(ID).inspect(|dialog| dialog.close());
    }

    fn on_key(self, event: &KeyboardEvent) {
        let text = self.text.get_untracked();
        let (searched_text, matches) = self.matches.get_untracked();
        let last = matches.map_or(0, |matches| matches.len().saturating_sub(1));
        match event.key().as_str() {
            "ArrowDown" => self.selected.update(|selected| *selected = last.min(*selected + 1)),
            "ArrowUp" => self.selected.update(|selected| *selected = selected.saturating_sub(1)),
            "Enter" if searched_text == text => self.choose(self.selected.get_untracked()),
            "Enter" => self.search(text, true),
            _ => return,
        }
        event.prevent_default();
    }

    fn option(self, index: usize, found: Match) -> AnyView {
        let kind = match found.kind {
            MatchKind::Group => "group",
            MatchKind::Topic => "topic",
            MatchKind::Team => "team",
        };
        let location = found.cluster.map_or(kind.to_owned(), |cluster| format!("{kind} · {cluster}"));
        view! {
            <li id=format!("match-{index}") role="option" aria-selected=move || (self.selected.get() == index).to_string() on:click=move |_| self.choose(index)>
                {name(&found.name)} {found.status.map(status)} <span class="muted">{location}</span>
            </li>
        }
        .into_any()
    }
}

pub fn palette() -> AnyView {
    let palette = Palette {
        text: RwSignal::default(),
        matches: RwSignal::new((String::new(), Some(Vec::new()))),
        selected: RwSignal::new(0),
        navigator: Navigator::get(),
    };
    let matches = move || palette.matches.get().1;
    let has_matches = move || matches().is_some_and(|matches| !matches.is_empty());
    let options = move || {
        matches().into_iter().flatten().enumerate().map(|(index, found)| palette.option(index, found)).collect_view()
    };
    let note = move || {
        matches().map_or(Some("Tidemark is not responding."), |matches| matches.is_empty().then_some("No match."))
    };
    view! {
        <dialog id=ID class="palette" aria-label="Jump to" on:close=move |_: leptos::ev::Event| palette.text.set(String::new())>
            <input
                type="text" role="combobox" aria-label="Group, topic or team" placeholder="Group, topic or team" autocomplete="off"
                aria-controls="matches"
                aria-expanded=move || has_matches().to_string()
                aria-activedescendant=move || has_matches().then(|| format!("match-{}", palette.selected.get()))
                prop:value=palette.text
                on:focus=move |event| palette.search(event_target_value(&event), false)
                on:input=move |event| palette.search(event_target_value(&event), false)
                on:keydown=move |event| palette.on_key(&event)
            />
            <ul id="matches" role="listbox" aria-label="Matches" hidden=move || !has_matches()>{options}</ul>
            <form method="dialog"><span class="muted">{note}</span> <button>"Close"</button></form>
        </dialog>
    }
    .into_any()
}

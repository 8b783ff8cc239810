//! Changing offsets: choose, preview, apply, and go back.

pub mod audit;
pub mod clean_up;
mod moves;
mod request;

use leptos::prelude::*;
use tidemark_types::{ApplyOrder, AuditEntry, ChangeRequest, Preview, RightsQuery, words};

use crate::act::Act;
use crate::address::{Address, Params, paths};
use crate::live::Live;
use crate::routing::{Navigation, Page};
use crate::widgets::form::{button, form, input, submit};
use crate::widgets::notice::{notice, sentence};
use crate::widgets::{block, heading, nothing, section, several, text};
use crate::{backend, frame};

pub const PAGE: Page = Page { path: paths::CHANGE, view: page, navigation: Navigation::Under(paths::CHANGES) };

#[derive(Clone, Default)]
enum Stage {
    #[default]
    Choosing,
    Previewed(Box<ChangeRequest>, Preview),
    Applied(Vec<AuditEntry>),
}

#[derive(Clone, Copy)]
struct Flow {
    stage: RwSignal<Stage>,
    previewing: Act,
    applying: Act,
}

impl Flow {
    /// A plan that no longer matches the form must not be there to apply.
    fn forget(self) {
        self.stage.set(Stage::Choosing);
        self.applying.clear();
    }

    fn preview(self, request: ChangeRequest) {
        self.forget();
        self.previewing.run(backend::preview_change(request.clone()), move |preview| {
            self.stage.try_set(Stage::Previewed(request.into(), preview));
            Ok(String::new())
        });
    }

    fn apply(self, order: ApplyOrder) {
        self.applying.run(backend::apply_change(order), move |done| {
            self.stage.try_set(Stage::Applied(done.entries));
            Ok(String::new())
        });
    }
}

fn title(params: &Params) -> String {
    match params.all("name").as_slice() {
        [name] if params.flag("undo") => format!("Undo a change to {name}"),
        [name] => format!("Change the offsets of {name}"),
        names => format!("Change {}", words::count(names.len(), "group")),
    }
}

fn page() -> AnyView {
    let (address, flow) =
        (Address::get(), Flow { stage: RwSignal::default(), previewing: Act::new(), applying: Act::new() });
    let query = move || RightsQuery {
        cluster: address.params().text("cluster"),
        group: address.params().text("name").unwrap_or_default(),
    };
    let rights = Live::new(query, backend::rights);
    let up = Signal::derive(move || address.link(paths::GROUP, address.params().only(&["cluster", "name"])));
    let refusal = rights.main_view("of-nothing", |rights, _| {
        rights
            .change_refusal
            .as_deref()
            .map_or_else(nothing, |why| block("barred", [notice("Not allowed", sentence(why), nothing())]))
    });
    // A link that says what to do is previewed at once, which changes nothing.
    Effect::new(move || match request::of_link(&address.params()) {
        Some(request) => untrack(|| flow.preview(request)),
        None => flow.forget(),
    });
    let chooser =
        move || request::chooser(address.params(), move |request| flow.preview(request), move || flow.forget());
    let stage = move || match flow.stage.get() {
        Stage::Choosing => nothing(),
        Stage::Previewed(request, preview) => previewed(*request, &preview, flow),
        Stage::Applied(entries) => section("Result", nothing(), several(entries.iter().map(audit::entry_in_full))),
    };
    let steps =
        block("steps", [chooser.into_any(), flow.previewing.outcome(), stage.into_any(), flow.applying.outcome()]);
    let content = several([heading(Some(("Group", up)), move || title(&address.params()), nothing()), refusal, steps]);
    frame::page(move || title(&address.params()), rights.contact(), content)
}

fn previewed(request: ChangeRequest, preview: &Preview, flow: Flow) -> AnyView {
    let (id, again) = (preview.id.to_string(), button("Preview again", move || flow.preview(request.clone())));
    let apply = match preview.plans.iter().any(|plan| plan.refusal.is_some()) {
        true => block("fields", [again]),
        false => form(
            "fields",
            [input("Comment", "comment", None, Some("for the audit log")), submit("Apply"), again],
            move |fields| {
                flow.apply(ApplyOrder { preview: id.clone(), comment: fields.get("comment") });
            },
        ),
    };
    section(
        "Preview",
        text("quiet", "Nothing has changed yet."),
        several(preview.plans.iter().map(moves::plan).chain([apply])),
    )
}

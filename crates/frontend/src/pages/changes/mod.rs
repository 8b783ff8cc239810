//! The page that changes offsets: choose a change, preview it and apply it.

pub mod audit;
pub mod clean_up;
mod plan;
mod request;

use leptos::prelude::*;
use tidemark_types::{ApplyRequest, AuditEntry, ChangeRequest, PermissionsQuery, Preview, formatting};

use crate::api_resource::ApiResource;
use crate::mutation::{Feedback, Mutation};
use crate::navigator::{Navigator, Params, paths};
use crate::routing::{Navigation, Page};
use crate::widgets::form::{button, form, input, submit};
use crate::widgets::notice::{notice, to_sentence};
use crate::widgets::{block, fragment, heading, nothing, section, text};
use crate::{backend, layout};

pub const PAGE: Page = Page { path: paths::CHANGE, view: page, navigation: Navigation::Under(paths::CHANGES) };

#[derive(Clone, Default)]
enum Stage {
    #[default]
    Choosing,
    Previewed(Box<ChangeRequest>, Preview),
    Applied(Vec<AuditEntry>),
}

#[derive(Clone, Copy)]
struct ChangeState {
    stage: RwSignal<Stage>,
    previewing: Mutation,
    applying: Mutation,
}

impl ChangeState {
    /// Discards the preview, so that a plan that does not match the form cannot be applied.
    fn discard_preview(self) {
        self.stage.set(Stage::Choosing);
        self.applying.clear();
    }

    fn preview(self, request: ChangeRequest) {
        self.discard_preview();
        self.previewing.run(backend::preview_change(request.clone()), move |preview| {
            self.stage.try_set(Stage::Previewed(request.into(), preview));
            Feedback::Success(String::new())
        });
    }

    fn apply(self, request: ApplyRequest) {
        self.applying.run(backend::apply_change(request), move |audit_log| {
            self.stage.try_set(Stage::Applied(audit_log.entries));
            Feedback::Success(String::new())
        });
    }
}

fn title(params: &Params) -> String {
    match params.all("name").as_slice() {
        [name] if params.flag("undo") => format!("Undo a change to {name}"),
        [name] => format!("Change the offsets of {name}"),
        names => format!("Change {}", formatting::format_count(names.len(), "group")),
    }
}

fn page() -> AnyView {
    let navigator = Navigator::get();
    let state = ChangeState { stage: RwSignal::default(), previewing: Mutation::new(), applying: Mutation::new() };
    let query = move || PermissionsQuery {
        cluster: navigator.params().text("cluster"),
        group: navigator.params().text("name").unwrap_or_default(),
    };
    let permissions = ApiResource::new(query, backend::rights);
    let up = Signal::derive(move || navigator.link(paths::GROUP, navigator.params().only(&["cluster", "name"])));
    let refusal = permissions.main_view("skeleton-hidden", |permissions, _| {
        permissions.change_refusal.as_deref().map_or_else(nothing, |reason| {
            block("not-allowed", [notice("Not allowed", to_sentence(reason), nothing())])
        })
    });
    // If the URL specifies a change, preview it at once. A preview changes nothing.
    Effect::new(move || match request::from_url(&navigator.params()) {
        Some(request) => untrack(|| state.preview(request)),
        None => state.discard_preview(),
    });
    let request_form = move || {
        request::request_form(
            navigator.params(),
            move |request| state.preview(request),
            move || state.discard_preview(),
        )
    };
    let stage = move || match state.stage.get() {
        Stage::Choosing => nothing(),
        Stage::Previewed(request, preview) => preview_section(*request, &preview, state),
        Stage::Applied(entries) => section("Result", nothing(), fragment(entries.iter().map(audit::applied_entry))),
    };
    let steps = block(
        "steps",
        [request_form.into_any(), state.previewing.outcome(), stage.into_any(), state.applying.outcome()],
    );
    let content =
        fragment([heading(Some(("Group", up)), move || title(&navigator.params()), nothing()), refusal, steps]);
    layout::page(move || title(&navigator.params()), permissions.server_info(), content)
}

fn preview_section(request: ChangeRequest, preview: &Preview, state: ChangeState) -> AnyView {
    let id = preview.id.to_string();
    let preview_again = button("Preview again", move || state.preview(request.clone()));
    let apply = match preview.plans.iter().any(|plan| plan.refusal.is_some()) {
        true => block("fields", [preview_again]),
        false => form(
            "fields",
            [input("Comment", "comment", None, Some("for the audit log")), submit("Apply"), preview_again],
            move |fields| {
                state.apply(ApplyRequest { preview: id.clone(), comment: fields.get("comment") });
            },
        ),
    };
    section(
        "Preview",
        text("muted", "Nothing has changed yet."),
        fragment(preview.plans.iter().map(plan::plan_view).chain([apply])),
    )
}

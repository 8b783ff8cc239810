//! Runs a request that changes something on the server, and shows its progress and result.

use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::backend::PageResponse;
use crate::connection::ServerConnection;
use crate::navigator::{Navigator, Params};
use crate::widgets::notice::to_sentence;

#[derive(Clone, Default)]
enum Progress {
    #[default]
    Idle,
    Busy,
    Ended(Feedback),
}

/// The text to show when a request has ended.
#[derive(Clone)]
pub enum Feedback {
    Success(String),
    /// The request was carried out, but may not have the effect that the user wants.
    Warning(String),
    Failure(String),
}

#[derive(Clone, Copy)]
pub struct Mutation {
    progress: RwSignal<Progress>,
    /// Rises when a request is forgotten, so that its response is ignored.
    generation: StoredValue<u64>,
    connection: ServerConnection,
}

impl Mutation {
    /// The mutation is forgotten when the page moves to another group, because its result is about this one.
    pub fn new() -> Self {
        let mutation = Self {
            progress: RwSignal::default(),
            generation: StoredValue::new(0),
            connection: ServerConnection::get(),
        };
        let navigator = Navigator::get();
        Effect::new(move |last: Option<Params>| {
            let subject = navigator.params().only(&["cluster", "name"]);
            if last.is_some_and(|last| last != subject) {
                mutation.forget();
            }
            subject
        });
        mutation
    }

    /// `describe` turns the response into the text to show. A call during a running request does nothing.
    pub fn run<T>(
        self,
        request: impl Future<Output = Result<PageResponse<T>, ServerFnError>> + 'static,
        describe: impl FnOnce(T) -> Feedback + 'static,
    ) {
        if self.is_busy() {
            return;
        }
        self.progress.set(Progress::Busy);
        let generation = self.generation.get_value();
        spawn_local(async move {
            let response = request.await;
            self.connection.refetch();
            if self.generation.try_get_value() != Some(generation) {
                return;
            }
            let feedback = match response.map(|response| response.body) {
                Ok(Ok(body)) => describe(body),
                Ok(Err(error)) => Feedback::Failure(to_sentence(&error.message)),
                Err(_) => Feedback::Failure(
                    "Tidemark did not respond. Check whether the action was carried out before you try again."
                        .to_owned(),
                ),
            };
            self.progress.try_set(Progress::Ended(feedback));
        });
    }

    /// Removes the message, and ignores the response to a running request.
    pub fn forget(self) {
        self.generation.update_value(|generation| *generation += 1);
        self.progress.set(Progress::Idle);
    }

    pub fn is_busy(self) -> bool {
        matches!(self.progress.get_untracked(), Progress::Busy)
    }

    pub fn outcome(self) -> AnyView {
        let class_and_text = move || match self.progress.get() {
            Progress::Idle => ("outcome", String::new()),
            Progress::Busy => ("outcome muted", "Working…".to_owned()),
            Progress::Ended(Feedback::Success(text)) => ("outcome", text),
            Progress::Ended(Feedback::Warning(text)) => ("outcome warn", text),
            Progress::Ended(Feedback::Failure(text)) => ("outcome bad", text),
        };
        view! { <p class=move || class_and_text().0 aria-live="polite">{move || class_and_text().1}</p> }.into_any()
    }
}

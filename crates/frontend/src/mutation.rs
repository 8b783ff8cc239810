//! Runs a request that changes something on the server, and shows its progress and result.

use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::backend::PageResponse;
use crate::connection::ServerConnection;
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
    connection: ServerConnection,
}

impl Mutation {
    pub fn new() -> Self {
        Self { progress: RwSignal::default(), connection: ServerConnection::get() }
    }

    /// `describe` turns the response into the text to show. A call during a running request does nothing.
    pub fn run<T>(
        self,
        request: impl Future<Output = Result<PageResponse<T>, ServerFnError>> + 'static,
        describe: impl FnOnce(T) -> Feedback + 'static,
    ) {
        if matches!(self.progress.get_untracked(), Progress::Busy) {
            return;
        }
        self.progress.set(Progress::Busy);
        spawn_local(async move {
            let feedback = match request.await.map(|response| response.body) {
                Ok(Ok(body)) => describe(body),
                Ok(Err(error)) => Feedback::Failure(to_sentence(&error.message)),
                Err(_) => Feedback::Failure(
                    "Tidemark did not respond. Check whether the action was carried out before you try again."
                        .to_owned(),
                ),
            };
            self.progress.try_set(Progress::Ended(feedback));
            self.connection.refetch();
        });
    }

    pub fn clear(self) {
        self.progress.set(Progress::Idle);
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

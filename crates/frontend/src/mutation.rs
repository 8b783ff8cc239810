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
    Done(String),
    Failed(String),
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
        describe: impl FnOnce(T) -> Result<String, String> + 'static,
    ) {
        if matches!(self.progress.get_untracked(), Progress::Busy) {
            return;
        }
        self.progress.set(Progress::Busy);
        spawn_local(async move {
            let result = match request.await.map(|response| response.body) {
                Ok(Ok(body)) => describe(body),
                Ok(Err(error)) => Err(to_sentence(&error.message)),
                Err(_) => {
                    Err("Tidemark did not respond. Check whether the action was carried out before you try again."
                        .to_owned())
                }
            };
            self.progress.try_set(result.map_or_else(Progress::Failed, Progress::Done));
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
            Progress::Done(text) => ("outcome", text),
            Progress::Failed(text) => ("outcome bad", text),
        };
        view! { <p class=move || class_and_text().0 aria-live="polite">{move || class_and_text().1}</p> }.into_any()
    }
}

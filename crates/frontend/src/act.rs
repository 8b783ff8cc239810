//! Asks the server to do something, and shows how that went.

use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::backend::Answer;
use crate::pulse::Pulse;
use crate::widgets::notice::sentence;

#[derive(Clone, Default)]
enum Progress {
    #[default]
    Idle,
    Busy,
    Done(String),
    Failed(String),
}

#[derive(Clone, Copy)]
pub struct Act {
    progress: RwSignal<Progress>,
    pulse: Pulse,
}

impl Act {
    pub fn new() -> Self {
        Self { progress: RwSignal::default(), pulse: Pulse::get() }
    }

    /// `tell` puts the answer into words. A second press while one is under way does nothing.
    pub fn run<T>(
        self,
        doing: impl Future<Output = Result<Answer<T>, ServerFnError>> + 'static,
        tell: impl FnOnce(T) -> Result<String, String> + 'static,
    ) {
        if matches!(self.progress.get_untracked(), Progress::Busy) {
            return;
        }
        self.progress.set(Progress::Busy);
        spawn_local(async move {
            let told = match doing.await.map(|answer| answer.body) {
                Ok(Ok(body)) => tell(body),
                Ok(Err(error)) => Err(sentence(&error.message)),
                Err(_) => Err("Tidemark did not answer, so this may or may not have been done.".to_owned()),
            };
            self.progress.try_set(told.map_or_else(Progress::Failed, Progress::Done));
            self.pulse.fetch_again();
        });
    }

    pub fn clear(self) {
        self.progress.set(Progress::Idle);
    }

    pub fn outcome(self) -> AnyView {
        let shown = move || match self.progress.get() {
            Progress::Idle => ("outcome", String::new()),
            Progress::Busy => ("outcome quiet", "Working…".to_owned()),
            Progress::Done(text) => ("outcome", text),
            Progress::Failed(text) => ("outcome bad", text),
        };
        view! { <p class=move || shown().0 aria-live="polite">{move || shown().1}</p> }.into_any()
    }
}

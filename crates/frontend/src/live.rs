//! An answer that keeps itself current, and keeps its last good value when the server is away.

use std::sync::Arc;

use leptos::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tidemark_types::{ApiError, ErrorCode};

use crate::backend::{Answer, Situation};
use crate::pulse::Pulse;
use crate::widgets::notice;

#[cfg(feature = "hydrate")]
const PATIENCE_MS: u32 = 20_000;

pub trait Data: Serialize + DeserializeOwned + Send + Sync + 'static {}
impl<T: Serialize + DeserializeOwned + Send + Sync + 'static> Data for T {}

/// The question as text, and its answer if the server gave one.
type Fetched<T> = (String, Option<Arc<Answer<T>>>);

pub struct Live<T: Data> {
    resource: Resource<Fetched<T>>,
    last_good: StoredValue<Fetched<T>>,
}

impl<T: Data> Clone for Live<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Data> Copy for Live<T> {}

/// What there is to show.
pub struct Shown<T> {
    /// The last answer to this question, if there ever was one.
    pub answer: Option<Arc<Answer<T>>>,
    /// The last attempt got no answer.
    pub lost: bool,
}

/// The part of `Shown` that is the same for every page.
#[derive(Clone, PartialEq)]
pub struct Contact {
    pub situation: Option<Situation>,
    pub lost: bool,
}

impl<T: Data> Live<T> {
    pub fn new<Q, F>(question: impl Fn() -> Q + Send + Sync + 'static, ask: fn(Q) -> F) -> Self
    where
        Q: Serialize + Clone + PartialEq + Send + Sync + 'static,
        F: Future<Output = Result<Answer<T>, ServerFnError>> + Send + 'static,
    {
        let pulse = Pulse::get();
        Self::on_cue(question, ask, Signal::derive(move || pulse.tick()))
    }

    /// Asks again when `cue` changes, rather than after each poll.
    pub fn on_cue<Q, F>(question: impl Fn() -> Q + Send + Sync + 'static, ask: fn(Q) -> F, cue: Signal<u32>) -> Self
    where
        Q: Serialize + Clone + PartialEq + Send + Sync + 'static,
        F: Future<Output = Result<Answer<T>, ServerFnError>> + Send + 'static,
    {
        let fetch = move |(question, _): (Q, u32)| async move {
            (serde_json::to_string(&question).unwrap_or_default(), in_time(ask(question)).await.map(Arc::new))
        };
        Self {
            resource: Resource::new(move || (question(), cue.get()), fetch),
            last_good: StoredValue::new(Default::default()),
        }
    }

    /// `None` while the first answer is on its way.
    pub fn shown(self) -> Option<Shown<T>> {
        let (question, answer) = self.resource.get()?;
        let lost = answer.is_none();
        if lost {
            let (earlier_question, earlier_answer) = self.last_good.get_value();
            return Some(Shown { answer: earlier_answer.filter(|_| earlier_question == question), lost });
        }
        self.last_good.set_value((question, answer.clone()));
        Some(Shown { answer, lost })
    }

    /// A part of the answer, for a view that can do without it.
    pub fn part<P: Default>(self, pick: impl FnOnce(&T) -> P) -> P {
        self.shown().and_then(|shown| shown.answer?.body.as_ref().ok().map(pick)).unwrap_or_default()
    }

    pub fn contact(self) -> Arc<dyn Fn() -> Option<Contact> + Send + Sync> {
        Arc::new(move || {
            self.shown().map(|Shown { answer, lost }| Contact {
                situation: answer.map(|answer| answer.situation.clone()),
                lost,
            })
        })
    }

    /// Shows a skeleton of the given class, then the answer, or in its place why there is none.
    pub fn view(
        self,
        skeleton: &'static str,
        render: impl Fn(&T, &Situation) -> AnyView + Send + Sync + 'static,
    ) -> AnyView {
        self.view_or(skeleton, render, notice::failure)
    }

    /// For a further view of something whose absence is shown elsewhere on the page.
    pub fn view_if_found(
        self,
        skeleton: &'static str,
        render: impl Fn(&T, &Situation) -> AnyView + Send + Sync + 'static,
    ) -> AnyView {
        self.view_or(skeleton, render, |error| match error.map(|error| error.code) {
            Some(ErrorCode::NotFound | ErrorCode::Unavailable | ErrorCode::Unauthorized) => ().into_any(),
            _ => notice::failure(error),
        })
    }

    fn view_or(
        self,
        skeleton: &'static str,
        render: impl Fn(&T, &Situation) -> AnyView + Send + Sync + 'static,
        failed: impl Fn(Option<&ApiError>) -> AnyView + Send + Sync + 'static,
    ) -> AnyView {
        let content = move || {
            Some(match self.shown()?.answer.as_deref() {
                Some(Answer { body: Ok(body), situation }) => render(body, situation),
                Some(Answer { body: Err(error), .. }) => failed(Some(error)),
                None => failed(None),
            })
        };
        transition(skeleton, Arc::new(content))
    }

    /// The view of what a page is about: if that is not found, neither is the page.
    pub fn main_view(
        self,
        skeleton: &'static str,
        render: impl Fn(&T, &Situation) -> AnyView + Send + Sync + 'static,
    ) -> AnyView {
        self.view_or(skeleton, render, |error| {
            error.map(|error| error.http_status()).filter(|status| *status < 500).into_iter().for_each(set_status);
            notice::failure(error)
        })
    }
}

/// Of the document, while the server renders it.
#[cfg_attr(not(feature = "ssr"), expect(unused_variables))]
pub fn set_status(status: u16) {
    #[cfg(feature = "ssr")]
    if let Some((response, status)) = use_context::<leptos_axum::ResponseOptions>().zip(status.try_into().ok()) {
        response.set_status(status);
    }
}

/// Keeps what it shows while the next answer is fetched.
pub fn transition(skeleton: &'static str, content: Arc<dyn Fn() -> Option<AnyView> + Send + Sync>) -> AnyView {
    let fallback = move || view! { <div class=format!("skeleton {skeleton}")></div> };
    view! { <Transition fallback>{move || content()}</Transition> }.into_any()
}

/// A request that hangs would hold up every later one.
#[cfg(feature = "hydrate")]
async fn in_time<T>(asking: impl Future<Output = Result<T, ServerFnError>>) -> Option<T> {
    let timeout = send_wrapper::SendWrapper::new(gloo_timers::future::TimeoutFuture::new(PATIENCE_MS));
    match futures::future::select(std::pin::pin!(asking), timeout).await {
        futures::future::Either::Left((answer, _)) => answer.ok(),
        futures::future::Either::Right(_) => None,
    }
}

#[cfg(not(feature = "hydrate"))]
async fn in_time<T>(asking: impl Future<Output = Result<T, ServerFnError>>) -> Option<T> {
    asking.await.ok()
}

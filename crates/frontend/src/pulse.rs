//! The link to the server: when to fetch again, and what time it is there.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use leptos::prelude::*;
use tidemark_types::{Beat, Millis};
use wasm_bindgen::JsCast;
use wasm_bindgen::closure::Closure;
use web_sys::{EventSource, MessageEvent};

use crate::site::Site;

const SILENCE_LIMIT: Millis = 2 * Beat::INTERVAL + 1_000;
const RETRY_AFTER: Millis = 2_000;

#[derive(Clone, Copy)]
pub struct Pulse {
    /// Rises when there may be something new.
    tick: RwSignal<u32>,
    /// The server's clock, to the second; `None` until the page is hydrated.
    now: RwSignal<Option<Millis>>,
    /// The server's clock when it last spoke, and ours.
    synced: StoredValue<(Millis, Stopwatch)>,
}

/// The wall clock may be set back, and the monotonic one may stop while the machine sleeps, so the larger counts.
#[derive(Clone, Copy, Default)]
struct Stopwatch([f64; 2]);

impl Stopwatch {
    fn start() -> Self {
        Self([js_sys::Date::now(), window().performance().map_or(0.0, |performance| performance.now())])
    }

    fn elapsed(self) -> Millis {
        let Self(now) = Self::start();
        (now[0] - self.0[0]).max(now[1] - self.0[1]) as Millis
    }
}

impl Pulse {
    pub fn start(site: &Site) -> Self {
        let pulse =
            Self { tick: RwSignal::new(0), now: RwSignal::new(None), synced: StoredValue::new(Default::default()) };
        let site = site.clone();
        Effect::new(move || {
            pulse.sync(site.rendered_at);
            let (site, stream) = (site.clone(), RefCell::new(None));
            let keep_going = move || pulse.keep_listening(&mut stream.borrow_mut(), &site);
            keep_going();
            set_interval(keep_going, Duration::from_secs(1));
        });
        pulse
    }

    pub fn get() -> Self {
        expect_context()
    }

    pub fn tick(self) -> u32 {
        self.tick.get()
    }

    pub fn fetch_again(self) {
        self.tick.update(|tick| *tick = tick.wrapping_add(1));
    }

    pub fn now(self) -> Option<Millis> {
        self.now.get()
    }

    fn sync(self, server_now: Millis) {
        self.synced.set_value((server_now, Stopwatch::start()));
        self.now.set(Some(server_now));
    }

    /// A hidden tab gives its connection up, since a browser allows a site only six.
    fn keep_listening(self, stream: &mut Option<Stream>, site: &Site) {
        let (server_then, since_sync) = self.synced.get_value();
        self.now.set(Some(server_then + since_sync.elapsed()));
        match stream {
            _ if document().hidden() => {
                if stream.take().is_some() || since_sync.elapsed() % SILENCE_LIMIT < 1_000 {
                    self.fetch_again();
                }
            }
            Some(open) if open.is_lost(since_sync.elapsed()) => {
                *stream = Stream::open(self, site);
                self.fetch_again();
            }
            Some(_) => {}
            None => *stream = Stream::open(self, site),
        }
    }
}

struct Stream {
    source: EventSource,
    opened: Stopwatch,
    failed: Rc<Cell<bool>>,
    _on_message: Closure<dyn Fn(MessageEvent)>,
    _on_error: Closure<dyn Fn()>,
}

impl Stream {
    fn open(pulse: Pulse, site: &Site) -> Option<Self> {
        let source = EventSource::new(&format!("{}/api/v1/stream", site.base)).ok()?;
        let version = site.version.clone();
        let listener = Closure::<dyn Fn(MessageEvent)>::new(move |event: MessageEvent| {
            let Ok(beat) = serde_json::from_str::<Beat>(&event.data().as_string().unwrap_or_default()) else { return };
            pulse.sync(beat.now);
            if beat.version != version {
                window().location().reload().ok();
            } else if beat.changed {
                pulse.fetch_again();
            }
        });
        source.set_onmessage(Some(listener.as_ref().unchecked_ref()));
        let failed = Rc::new(Cell::new(false));
        let failure = failed.clone();
        let on_error = Closure::<dyn Fn()>::new(move || failure.set(true));
        source.set_onerror(Some(on_error.as_ref().unchecked_ref()));
        Some(Self { source, opened: Stopwatch::start(), failed, _on_message: listener, _on_error: on_error })
    }

    /// The browser does not retry after a proxy's error page, and never notices a connection that went silent.
    fn is_lost(&self, silence: Millis) -> bool {
        let age = self.opened.elapsed();
        silence.min(age) > SILENCE_LIMIT || (self.failed.get() && age > RETRY_AFTER)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.source.close();
    }
}

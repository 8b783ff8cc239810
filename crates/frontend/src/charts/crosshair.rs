//! One crosshair for all the charts of a page: hover to read, tap to pin, drag to zoom.

use std::sync::Arc;

use leptos::ev::{KeyboardEvent, PointerEvent};
use leptos::prelude::*;
use tidemark_types::{Millis, SECOND};
use wasm_bindgen::JsCast;

use super::axes::Window;
use super::range;
use crate::navigator::Navigator;
use crate::time::Zone;

/// A drag shorter than this fraction of the chart's width counts as a tap.
const MIN_DRAG: f64 = 0.02;
const MIN_ZOOM: Millis = 5 * SECOND;

#[derive(Clone, Copy)]
pub struct Crosshair {
    hovered: RwSignal<Option<Millis>>,
    pub pinned: RwSignal<Option<Millis>>,
    drag_start: RwSignal<Option<Millis>>,
    /// The names of the lines that are switched off.
    pub hidden: RwSignal<Vec<String>>,
    navigator: Navigator,
}

impl Crosshair {
    pub fn new() -> Self {
        let unset = RwSignal::default;
        Self {
            hovered: unset(),
            pinned: unset(),
            drag_start: unset(),
            hidden: RwSignal::default(),
            navigator: Navigator::get(),
        }
    }

    pub fn at(self) -> Option<Millis> {
        self.hovered.get().or(self.pinned.get())
    }

    /// Adds pointer and keyboard handling to a drawing. The crosshair snaps to the times in `stops`, and the arrow
    /// keys step through them.
    pub fn surface(self, label: String, window: Window, stops: Arc<[Millis]>, drawing: AnyView) -> AnyView {
        let move_stops = stops.clone();
        let press_stops = stops.clone();
        let release_stops = stops.clone();
        let hover = move |event: PointerEvent| self.hovered.set(time_under_pointer(&event, window, &move_stops));
        let press = move |event: PointerEvent| {
            self.drag_start.set(time_under_pointer(&event, window, &press_stops).filter(|_| event.button() == 0))
        };
        let release =
            move |event: PointerEvent| self.end_drag(time_under_pointer(&event, window, &release_stops), window);
        let leave = move |_| {
            self.hovered.set(None);
            self.drag_start.set(None);
        };
        view! {
            <div
                class="plot" role="img" tabindex="0" aria-label=label
                on:pointermove=hover on:pointerdown=press on:pointerup=release on:pointerleave=leave
                on:dblclick=move |_| self.navigator.update_query(false, range::reset)
                on:keydown=move |event| self.on_key(&event, &stops)
            >
                {drawing}
                {self.overlay(window)}
            </div>
        }
        .into_any()
    }

    fn overlay(self, window: Window) -> AnyView {
        let line = move || self.at().filter(|at| window.contains(*at)).map(|at| vertical_line("crosshair", window, at));
        let selection = move || Some(vertical_band("selection", window, self.drag_start.get()?, self.hovered.get()?));
        let zone = Zone::get();
        let labels = window
            .labels(zone)
            .into_iter()
            .map(|(at, label)| view! { <text x=window.percent(at) y="100%" dy="16">{label}</text> });
        view! { <svg class="overlay" aria-hidden="true">{labels.collect_view()} {selection} {line}</svg> }.into_any()
    }

    fn end_drag(self, end: Option<Millis>, window: Window) {
        let Some((start, end)) = self.drag_start.get_untracked().zip(end) else { return };
        self.drag_start.set(None);
        if (window.fraction(start) - window.fraction(end)).abs() < MIN_DRAG {
            self.pinned.set(Some(end));
        } else {
            let from = start.min(end);
            self.navigator.update_query(false, |params| range::zoom(params, from, start.max(end).max(from + MIN_ZOOM)));
        }
    }

    fn on_key(self, event: &KeyboardEvent, stops: &[Millis]) {
        let current = untrack(|| self.at()).unwrap_or(Millis::MAX);
        let stride = if event.shift_key() { 10 } else { 1 };
        let index = match event.key().as_str() {
            "ArrowLeft" => stops.partition_point(|stop| *stop < current).saturating_sub(stride),
            "ArrowRight" => stops.partition_point(|stop| *stop <= current) + stride - 1,
            "Escape" => return self.pinned.set(None),
            _ => return,
        };
        event.prevent_default();
        self.hovered.set(None);
        self.pinned.set(stops.get(index).or(stops.last()).copied());
    }
}

fn time_under_pointer(event: &PointerEvent, window: Window, stops: &[Millis]) -> Option<Millis> {
    let area = event.target()?.unchecked_into::<web_sys::Element>().closest(".plot").ok()??.get_bounding_client_rect();
    let fraction = ((f64::from(event.client_x()) - area.left()) / area.width()).clamp(0.0, 1.0);
    let at = window.from + (fraction * window.span() as f64) as Millis;
    let nearest = stops.iter().copied().min_by_key(|stop| stop.abs_diff(at));
    Some(nearest.filter(|stop| (stop - at).abs() < window.span() / 25).unwrap_or(at))
}

pub fn vertical_line(class: &'static str, window: Window, at: Millis) -> AnyView {
    view! { <line class=class x1=window.percent(at) x2=window.percent(at) y1="0" y2="100%" /> }.into_any()
}

pub fn vertical_band(class: &'static str, window: Window, start: Millis, end: Millis) -> AnyView {
    view! { <rect class=class x=window.percent(start.min(end)) width=window.percent_between(start, end) height="100%" /> }.into_any()
}

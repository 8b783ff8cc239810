//! One crosshair for all the charts of a page: hover to read, tap to pin, drag to zoom.

use std::sync::Arc;

use leptos::ev::{KeyboardEvent, PointerEvent};
use leptos::prelude::*;
use tidemark_types::{Millis, SECOND};
use wasm_bindgen::JsCast;

use super::axes::Window;
use super::range;
use crate::address::Address;
use crate::time::Zone;

/// A drag shorter than this share of the chart is a tap.
const MIN_DRAG: f64 = 0.02;
const MIN_ZOOM: Millis = 5 * SECOND;

#[derive(Clone, Copy)]
pub struct Crosshair {
    hovered: RwSignal<Option<Millis>>,
    pub pinned: RwSignal<Option<Millis>>,
    drag_start: RwSignal<Option<Millis>>,
    /// The names of the lines that are switched off.
    pub hidden: RwSignal<Vec<String>>,
    address: Address,
}

impl Crosshair {
    pub fn new() -> Self {
        let unset = RwSignal::default;
        Self {
            hovered: unset(),
            pinned: unset(),
            drag_start: unset(),
            hidden: RwSignal::default(),
            address: Address::get(),
        }
    }

    pub fn at(self) -> Option<Millis> {
        self.hovered.get().or(self.pinned.get())
    }

    /// Wraps a drawing. `stops` are the moments that the crosshair snaps to, and that arrow keys step through.
    pub fn surface(self, label: String, window: Window, stops: Arc<[Millis]>, drawing: AnyView) -> AnyView {
        let (moving, pressing, lifting) = (stops.clone(), stops.clone(), stops.clone());
        let hover = move |event: PointerEvent| self.hovered.set(moment_under(&event, window, &moving));
        let press = move |event: PointerEvent| {
            self.drag_start.set(moment_under(&event, window, &pressing).filter(|_| event.button() == 0))
        };
        let lift = move |event: PointerEvent| self.end_drag(moment_under(&event, window, &lifting), window);
        let leave = move |_| {
            self.hovered.set(None);
            self.drag_start.set(None);
        };
        view! {
            <div
                class="plot" role="img" tabindex="0" aria-label=label
                on:pointermove=hover on:pointerdown=press on:pointerup=lift on:pointerleave=leave
                on:dblclick=move |_| self.address.change(false, range::reset)
                on:keydown=move |event| self.on_key(&event, &stops)
            >
                {drawing}
                {self.overlay(window)}
            </div>
        }
        .into_any()
    }

    fn overlay(self, window: Window) -> AnyView {
        let line = move || self.at().filter(|at| window.contains(*at)).map(|at| rule("crosshair", window, at));
        let selection = move || Some(band("selection", window, self.drag_start.get()?, self.hovered.get()?));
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
        if (window.share(start) - window.share(end)).abs() < MIN_DRAG {
            self.pinned.set(Some(end));
        } else {
            let from = start.min(end);
            self.address.change(false, |params| range::zoom(params, from, start.max(end).max(from + MIN_ZOOM)));
        }
    }

    fn on_key(self, event: &KeyboardEvent, stops: &[Millis]) {
        let (now, stride) = (untrack(|| self.at()).unwrap_or(Millis::MAX), if event.shift_key() { 10 } else { 1 });
        let index = match event.key().as_str() {
            "ArrowLeft" => stops.partition_point(|stop| *stop < now).saturating_sub(stride),
            "ArrowRight" => stops.partition_point(|stop| *stop <= now) + stride - 1,
            "Escape" => return self.pinned.set(None),
            _ => return,
        };
        event.prevent_default();
        self.hovered.set(None);
        self.pinned.set(stops.get(index).or(stops.last()).copied());
    }
}

fn moment_under(event: &PointerEvent, window: Window, stops: &[Millis]) -> Option<Millis> {
    let area = event.target()?.unchecked_into::<web_sys::Element>().closest(".plot").ok()??.get_bounding_client_rect();
    let share = ((f64::from(event.client_x()) - area.left()) / area.width()).clamp(0.0, 1.0);
    let at = window.from + (share * window.span() as f64) as Millis;
    let nearest = stops.iter().copied().min_by_key(|stop| stop.abs_diff(at));
    Some(nearest.filter(|stop| (stop - at).abs() < window.span() / 25).unwrap_or(at))
}

pub fn rule(class: &'static str, window: Window, at: Millis) -> AnyView {
    view! { <line class=class x1=window.percent(at) x2=window.percent(at) y1="0" y2="100%" /> }.into_any()
}

pub fn band(class: &'static str, window: Window, one: Millis, other: Millis) -> AnyView {
    view! { <rect class=class x=window.percent(one.min(other)) width=window.percent_between(one, other) height="100%" /> }.into_any()
}

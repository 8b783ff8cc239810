//! A line chart with its legend.

use std::sync::Arc;

use leptos::prelude::*;
use tidemark_types::{Event, EventKind, Millis, Tone};

use super::Crosshair;
use super::axes::{Scale, Window};
use super::crosshair::{vertical_band, vertical_line};
use super::lines::Line;
use super::plot;
use crate::navigator::Navigator;
use crate::time::Zone;
use crate::widgets::{block, fragment, name, nothing, text};

pub struct Chart<'a> {
    pub title: &'static str,
    /// A second unit gets an axis on the right.
    pub lines: Vec<Line>,
    pub window: Window,
    pub gaps: &'a [[Millis; 2]],
    pub events: &'a [Event],
    /// The periods in which alerts were firing.
    pub alerts: &'a [[Millis; 2]],
    /// Shown beside the title.
    pub note: AnyView,
}

impl Chart<'_> {
    pub fn view(self, crosshair: Crosshair) -> AnyView {
        let hidden = crosshair.hidden.get();
        let visible = || self.lines.iter().filter(|line| !hidden.contains(&line.name));
        let mut units: Vec<_> = self.lines.iter().map(|line| line.unit).collect();
        units.dedup();
        let scale = |unit| {
            Scale::fit(unit, visible().filter(|line| line.unit == unit).flat_map(Line::points).map(|(_, value)| value))
        };
        let scales: Vec<_> = units.into_iter().map(scale).collect();
        let scaled: Vec<_> =
            visible().filter_map(|line| Some((line, *scales.iter().find(|scale| scale.unit == line.unit)?))).collect();
        let drawing =
            view! { {self.marks()} <div class="lines" inner_html=plot::lines(&scaled, self.window, true)></div> }
                .into_any();
        // The second line may have points where the first has a gap.
        let stops = self.lines.iter().take(2).flat_map(Line::points).map(|(at, _)| at);
        let stops = std::collections::BTreeSet::from_iter(stops).into_iter().collect();
        let surface = crosshair.surface(self.description(), self.window, stops, drawing);
        let axis = |index: usize, class| {
            scales.get(index).map_or_else(nothing, |scale| block(class, scale.labels().map(|label| text("", label))))
        };
        let body = block("chart-body", [axis(0, "axis"), surface, axis(1, "axis right")]);
        let window = self.window;
        let entries = self.lines.into_iter();
        let legend =
            block("legend", entries.map(|line| legend_entry(!hidden.contains(&line.name), line, window, crosshair)));
        view! { <figure class="chart"><figcaption><h3>{self.title}</h3> {self.note} {legend}</figcaption> {body}</figure> }.into_any()
    }

    fn description(&self) -> String {
        let zone = Zone::get();
        let latest = self.lines.iter().take(3).filter_map(|line| {
            Some(format!("; {} ends at {}", line.name, line.unit.format_exact(line.points().next_back()?.1)))
        });
        format!(
            "{} chart from {} to {}{}",
            self.title,
            zone.format_timestamp(self.window.from),
            zone.format_timestamp(self.window.to),
            latest.collect::<String>()
        )
    }

    /// Draws gaps, alerts, events, and the time that the page shows.
    fn marks(&self) -> AnyView {
        let window = self.window;
        let is_edit = |event: &Event| matches!(event.kind, EventKind::OffsetsChanged | EventKind::Mark);
        // Dropping a topic lowers the lag, which would look like a recovery without a mark.
        let is_drop = |event: &Event| event.kind == EventKind::TopicDropped;
        let gaps = self.gaps.iter().map(|[from, to]| vertical_band("gap", window, *from, *to));
        let alerts = self.alerts.iter().filter(|[from, to]| *from <= window.to && *to >= window.from);
        let alerts = alerts.map(|[from, to]| vertical_band("alerting", window, *from, *to));
        let events = self.events.iter().filter(|event| window.contains(event.at)).map(|event| {
            let class = match event.status {
                Some(status) => format!("mark {}", status.css_classes()),
                None if is_edit(event) => "mark edit".to_owned(),
                None if is_drop(event) => format!("mark {}", Tone::Warning.css_class()),
                None => "mark".to_owned(),
            };
            view! { <circle class=class cx=window.percent(event.at) cy="-5" r="3" /> }.into_any()
        });
        let changes = self
            .events
            .iter()
            .filter(|event| (event.status.is_some() || is_edit(event) || is_drop(event)) && window.contains(event.at))
            .map(|event| vertical_line(if is_edit(event) { "edit" } else { "change" }, window, event.at));
        let selected_time = Navigator::get()
            .params()
            .time("at")
            .filter(|at| window.contains(*at))
            .map(|at| vertical_line("selected-time", window, at));
        view! { <svg class="overlay" aria-hidden="true">{fragment(alerts.chain(gaps).chain(changes).chain(events).chain(selected_time))}</svg> }.into_any()
    }
}

/// Shows the value under the crosshair, or else the last one. On a page of the past the last one is from another time.
fn legend_entry(visible: bool, line: Line, window: Window, crosshair: Crosshair) -> AnyView {
    let line = Arc::new(line);
    let toggled_line = line.clone();
    let value_line = line.clone();
    let toggle = move |_| {
        crosshair.hidden.update(|hidden| {
            if visible {
                hidden.push(toggled_line.name.clone())
            } else {
                hidden.retain(|name| *name != toggled_line.name)
            }
        });
    };
    let navigator = Navigator::get();
    let value = move || {
        let value = crosshair.at().map_or_else(
            || Some(value_line.points().next_back()?.1).filter(|_| navigator.past_time().is_none()),
            |at| value_line.value_near(at, window.span() / 200),
        );
        value.map_or_else(|| "–".to_owned(), |value| value_line.unit.format_exact(value))
    };
    view! {
        <button type="button" class=format!("series-{}", line.colour) aria-pressed=visible.to_string() on:click=toggle>{name(&line.name)} <b>{value}</b></button>
    }
    .into_any()
}

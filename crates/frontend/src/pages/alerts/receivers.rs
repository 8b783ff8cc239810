//! The receivers, each with its last deliveries and a button that sends a test notification.

use leptos::prelude::*;
use tidemark_types::{Delivery, Millis, ReceiverHealth, Symbol, TestNotificationRequest, Tone, formatting};

use crate::backend;
use crate::mutation::{Feedback, Mutation};
use crate::time::Zone;
use crate::widgets::form::button;
use crate::widgets::notice::notice;
use crate::widgets::table::{column, row, table};
use crate::widgets::{Appearance, badge, block, fragment, name, nothing, text};

const VISIBLE_DELIVERIES: usize = 3;

pub fn receivers(receivers: &[ReceiverHealth], now: Millis, mutation: Mutation) -> AnyView {
    if receivers.is_empty() {
        let example = view! { <pre>"tidemark --brokers … --webhook https://hooks.example/lag"</pre> }.into_any();
        return notice(
            "No receivers",
            "Alerts appear on this page, but no notifications are sent. To add a receiver, use a flag such as:",
            example,
        );
    }
    fragment(receivers.iter().map(|receiver| panel(receiver, now, mutation)))
}

fn panel(receiver: &ReceiverHealth, now: Millis, mutation: Mutation) -> AnyView {
    let receiver_name = receiver.name.clone();
    let test = move || {
        let name = receiver_name.clone();
        mutation.run(backend::test_receiver(TestNotificationRequest { receiver: name.to_string() }), move |delivery| {
            match delivery {
                Delivery { partial: true, result, .. } => Feedback::Warning(format!(
                    "Only some addresses of {name} accepted the test notification: {result}."
                )),
                Delivery { delivered: true, result, .. } => {
                    Feedback::Success(format!("{name} accepted the test notification: {result}."))
                }
                Delivery { result, .. } => {
                    Feedback::Failure(format!("{name} did not accept the test notification: {result}."))
                }
            }
        });
    };
    let failing = receiver.failing.then(|| badge(Appearance(Tone::Critical, Symbol::Cross), "failing"));
    let bar = block(
        "section-bar",
        [
            name(&receiver.name),
            text("tag", receiver.kind.clone()),
            failing.unwrap_or_else(nothing),
            queue_note(receiver, now),
            dropped_note(receiver.counts.dropped),
            block("tools", [button("Send a test", test)]),
        ],
    );
    let (latest, earlier) = receiver.deliveries.split_at(receiver.deliveries.len().min(VISIBLE_DELIVERIES));
    let earlier = (!earlier.is_empty()).then(|| {
        view! { <details><summary>"Earlier deliveries"</summary> {deliveries(format!("Earlier deliveries to {}", receiver.name), earlier)}</details> }
    });
    let latest = (!latest.is_empty()).then(|| deliveries(format!("Deliveries to {}", receiver.name), latest));
    view! { <div class="receiver" data-key=receiver.name.to_string()>{bar} {latest} {earlier}</div> }.into_any()
}

fn queue_note(receiver: &ReceiverHealth, now: Millis) -> AnyView {
    match receiver.undelivered {
        0 if receiver.deliveries.is_empty() => text("muted", "nothing sent yet"),
        0 => nothing(),
        count => {
            let age = receiver
                .oldest_undelivered_at
                .map(|due_at| format!(", the oldest for {}", formatting::format_duration(now - due_at)));
            let count = formatting::format_count(count, "notification");
            text("bad", format!("{count} undelivered{}", age.unwrap_or_default()))
        }
    }
}

fn dropped_note(dropped: u64) -> AnyView {
    if dropped == 0 {
        return nothing();
    }
    let count = formatting::format_count(dropped, "notification");
    text("warn", format!("{count} dropped since Tidemark started (out of date, or the queue was full)"))
}

fn deliveries(label: String, deliveries: &[Delivery]) -> AnyView {
    let rows = deliveries.iter().map(|delivery| {
        let result = match delivery {
            Delivery { partial: true, result, .. } => text("warn", format!("partly delivered: {result}")),
            Delivery { delivered: true, result, .. } => text("muted", result.clone()),
            Delivery { result, .. } => text("bad", result.clone()),
        };
        row(
            delivery.at,
            [text("", Zone::get().format_timestamp(delivery.at)), text("", delivery.subject.clone()), result],
        )
    });
    table(
        "cards wrapping",
        label,
        &[column("When", "row-title"), column("Notification", "description"), column("Result", "result")],
        rows,
    )
}

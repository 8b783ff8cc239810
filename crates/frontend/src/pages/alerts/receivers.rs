//! The receivers, each with its last deliveries and a button that sends a test notification.

use leptos::prelude::*;
use tidemark_types::{Delivery, ReceiverHealth, TestNotificationRequest, formatting};

use crate::backend;
use crate::mutation::{Feedback, Mutation};
use crate::time::Zone;
use crate::widgets::form::button;
use crate::widgets::notice::notice;
use crate::widgets::table::{column, row, table};
use crate::widgets::{block, fragment, name, nothing, text};

const VISIBLE_DELIVERIES: usize = 3;

pub fn receivers(receivers: &[ReceiverHealth], mutation: Mutation) -> AnyView {
    if receivers.is_empty() {
        let example = view! { <pre>"tidemark --brokers … --webhook https://hooks.example/lag"</pre> }.into_any();
        return notice(
            "No receivers",
            "Alerts appear on this page, but no notifications are sent. To add a receiver, use a flag such as:",
            example,
        );
    }
    fragment(receivers.iter().map(|receiver| panel(receiver, mutation)))
}

fn panel(receiver: &ReceiverHealth, mutation: Mutation) -> AnyView {
    let receiver_name = receiver.name.clone();
    let test = move || {
        let name = receiver_name.clone();
        mutation.run(backend::test_receiver(TestNotificationRequest { receiver: name.to_string() }), move |delivery| {
            match delivery {
                Delivery { delivered: true, result, .. } => {
                    Feedback::Success(format!("{name} accepted the test notification: {result}."))
                }
                Delivery { result, .. } => {
                    Feedback::Failure(format!("{name} did not accept the test notification: {result}."))
                }
            }
        });
    };
    let queue_note = match receiver.undelivered {
        0 if receiver.deliveries.is_empty() => text("muted", "nothing sent yet"),
        0 => nothing(),
        count => text("bad", format!("{} undelivered", formatting::format_count(count, "notification"))),
    };
    let bar = block(
        "section-bar",
        [
            name(&receiver.name),
            text("tag", receiver.kind.clone()),
            queue_note,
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

fn deliveries(label: String, deliveries: &[Delivery]) -> AnyView {
    let rows = deliveries.iter().map(|delivery| {
        let result = text(if delivery.delivered { "muted" } else { "bad" }, delivery.result.clone());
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

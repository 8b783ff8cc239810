//! Each receiver with its last deliveries, and a way to test it.

use leptos::prelude::*;
use tidemark_types::{Delivery, ReceiverHealth, TestOrder, words};

use crate::act::Act;
use crate::backend;
use crate::time::Zone;
use crate::widgets::form::button;
use crate::widgets::notice::notice;
use crate::widgets::table::{column, row, table};
use crate::widgets::{block, name, nothing, several, text};

const AT_A_GLANCE: usize = 3;

pub fn receivers(receivers: &[ReceiverHealth], act: Act) -> AnyView {
    if receivers.is_empty() {
        let example = view! { <pre>"tidemark --brokers … --webhook https://hooks.example/lag"</pre> }.into_any();
        return notice(
            "No receivers",
            "Alerts show on this page, and nobody is paged. One flag is enough to start:",
            example,
        );
    }
    several(receivers.iter().map(|receiver| panel(receiver, act)))
}

fn panel(receiver: &ReceiverHealth, act: Act) -> AnyView {
    let tested = receiver.name.clone();
    let test = move || {
        let name = tested.clone();
        act.run(backend::test_receiver(TestOrder { receiver: name.to_string() }), move |delivery| match delivery {
            Delivery { delivered: true, result, .. } => Ok(format!("{name} took the test: {result}.")),
            Delivery { result, .. } => Err(format!("{name} did not take the test: {result}.")),
        });
    };
    let waiting = match receiver.undelivered {
        0 if receiver.deliveries.is_empty() => text("quiet", "nothing sent yet"),
        0 => nothing(),
        some => text("bad", format!("{} undelivered", words::count(some, "message"))),
    };
    let bar = block(
        "section-bar",
        [
            name(&receiver.name),
            text("tag", receiver.kind.clone()),
            waiting,
            block("tools", [button("Send a test", test)]),
        ],
    );
    let (latest, earlier) = receiver.deliveries.split_at(receiver.deliveries.len().min(AT_A_GLANCE));
    let earlier = (!earlier.is_empty()).then(|| {
        view! { <details><summary>"Earlier deliveries"</summary> {deliveries(format!("Earlier deliveries to {}", receiver.name), earlier)}</details> }
    });
    let latest = (!latest.is_empty()).then(|| deliveries(format!("Deliveries to {}", receiver.name), latest));
    view! { <div class="receiver" data-key=receiver.name.to_string()>{bar} {latest} {earlier}</div> }.into_any()
}

fn deliveries(label: String, deliveries: &[Delivery]) -> AnyView {
    let rows = deliveries.iter().map(|delivery| {
        let result = text(if delivery.delivered { "quiet" } else { "bad" }, delivery.result.clone());
        row(delivery.at, [text("", Zone::get().moment(delivery.at)), text("", delivery.subject.clone()), result])
    });
    table("cards prose", label, &[column("When", "lead"), column("Message", "what"), column("Result", "result")], rows)
}

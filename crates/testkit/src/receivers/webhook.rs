//! A mock webhook, Slack or PagerDuty endpoint. It records request bodies and responds with chosen statuses.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::Value;
use tiny_http::{Request, Response, Server};

use crate::wait::eventually;

pub struct WebhookServer {
    pub url: String,
    server: Arc<Server>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// The statuses of the next responses. The last one repeats for all later requests.
    statuses: VecDeque<u16>,
    rejected_count: usize,
    accepted: Vec<Value>,
    /// Requests that get no response. They are held so that their connections stay open.
    unanswered: Vec<Request>,
}

impl WebhookServer {
    /// A pseudo-status: send no response.
    pub const HANG: u16 = 0;

    pub fn start() -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").expect("a port is free"));
        let webhook = Self { url: format!("http://{}/hook", server.server_addr()), server, state: Arc::default() };
        let server = webhook.server.clone();
        let state = webhook.state.clone();
        std::thread::spawn(move || server.incoming_requests().for_each(|request| lock(&state).receive(request)));
        webhook.with_statuses(&[200])
    }

    /// Sets the statuses of the next responses. The last one repeats.
    pub fn with_statuses(self, statuses: &[u16]) -> Self {
        self.set_statuses(statuses);
        self
    }

    pub fn set_statuses(&self, statuses: &[u16]) {
        lock(&self.state).statuses = statuses.iter().copied().collect();
    }

    /// The bodies of the requests that got a 2xx status.
    pub fn accepted(&self) -> Vec<Value> {
        lock(&self.state).accepted.clone()
    }

    /// The number of requests that got another status, or no response.
    pub fn rejected_count(&self) -> usize {
        lock(&self.state).rejected_count
    }

    /// Waits for at least `count` accepted bodies, and returns them all.
    #[track_caller]
    pub fn await_accepted(&self, count: usize) -> Vec<Value> {
        eventually(|| self.accepted(), |bodies| bodies.len() >= count)
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

impl State {
    fn receive(&mut self, mut request: Request) {
        let status = if self.statuses.len() > 1 { self.statuses.pop_front() } else { self.statuses.front().copied() };
        let status = status.unwrap_or(200);
        let Ok(body) = std::io::read_to_string(request.as_reader()) else { return };
        if (200..300).contains(&status) {
            self.accepted.push(serde_json::from_str(&body).unwrap_or(Value::String(body)));
        } else {
            self.rejected_count += 1;
        }
        if status == WebhookServer::HANG {
            self.unanswered.push(request)
        } else {
            _ = request.respond(Response::empty(status))
        }
    }
}

impl Drop for WebhookServer {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

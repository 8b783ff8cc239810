//! Stands in for a webhook, Slack or PagerDuty: it keeps what it is sent, and answers as it is told.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::Value;
use tiny_http::{Request, Response, Server};

use crate::wait::eventually;

pub struct Hook {
    pub url: String,
    server: Arc<Server>,
    log: Arc<Mutex<Log>>,
}

#[derive(Default)]
struct Log {
    /// The last one stands for all later answers.
    statuses: VecDeque<u16>,
    refused: usize,
    taken: Vec<Value>,
    /// The requests that are never answered.
    held: Vec<Request>,
}

impl Hook {
    /// In place of a status: no answer at all.
    pub const HANG: u16 = 0;

    pub fn start() -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").expect("a port is free"));
        let hook = Self { url: format!("http://{}/hook", server.server_addr()), server, log: Arc::default() };
        let (server, log) = (hook.server.clone(), hook.log.clone());
        std::thread::spawn(move || server.incoming_requests().for_each(|request| lock(&log).receive(request)));
        hook.answering(&[200])
    }

    pub fn answering(self, statuses: &[u16]) -> Self {
        lock(&self.log).statuses = statuses.iter().copied().collect();
        self
    }

    /// The bodies that got a success.
    pub fn taken(&self) -> Vec<Value> {
        lock(&self.log).taken.clone()
    }

    /// How many requests got a failure, or no answer.
    pub fn refused(&self) -> usize {
        lock(&self.log).refused
    }

    #[track_caller]
    pub fn await_taken(&self, count: usize) -> Vec<Value> {
        eventually(|| self.taken(), |taken| taken.len() >= count)
    }
}

fn lock(log: &Mutex<Log>) -> MutexGuard<'_, Log> {
    log.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Log {
    fn receive(&mut self, mut request: Request) {
        let status = if self.statuses.len() > 1 { self.statuses.pop_front() } else { self.statuses.front().copied() };
        let status = status.unwrap_or(200);
        let Ok(body) = std::io::read_to_string(request.as_reader()) else { return };
        if (200..300).contains(&status) {
            self.taken.push(serde_json::from_str(&body).unwrap_or(Value::String(body)));
        } else {
            self.refused += 1;
        }
        if status == Hook::HANG { self.held.push(request) } else { _ = request.respond(Response::empty(status)) }
    }
}

impl Drop for Hook {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

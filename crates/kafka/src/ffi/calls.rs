//! Runs many admin calls at once, a window of them for each broker.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ffi::c_char;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use tidemark_core::BrokerId;

use super::{Owned, millis, sys, untyped};
use crate::client::{Client, TIMEOUT};
use crate::fault::Code;

/// The clock of a call starts when it is made, and a broker answers in turn, so a slow one must have few waiting. A
/// distant one needs many, so the window widens for as long as answers are prompt.
const WINDOW: RangeInclusive<usize> = 32..=512;
const PROMPT: Duration = Duration::from_millis(250);
const GRACE: Duration = Duration::from_secs(2);

/// One admin call.
pub trait Call {
    type Answer;
    const KIND: sys::rd_kafka_admin_op_t;
    /// Whether to send it straight to `broker`. Calls about groups must be: left to find the coordinator itself,
    /// librdkafka frees an object twice when the call times out meanwhile, and aborts the process.
    const AIMED: bool;

    fn broker(&self) -> BrokerId;

    /// # Safety
    /// All of `to` is live.
    unsafe fn submit(&self, to: Channel) -> Result<(), Code>;

    /// # Safety
    /// `event` is the live and successful result of this call.
    unsafe fn read(&self, event: *mut sys::rd_kafka_event_t) -> Result<Self::Answer, Code>;
}

#[derive(Clone, Copy)]
pub struct Channel {
    pub client: *mut sys::rd_kafka_t,
    pub options: *mut sys::rd_kafka_AdminOptions_t,
    pub queue: *mut sys::rd_kafka_queue_t,
}

/// The admin calls of one poll. A broker that once fails to answer is not asked again by it.
pub struct Admin<'a> {
    pub(super) client: &'a Client,
    pub silent: BTreeSet<BrokerId>,
}

impl<'a> Admin<'a> {
    pub fn new(client: &'a Client) -> Self {
        Self { client, silent: BTreeSet::new() }
    }

    /// Returns an answer for each call, in order.
    pub(super) fn run<C: Call>(&mut self, calls: &[C]) -> Vec<Result<C::Answer, Code>> {
        let mut answers: Vec<_> = calls.iter().map(|_| Err(Code::TIMED_OUT)).collect();
        // SAFETY: the handle is live and outlives the queue.
        let queue = unsafe { Owned::new(sys::rd_kafka_queue_new(self.client.raw()), sys::rd_kafka_queue_destroy) };
        let Some(queue) = queue else { return answers };
        let mut lanes = BTreeMap::<BrokerId, Lane>::new();
        for (index, call) in calls.iter().enumerate() {
            lanes.entry(call.broker()).or_default().waiting.push_back(index);
        }
        loop {
            for (_, lane) in lanes.iter_mut().filter(|(broker, _)| !self.silent.contains(broker)) {
                while let Some(index) = lane.next() {
                    match self.submit(&calls[index], index, &queue) {
                        Ok(()) => lane.in_flight.push_back(Instant::now()),
                        Err(code) => answers[index] = Err(code),
                    }
                }
            }
            if lanes.values().all(|lane| lane.in_flight.is_empty()) {
                return answers;
            }
            let Some((index, answer)) = receive(calls, &queue) else { return answers };
            let broker = calls[index].broker();
            lanes.entry(broker).and_modify(Lane::note_answer);
            if answer.as_ref().is_err_and(|code| code.is_silence()) {
                self.silent.insert(broker);
            }
            answers[index] = answer;
        }
    }

    pub(super) fn run_one<C: Call>(&mut self, call: C) -> Result<C::Answer, Code> {
        self.run(&[call]).pop().unwrap_or(Err(Code::TIMED_OUT))
    }

    fn submit<C: Call>(&self, call: &C, index: usize, queue: &Owned<sys::rd_kafka_queue_t>) -> Result<(), Code> {
        let client = self.client.raw();
        let mut complaint = [0 as c_char; 256];
        let (text, room) = (complaint.as_mut_ptr(), complaint.len());
        // SAFETY: the handle and queue are live, the buffer has `room` bytes, and the call copies the options.
        unsafe {
            let options =
                Owned::new(sys::rd_kafka_AdminOptions_new(client, C::KIND), sys::rd_kafka_AdminOptions_destroy);
            let options = options.ok_or(Code::BAD_ANSWER)?;
            Code::check(
                sys::rd_kafka_AdminOptions_set_request_timeout(options.raw(), millis(TIMEOUT), text, room) as i32
            )?;
            if C::AIMED {
                Code::check(sys::rd_kafka_AdminOptions_set_broker(options.raw(), call.broker(), text, room) as i32)?;
            }
            sys::rd_kafka_AdminOptions_set_opaque(options.raw(), std::ptr::without_provenance_mut(index));
            call.submit(Channel { client, options: options.raw(), queue: queue.raw() })
        }
    }
}

#[derive(Default)]
struct Lane {
    waiting: VecDeque<usize>,
    /// When each call was made, oldest first.
    in_flight: VecDeque<Instant>,
    prompt_answers: usize,
}

impl Lane {
    fn next(&mut self) -> Option<usize> {
        let window = (WINDOW.start() + self.prompt_answers).min(*WINDOW.end());
        if self.in_flight.len() < window { self.waiting.pop_front() } else { None }
    }

    fn note_answer(&mut self) {
        let was_prompt = self.in_flight.pop_front().is_some_and(|made| made.elapsed() < PROMPT);
        self.prompt_answers = if was_prompt { self.prompt_answers + 1 } else { self.prompt_answers / 2 };
    }
}

fn receive<C: Call>(calls: &[C], queue: &Owned<sys::rd_kafka_queue_t>) -> Option<(usize, Result<C::Answer, Code>)> {
    let deadline = Instant::now() + TIMEOUT + GRACE;
    // SAFETY: the queue is live and holds only the results of `calls`, each marked with its index.
    unsafe {
        // librdkafka waits by the time of day, so a clock that steps forward ends a wait early.
        let event = std::iter::from_fn(|| deadline.checked_duration_since(Instant::now())).find_map(|left| {
            Owned::new(sys::rd_kafka_queue_poll(queue.raw(), millis(left)), sys::rd_kafka_event_destroy)
        })?;
        let index = sys::rd_kafka_event_opaque(event.raw()).addr();
        let call = calls.get(index)?;
        Some((index, Code::check(untyped::rd_kafka_event_error(event.raw())).and_then(|()| call.read(event.raw()))))
    }
}

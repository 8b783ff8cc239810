//! Runs many admin requests at once, with a limited number in flight to each broker.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ffi::c_char;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use rdkafka::bindings as sys;
use tidemark_core::BrokerId;

use crate::client::Client;
use crate::ffi::{KafkaCode, Owned, to_c_millis, untyped};

/// Stands for the broker of a request that any broker can serve.
pub const ANY_BROKER: BrokerId = -1;

/// How many requests may be in flight to one broker. A request's timeout starts when it is sent and a broker responds
/// in order, so a slow broker must have few. A distant broker needs many, so the window grows while responses are fast.
const WINDOW: RangeInclusive<usize> = 32..=512;
const FAST_RESPONSE: Duration = Duration::from_millis(250);
/// How long after a request's timeout librdkafka may take to report it.
const TIMEOUT_GRACE: Duration = Duration::from_secs(2);

/// One admin request.
pub trait Request {
    type Response;
    const KIND: sys::rd_kafka_admin_op_t;
    /// Whether to send the request directly to `broker`. This must be true for requests about groups. If
    /// librdkafka looks up the coordinator itself and the request times out meanwhile, it frees an object twice and
    /// aborts the process.
    const SEND_TO_BROKER: bool;

    fn broker(&self) -> BrokerId;

    /// # Safety
    /// Every pointer in `context` is live.
    unsafe fn submit(&self, context: RequestContext) -> Result<(), KafkaCode>;

    /// # Safety
    /// `event` is the live and successful result of this request.
    unsafe fn read_response(&self, event: *mut sys::rd_kafka_event_t) -> Result<Self::Response, KafkaCode>;
}

/// The librdkafka objects that every admin request takes.
#[derive(Clone, Copy)]
pub struct RequestContext {
    pub client: *mut sys::rd_kafka_t,
    pub options: *mut sys::rd_kafka_AdminOptions_t,
    pub queue: *mut sys::rd_kafka_queue_t,
}

/// Sends the admin requests of one poll.
pub struct Admin<'a> {
    pub(super) client: &'a Client,
    /// Brokers that have failed to respond. They are sent no more requests.
    pub unresponsive: BTreeSet<BrokerId>,
}

impl<'a> Admin<'a> {
    pub fn new(client: &'a Client) -> Self {
        Self { client, unresponsive: BTreeSet::new() }
    }

    /// Returns a response for each request, in order.
    pub(super) fn run<R: Request>(&mut self, requests: &[R]) -> Vec<Result<R::Response, KafkaCode>> {
        let mut responses: Vec<_> = requests.iter().map(|_| Err(KafkaCode::TIMED_OUT)).collect();
        // SAFETY: the client is live and outlives the queue.
        let queue = unsafe { Owned::new(sys::rd_kafka_queue_new(self.client.raw()), sys::rd_kafka_queue_destroy) };
        let Some(queue) = queue else { return responses };
        let mut broker_queues = BTreeMap::<BrokerId, BrokerQueue>::new();
        for (index, request) in requests.iter().enumerate() {
            broker_queues.entry(request.broker()).or_default().waiting.push_back(index);
        }
        loop {
            for (_, broker_queue) in broker_queues.iter_mut().filter(|(broker, _)| !self.unresponsive.contains(broker))
            {
                while let Some(index) = broker_queue.next_to_send() {
                    match self.submit(&requests[index], index, &queue) {
                        Ok(()) => broker_queue.in_flight.push_back(Instant::now()),
                        Err(code) => responses[index] = Err(code),
                    }
                }
            }
            if broker_queues.values().all(|broker_queue| broker_queue.in_flight.is_empty()) {
                return responses;
            }
            let Some((index, response)) = receive(requests, &queue, self.client.timeout()) else { return responses };
            let broker = requests[index].broker();
            broker_queues.entry(broker).and_modify(BrokerQueue::record_response);
            if response.as_ref().is_err_and(|code| code.is_no_response()) {
                self.unresponsive.insert(broker);
            }
            responses[index] = response;
        }
    }

    pub(super) fn run_one<R: Request>(&mut self, request: R) -> Result<R::Response, KafkaCode> {
        self.run(&[request]).pop().unwrap_or(Err(KafkaCode::TIMED_OUT))
    }

    fn submit<R: Request>(
        &self,
        request: &R,
        index: usize,
        queue: &Owned<sys::rd_kafka_queue_t>,
    ) -> Result<(), KafkaCode> {
        let client = self.client.raw();
        let mut error_buffer = [0 as c_char; 256];
        let buffer_size = error_buffer.len();
        let buffer = error_buffer.as_mut_ptr();
        // SAFETY: the client and queue are live, the buffer has `buffer_size` bytes, and librdkafka copies the options.
        unsafe {
            let options =
                Owned::new(sys::rd_kafka_AdminOptions_new(client, R::KIND), sys::rd_kafka_AdminOptions_destroy);
            let options = options.ok_or(KafkaCode::BAD_MESSAGE)?;
            KafkaCode::check(sys::rd_kafka_AdminOptions_set_request_timeout(
                options.raw(),
                to_c_millis(self.client.timeout()),
                buffer,
                buffer_size,
            ) as i32)?;
            if R::SEND_TO_BROKER {
                KafkaCode::check(sys::rd_kafka_AdminOptions_set_broker(
                    options.raw(),
                    request.broker(),
                    buffer,
                    buffer_size,
                ) as i32)?;
            }
            sys::rd_kafka_AdminOptions_set_opaque(options.raw(), std::ptr::without_provenance_mut(index));
            request.submit(RequestContext { client, options: options.raw(), queue: queue.raw() })
        }
    }
}

/// The requests for one broker.
#[derive(Default)]
struct BrokerQueue {
    /// Indexes of the requests that are not yet sent.
    waiting: VecDeque<usize>,
    /// When each request was sent, oldest first.
    in_flight: VecDeque<Instant>,
    fast_responses: usize,
}

impl BrokerQueue {
    fn next_to_send(&mut self) -> Option<usize> {
        let window = (WINDOW.start() + self.fast_responses).min(*WINDOW.end());
        if self.in_flight.len() < window { self.waiting.pop_front() } else { None }
    }

    fn record_response(&mut self) {
        let was_fast = self.in_flight.pop_front().is_some_and(|sent_at| sent_at.elapsed() < FAST_RESPONSE);
        self.fast_responses = if was_fast { self.fast_responses + 1 } else { self.fast_responses / 2 };
    }
}

fn receive<R: Request>(
    requests: &[R],
    queue: &Owned<sys::rd_kafka_queue_t>,
    timeout: Duration,
) -> Option<(usize, Result<R::Response, KafkaCode>)> {
    let deadline = Instant::now() + timeout + TIMEOUT_GRACE;
    // SAFETY: the queue is live and holds only the results of `requests`, each marked with its index.
    unsafe {
        // librdkafka waits by the wall clock, so a clock that steps forward ends a wait early.
        let event = std::iter::from_fn(|| deadline.checked_duration_since(Instant::now())).find_map(|remaining| {
            Owned::new(sys::rd_kafka_queue_poll(queue.raw(), to_c_millis(remaining)), sys::rd_kafka_event_destroy)
        })?;
        let index = sys::rd_kafka_event_opaque(event.raw()).addr();
        let request = requests.get(index)?;
        Some((
            index,
            KafkaCode::check(untyped::rd_kafka_event_error(event.raw()))
                .and_then(|()| request.read_response(event.raw())),
        ))
    }
}

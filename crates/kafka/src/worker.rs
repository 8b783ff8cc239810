//! A named background thread that stops when its owner is dropped, and hands a panic to its owner.

use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// Dropping it closes the thread's channel, which tells the thread to stop. It does not wait for the thread, which may
/// be in a request to a broker that does not respond.
pub struct Worker<M> {
    sender: SyncSender<M>,
    thread: Option<JoinHandle<()>>,
}

impl<M: Send + 'static> Worker<M> {
    /// `run` must return when its channel is closed. Linux shows only the first 15 bytes of `name`.
    ///
    /// # Panics
    /// If the operating system cannot start a thread, as `std::thread::spawn` does.
    pub fn spawn(name: &str, run: impl FnOnce(&Receiver<M>) + Send + 'static) -> Self {
        let (sender, receiver) = sync_channel(1);
        let thread = std::thread::Builder::new().name(name.to_owned()).spawn(move || run(&receiver));
        let thread = thread.unwrap_or_else(|error| panic!("cannot start the thread `{name}`: {error}"));
        Self { sender, thread: Some(thread) }
    }

    /// Returns false, and drops the message, if an earlier one is still waiting or the thread has ended.
    pub fn try_send(&self, message: M) -> bool {
        self.sender.try_send(message).is_ok()
    }

    /// If the thread has panicked, raises that panic on the calling thread.
    pub fn propagate_panic(&mut self) {
        if let Some(thread) = self.thread.take_if(|thread| thread.is_finished())
            && let Err(panic) = thread.join()
        {
            std::panic::resume_unwind(panic);
        }
    }
}

/// Waits up to `timeout` for the [`Worker`] to be dropped, and returns whether it was. Discards messages meanwhile.
pub fn wait_for_stop<M>(receiver: &Receiver<M>, timeout: Duration) -> bool {
    let deadline = Instant::now() + timeout;
    loop {
        if let Err(error) = receiver.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            return error == RecvTimeoutError::Disconnected;
        }
    }
}

/// Whether the [`Worker`] has been dropped. Discards a waiting message.
pub fn is_stopped<M>(receiver: &Receiver<M>) -> bool {
    wait_for_stop(receiver, Duration::ZERO)
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::sync::mpsc::channel;

    use super::*;

    const TEST_TIMEOUT: Duration = Duration::from_secs(30);

    #[test]
    fn the_owner_receives_the_threads_panic() {
        let mut worker = Worker::<()>::spawn("test-panic", |_| panic!("broken"));
        let deadline = Instant::now() + TEST_TIMEOUT;
        let panic = loop {
            assert!(Instant::now() < deadline, "the panic was not propagated");
            match catch_unwind(AssertUnwindSafe(|| worker.propagate_panic())) {
                Ok(()) => std::thread::yield_now(),
                Err(panic) => break panic,
            }
        };
        assert_eq!(panic.downcast_ref::<&str>(), Some(&"broken"));
    }

    #[test]
    fn the_thread_is_named_and_stops_waiting_when_its_owner_is_dropped() {
        let (sender, results) = channel();
        let worker = Worker::spawn("test-stop", move |receiver| {
            let was_stopped = wait_for_stop(receiver, 10 * TEST_TIMEOUT);
            sender.send((std::thread::current().name().map(str::to_owned), was_stopped)).unwrap();
        });
        assert!(worker.try_send(()));
        drop(worker);
        assert_eq!(results.recv_timeout(TEST_TIMEOUT), Ok((Some("test-stop".to_owned()), true)));
    }
}

//! Takes connections, and keeps slow, silent or countless clients from holding the server.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::Router;
use axum_server::accept::Accept;
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use futures::future::BoxFuture;
use hyper_util::rt::TokioTimer;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Sleep, sleep};

const MAX_CONNECTIONS: usize = 1_000;
/// For a request's head, for each piece of its body, and for room to write.
pub const PATIENCE: Duration = Duration::from_secs(20);
const BUSY: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\nconnection: close\r\ncontent-length: 21\r\n\r\ntoo many connections\n";

pub async fn serve(listener: TcpListener, tls: Option<RustlsConfig>, app: Router) -> io::Result<()> {
    make_room_for_files();
    // Every open page comes back at once after a restart, and the usual queue holds 128.
    rustix::net::listen(&listener, MAX_CONNECTIONS as i32)?;
    listener.set_nonblocking(true)?;
    let (app, doorman) =
        (app.into_make_service_with_connect_info::<SocketAddr>(), Doorman(Arc::new(Semaphore::new(MAX_CONNECTIONS))));
    let mut server = axum_server::from_tcp(listener)?;
    server.http_builder().http1().timer(TokioTimer::new()).header_read_timeout(PATIENCE);
    server.http_builder().http2().timer(TokioTimer::new()).keep_alive_interval(PATIENCE).keep_alive_timeout(PATIENCE);
    match tls {
        Some(tls) => server.acceptor(RustlsAcceptor::new(tls).acceptor(doorman)).serve(app).await,
        None => server.acceptor(doorman).serve(app).await,
    }
}

/// The usual 1,024 would let viewers take the files that Kafka's connections and the database need.
fn make_room_for_files() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = current.map(|current| current.max(maximum.unwrap_or(u64::MAX).min(8 * MAX_CONNECTIONS as u64)));
    setrlimit(Resource::Nofile, Rlimit { current: wanted, maximum }).ok();
}

#[derive(Clone)]
struct Doorman(Arc<Semaphore>);

impl<S: Send + 'static> Accept<TcpStream, S> for Doorman {
    type Stream = Guest;
    type Service = S;
    type Future = BoxFuture<'static, io::Result<(Guest, S)>>;

    fn accept(&self, stream: TcpStream, service: S) -> Self::Future {
        let seat = self.0.clone().try_acquire_owned();
        Box::pin(async move {
            let Ok(_seat) = seat else {
                io::Write::write(&mut stream.into_std()?, BUSY)?;
                return Err(io::ErrorKind::ConnectionRefused.into());
            };
            stream.set_nodelay(true)?;
            Ok((Guest { stream, _seat, heard: 0, deadline: None }, service))
        })
    }
}

struct Guest {
    stream: TcpStream,
    _seat: OwnedSemaphorePermit,
    heard: usize,
    /// Runs while the client keeps the server waiting.
    deadline: Option<Pin<Box<Sleep>>>,
}

impl Guest {
    /// Until it has this much, hyper cannot tell the version of HTTP, and its own timers do not run.
    const PREFACE: usize = 24;

    fn in_time<T>(&mut self, context: &mut Context<'_>, step: Poll<io::Result<T>>) -> Poll<io::Result<T>> {
        if step.is_ready() {
            self.deadline = None;
            return step;
        }
        ready!(self.deadline.get_or_insert_with(|| Box::pin(sleep(PATIENCE))).as_mut().poll(context));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }
}

impl AsyncRead for Guest {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let (before, step) = (buffer.filled().len(), Pin::new(&mut self.stream).poll_read(context, buffer));
        if self.heard >= Self::PREFACE {
            return step;
        }
        self.heard += buffer.filled().len() - before;
        self.in_time(context, step)
    }
}

impl AsyncWrite for Guest {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let step = Pin::new(&mut self.stream).poll_write(context, bytes);
        self.in_time(context, step)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

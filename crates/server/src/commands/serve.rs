//! Starts the engine and the server, and stops them on a signal.

use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use tidemark_engine::{Engine, Gate};
use tokio::signal::unix::{SignalKind, signal};

use super::{Failure, import, print, remark};
use crate::cli::ServeFlags;
use crate::http;
use crate::settings::{self, Settings};

/// How long a stop waits for the changes, sends and writes that are under way.
const LAST_WORK: Duration = Duration::from_secs(15);

pub fn run(flags: &ServeFlags) -> Result<(), Failure> {
    let settings = settings::resolve(flags, true).map_err(Failure::Usage)?;
    settings
        .engine
        .clusters
        .iter()
        .try_for_each(|cluster| settings::check_connection(cluster).map(drop))
        .map_err(Failure::Usage)?;
    // Leptos renders a page by recursion, which in a debug build outgrows the usual stack.
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(16 << 20).build()?;
    let served = runtime.block_on(serve(settings));
    // The collectors may be waiting for Kafka, and have nothing to lose; the runtime must outlive them.
    std::mem::forget(runtime);
    Ok(served?)
}

async fn serve(mut settings: Settings) -> Result<()> {
    let stopped = stop_signal()?;
    // Before the store, so that a port in use or a bad certificate leaves no file behind.
    let address = &settings.listen.0;
    let listener = TcpListener::bind(address)
        .map_err(|error| anyhow!("cannot listen on {address}: {error}; choose another address with --listen"))?;
    let (bound, tls) =
        (listener.local_addr()?, if let Some(files) = &settings.tls { Some(files.follow().await?) } else { None });
    let origin = format!("{}://{bound}", if tls.is_some() { "https" } else { "http" });
    let (base, public_url) = (settings.base_path.0.clone(), settings.link_base(&origin));
    settings.engine.public_url.clone_from(&public_url);

    let (access, database) = (settings.engine.access.clone(), settings.engine.database.clone());
    let engine = Arc::new(Engine::start(settings.engine).await?);
    if let Some(file) = settings.predecessor_file.filter(|file| file.is_file())
        && !engine.has_imported().await
    {
        remark(import::advice(&file, &database));
    }
    settings.graphite.map(|graphite| {
        tokio::spawn(crate::graphite::report(graphite, settings.compatibility.storage, engine.clone()))
    });
    let (files, followed) = (settings.files, engine.clone());
    std::thread::Builder::new().name("settings".to_owned()).spawn(move || files.follow(followed))?;
    let door = http::Door {
        is_on_loopback: bound.ip().is_loopback(),
        is_https: public_url.starts_with("https:"),
        ..settings.door
    };
    let gate = Gate::new(engine.clone(), access);
    if !door.is_on_loopback && !gate.has_sign_in() {
        tracing::warn!(
            "there is no sign-in, so whoever reaches {bound} may look, and nobody may change or silence anything"
        );
    }
    let app = http::router(http::Server {
        gate,
        door,
        provider: settings.provider,
        compatibility: settings.compatibility,
        address: bound,
        base: base.clone(),
        public_url,
    })?;
    print(format_args!("Tidemark is at {origin}{base}/")).ok();
    tokio::select! {
        served = http::serve(listener, tls, app) => served?,
        () = stopped => {}
    }
    if tokio::time::timeout(LAST_WORK, engine.stop()).await.is_err() {
        tracing::warn!("stopping without waiting any longer; all that was shown as saved is in the database");
    }
    Ok(())
}

/// Listens from now on. A file that may grow no further also sends a signal, which would end the process.
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    drop(signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
    Ok(async move {
        tokio::select! { _ = terminate.recv() => {} _ = interrupt.recv() => {} }
    })
}

//! Starts the engine and the server, and stops them on a signal.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use tidemark_engine::Engine;
use tokio::net::TcpListener;

use super::Failure;
use crate::cli::ServeFlags;
use crate::http;
use crate::settings::{self, Settings};

pub fn run(flags: &ServeFlags) -> Result<(), Failure> {
    let settings = settings::resolve(flags, true).map_err(Failure::Usage)?;
    // Leptos renders a page by recursion, which in a debug build outgrows the usual stack.
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(16 << 20).build()?;
    let served = runtime.block_on(serve(settings));
    // The collectors may be waiting for Kafka, and have nothing to lose; the runtime must outlive them.
    std::mem::forget(runtime);
    Ok(served?)
}

async fn serve(mut settings: Settings) -> Result<()> {
    // Before the store, so that a port in use leaves no file behind.
    let address = &settings.listen.0;
    let listener = TcpListener::bind(address)
        .await
        .map_err(|error| anyhow!("cannot listen on {address}: {error}; choose another address with --listen"))?;
    let bound = listener.local_addr()?;
    let door = http::Door {
        is_on_loopback: bound.ip().is_loopback(),
        public_host: settings.public_url.as_ref().map(|url| url.host()),
    };
    settings.engine.public_url = settings.link_base(bound);
    let engine = Arc::new(Engine::start(settings.engine).await?);
    let (files, followed) = (settings.files, engine.clone());
    std::thread::Builder::new().name("settings".to_owned()).spawn(move || files.follow(followed))?;
    let app = http::router(engine.clone(), &settings.base_path.0, door)?;
    println!("Tidemark is at http://{bound}{}/", settings.base_path.0);
    tokio::select! {
        served = axum::serve(listener, app) => served?,
        signalled = stop_signal() => signalled?,
    }
    engine.stop().await;
    Ok(())
}

#[cfg(unix)]
async fn stop_signal() -> std::io::Result<()> {
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    tokio::select! {
        interrupted = tokio::signal::ctrl_c() => interrupted,
        _ = terminate.recv() => Ok(()),
    }
}

#[cfg(not(unix))]
async fn stop_signal() -> std::io::Result<()> {
    tokio::signal::ctrl_c().await
}

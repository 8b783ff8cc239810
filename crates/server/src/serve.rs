//! Starts the engine and the server, and stops them on a signal.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use tidemark_engine::Engine;
use tokio::net::TcpListener;

use crate::http;
use crate::settings::Settings;

pub fn run(settings: Settings) -> Result<()> {
    // Leptos renders a page by recursion, which in a debug build outgrows the usual stack.
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(16 << 20).build()?;
    let served = runtime.block_on(serve(settings));
    // The collectors may be waiting for Kafka, and have nothing to lose; the runtime must outlive them.
    std::mem::forget(runtime);
    served
}

async fn serve(settings: Settings) -> Result<()> {
    // Before the store, so that a port in use leaves no file behind.
    let address = &settings.listen.0;
    let listener = TcpListener::bind(address)
        .await
        .map_err(|error| anyhow!("cannot listen on {address}: {error}; choose another address with --listen"))?;
    let engine = Arc::new(Engine::start(settings.engine).await?);
    let app = http::router(engine.clone(), &settings.base_path.0)?;
    println!("Tidemark is at http://{}{}/", listener.local_addr()?, settings.base_path.0);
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

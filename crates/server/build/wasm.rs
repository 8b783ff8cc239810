//! Compiles the frontend to WebAssembly, and generates its JavaScript bindings.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use wasm_bindgen_cli_support::Bindgen;

const TARGET: &str = "wasm32-unknown-unknown";

pub fn build(root: &Path, out: &Path, release: bool) -> Result<Vec<(String, Vec<u8>)>> {
    ensure!(is_target_installed()?, "the web app needs Rust's WebAssembly target: run `rustup target add {TARGET}`");
    let profile = if release { "wasm-release" } else { "wasm-dev" };
    // The outer cargo locks its own target folder, so the nested one needs another. Build, test and clippy share it.
    let target_dir = out.ancestors().nth(4).unwrap_or(out).join("wasm");
    let mut cargo =
        Command::new(std::env::var_os("CARGO").context("CARGO is not set; run this build script through cargo")?);
    cargo.current_dir(root).args([
        "rustc",
        "--locked",
        "--package",
        "tidemark-frontend",
        "--lib",
        "--crate-type",
        "cdylib",
    ]);
    cargo.args(["--features", "hydrate", "--target", TARGET, "--profile", profile, "--target-dir"]).arg(&target_dir);
    // These variables are meant for the host build or for clippy, not for the WebAssembly build.
    for inherited in ["CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER", "CARGO_BUILD_BUILD_DIR"] {
        cargo.env_remove(inherited);
    }
    ensure!(cargo.status()?.success(), "the web app does not compile");

    let bindings_dir = out.join("bound");
    let mut bindgen = Bindgen::new();
    bindgen
        .input_path(target_dir.join(TARGET).join(profile).join("tidemark_frontend.wasm"))
        .out_name("app")
        .web(true)?;
    bindgen.typescript(false).omit_default_module_path(false).remove_producers_section(true).generate(&bindings_dir)?;
    ["app.js", "app_bg.wasm"]
        .into_iter()
        .map(|name| Ok((name.to_owned(), std::fs::read(bindings_dir.join(name))?)))
        .collect()
}

fn is_target_installed() -> Result<bool> {
    let rustc = std::env::var_os("RUSTC").context("RUSTC is not set; run this build script through cargo")?;
    let output = Command::new(rustc).args(["--print", "target-libdir", "--target", TARGET]).output()?;
    Ok(Path::new(String::from_utf8(output.stdout)?.trim()).is_dir())
}

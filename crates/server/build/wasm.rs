//! Compiles the frontend to WebAssembly, and makes its JavaScript bindings.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use wasm_bindgen_cli_support::Bindgen;

const TARGET: &str = "wasm32-unknown-unknown";

pub fn build(root: &Path, out: &Path, release: bool) -> Result<Vec<(String, Vec<u8>)>> {
    ensure!(has_target()?, "the web app needs Rust's WebAssembly target: run `rustup target add {TARGET}`");
    let profile = if release { "wasm-release" } else { "wasm-dev" };
    // The outer cargo holds the lock on its own folder. This one is beside it, shared by build, test and clippy.
    let folder = out.ancestors().nth(4).unwrap_or(out).join("wasm");
    let mut cargo = Command::new(std::env::var_os("CARGO").context("cargo sets CARGO")?);
    cargo.current_dir(root).args([
        "rustc",
        "--locked",
        "--package",
        "tidemark-frontend",
        "--lib",
        "--crate-type",
        "cdylib",
    ]);
    cargo.args(["--features", "hydrate", "--target", TARGET, "--profile", profile, "--target-dir"]).arg(&folder);
    // These are meant for the host's build, or are clippy's.
    for inherited in ["CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER", "CARGO_BUILD_BUILD_DIR"] {
        cargo.env_remove(inherited);
    }
    ensure!(cargo.status()?.success(), "the web app does not compile");

    let bound = out.join("bound");
    let mut bindgen = Bindgen::new();
    bindgen.input_path(folder.join(TARGET).join(profile).join("tidemark_frontend.wasm")).out_name("app").web(true)?;
    bindgen.typescript(false).omit_default_module_path(false).remove_producers_section(true).generate(&bound)?;
    ["app.js", "app_bg.wasm"].into_iter().map(|name| Ok((name.to_owned(), std::fs::read(bound.join(name))?))).collect()
}

fn has_target() -> Result<bool> {
    let rustc = std::env::var_os("RUSTC").context("cargo sets RUSTC")?;
    let printed = Command::new(rustc).args(["--print", "target-libdir", "--target", TARGET]).output()?;
    Ok(Path::new(String::from_utf8(printed.stdout)?.trim()).is_dir())
}

//! Builds the browser's half of the app, so that plain cargo gives one binary with every asset inside it.

mod embed;
mod wasm;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

fn main() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let out = PathBuf::from(std::env::var_os("OUT_DIR").context("cargo sets OUT_DIR")?);
    let release = std::env::var("PROFILE")? == "release";
    for input in ["crates/frontend", "crates/types", "style", "public", "Cargo.toml", "Cargo.lock"] {
        println!("cargo:rerun-if-changed={}", root.join(input).display());
    }
    // Rust's unwinder would otherwise need libgcc_s, the one library beyond the C library.
    if std::env::var("TARGET")?.ends_with("-linux-gnu") {
        println!("cargo:rustc-link-lib=static:-bundle,+whole-archive=gcc_eh");
    }
    let mut assets = wasm::build(&root, &out, release)?;
    let sheets = files_in(&root.join("style"))?.into_iter().flat_map(|(_, sheet)| sheet);
    assets.push(("app.css".to_owned(), sheets.collect()));
    assets.extend(files_in(&root.join("public"))?);
    embed::write(&assets, &out, release)
}

/// Names and contents, in order of name.
fn files_in(folder: &Path) -> Result<Vec<(String, Vec<u8>)>> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        files.push((entry.file_name().to_string_lossy().into_owned(), std::fs::read(entry.path())?));
    }
    files.sort();
    Ok(files)
}

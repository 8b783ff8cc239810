//! Builds the web app's assets, so that a plain `cargo build` gives one binary that contains them all.

mod embed;
mod wasm;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

fn main() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let out =
        PathBuf::from(std::env::var_os("OUT_DIR").context("OUT_DIR is not set; run this build script through cargo")?);
    let release = std::env::var("PROFILE")? == "release";
    for input in ["crates/frontend", "crates/types", "style", "public", "Cargo.toml", "Cargo.lock"] {
        println!("cargo:rerun-if-changed={}", root.join(input).display());
    }
    // Links the unwinder statically. Otherwise the binary would need libgcc_s as well as the C library.
    if std::env::var("TARGET")?.ends_with("-linux-gnu") {
        println!("cargo:rustc-link-lib=static:-bundle,+whole-archive=gcc_eh");
    }
    let mut assets = wasm::build(&root, &out, release)?;
    let sheets = read_files(&root.join("style"))?.into_iter().flat_map(|(_, sheet)| sheet);
    assets.push(("app.css".to_owned(), sheets.collect()));
    assets.extend(read_files(&root.join("public"))?);
    embed::write(&assets, &out, release)
}

/// Returns the name and the content of each file in `folder`, sorted by name.
fn read_files(folder: &Path) -> Result<Vec<(String, Vec<u8>)>> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        files.push((entry.file_name().to_string_lossy().into_owned(), std::fs::read(entry.path())?));
    }
    files.sort();
    Ok(files)
}

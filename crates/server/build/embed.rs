//! Writes the assets and their compressed versions as a table that the binary includes.

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::Path;

use anyhow::Result;

pub fn write(assets: &[(String, Vec<u8>)], out: &Path, compress: bool) -> Result<()> {
    let mut table = String::new();
    let mut digest = crc32fast::Hasher::new();
    for (name, content) in assets {
        digest.update(content);
        let mut encodings = vec![("identity", content.clone())];
        if compress {
            encodings.splice(0..0, [("br", brotli(content)?), ("gzip", gzip(content)?)]);
        }
        write!(table, "({name:?}, &[")?;
        for (encoding, bytes) in encodings {
            let path = out.join(format!("{name}.{encoding}"));
            std::fs::write(&path, bytes)?;
            write!(table, "({encoding:?}, include_bytes!({path:?})),")?;
        }
        writeln!(table, "]),")?;
    }
    println!("cargo:rustc-env=TIDEMARK_ASSETS_VERSION={:08x}", digest.finalize());
    Ok(std::fs::write(out.join("assets.rs"), format!("&[{table}]"))?)
}

fn brotli(content: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = brotli::CompressorWriter::new(Vec::new(), 4096, 11, 22);
    encoder.write_all(content)?;
    Ok(encoder.into_inner())
}

fn gzip(content: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(content)?;
    Ok(encoder.finish()?)
}

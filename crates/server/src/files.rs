//! Reads the files that users name, up to a limit.

use std::fs::File;
use std::io::{Error, Read};
use std::path::Path;

use anyhow::{Result, anyhow};

const MAX_TEXT_MEBIBYTES: u64 = 64;

pub fn read_at_most(path: &Path, mebibytes: u64) -> Result<Vec<u8>, Error> {
    let (mut bytes, limit) = (Vec::new(), mebibytes << 20);
    if File::open(path)?.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(Error::other(format!("it is larger than {mebibytes} MiB")));
    }
    Ok(bytes)
}

/// Excel's "Unicode text", and what PowerShell redirects, are UTF-16 with a mark.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes =
        read_at_most(path, MAX_TEXT_MEBIBYTES).map_err(|error| anyhow!("cannot read {}: {error}", path.display()))?;
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&Vec::from_iter(rest.as_chunks().0.iter().copied().map(unit)))
    };
    Ok(match bytes.as_slice() {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        bytes => String::from_utf8_lossy(bytes).into_owned(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_read_up_to_its_limit_and_refused_a_byte_beyond() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(1 << 20).unwrap();
        assert_eq!(read_at_most(file.path(), 1).unwrap().len(), 1 << 20);
        file.as_file().set_len((1 << 20) + 1).unwrap();
        assert_eq!(read_at_most(file.path(), 1).unwrap_err().to_string(), "it is larger than 1 MiB");
    }
}

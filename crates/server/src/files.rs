//! Reads the files that users name, up to a size limit.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs::UTF_8;

const MAX_TEXT_MEBIBYTES: u64 = 64;

#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {cause}", .path.display())]
pub struct ReadError {
    path: PathBuf,
    cause: io::Error,
}

pub fn read_at_most(path: &Path, mebibytes: u64) -> Result<Vec<u8>, io::Error> {
    let max_bytes = mebibytes << 20;
    let mut bytes = Vec::new();
    if File::open(path)?.take(max_bytes + 1).read_to_end(&mut bytes)? as u64 > max_bytes {
        return Err(io::Error::other(format!("it is larger than {mebibytes} MiB")));
    }
    Ok(bytes)
}

/// Reads UTF-8, or UTF-16 with a byte order mark, which Excel's "Unicode text" and PowerShell's `>` write. The mark is
/// removed, and malformed bytes become U+FFFD.
pub fn read_text(path: &Path) -> Result<String, ReadError> {
    let bytes = read_at_most(path, MAX_TEXT_MEBIBYTES).map_err(|cause| ReadError { path: path.into(), cause })?;
    Ok(UTF_8.decode(&bytes).0.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_at_the_limit_is_read_and_a_larger_one_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(1 << 20).unwrap();
        assert_eq!(read_at_most(file.path(), 1).unwrap().len(), 1 << 20);
        file.as_file().set_len((1 << 20) + 1).unwrap();
        assert_eq!(read_at_most(file.path(), 1).unwrap_err().to_string(), "it is larger than 1 MiB");
    }

    #[test]
    fn a_byte_order_mark_selects_the_encoding_and_is_removed() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let encodings: [&[u8]; 4] = [b"\xc3\xa9", b"\xef\xbb\xbf\xc3\xa9", b"\xff\xfe\xe9\x00", b"\xfe\xff\x00\xe9"];
        for bytes in encodings {
            std::fs::write(&file, bytes).unwrap();
            assert_eq!(read_text(file.path()).unwrap(), "é", "{bytes:?}");
        }
    }
}

//! Reads the files that security settings name.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

use super::error::SecurityError;

const MAX_MEBIBYTES: u64 = 4;

/// The server crate has the same limited read. They cannot share it: the only crates below both, `core` and `types`,
/// do no I/O.
pub fn read_file(path: &Path) -> Result<Vec<u8>, SecurityError> {
    let max_bytes = MAX_MEBIBYTES << 20;
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(max_bytes + 1).read_to_end(&mut bytes))
        .map_err(|error| SecurityError::UnreadableFile { path: path.into(), cause: error.to_string() })?;
    if bytes.len() as u64 > max_bytes {
        return Err(SecurityError::FileTooLarge { path: path.into(), max_mebibytes: MAX_MEBIBYTES });
    }
    Ok(bytes)
}

/// A byte order mark (UTF-8 or UTF-16) overrides `default`.
pub fn decode(bytes: &[u8], default: &'static Encoding) -> String {
    default.decode(bytes).0.into_owned()
}

/// Reads UTF-8, or UTF-16 with a byte order mark.
pub fn read_text(path: &Path) -> Result<String, SecurityError> {
    Ok(decode(&read_file(path)?, UTF_8))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_over_the_limit_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(4 << 20).unwrap();
        assert_eq!(read_file(file.path()).unwrap().len(), 4 << 20);
        file.as_file().set_len((4 << 20) + 1).unwrap();
        assert!(read_file(file.path()).unwrap_err().to_string().ends_with("is larger than 4 MiB"));
    }
}

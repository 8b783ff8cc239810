//! The envelope of every blob: a version, a packing, the postcard payload and a checksum.

use std::borrow::Cow;
use std::cell::RefCell;
use std::io::{BufWriter, IntoInnerError};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use zstd::bulk::{Compressor, Decompressor};

use crate::error::{Error, Result};

const VERSION: u8 = 1;
const PLAIN: u8 = 0;
const ZSTD: u8 = 1;
/// Shorter payloads do not earn zstd's own header back.
const WORTH_PACKING: usize = 48;
const MAX_UNPACKED: usize = 1 << 30;

thread_local! {
    // Setting one up takes longer than a chunk does.
    static PACKER: RefCell<Compressor<'static>> = RefCell::default();
    static UNPACKER: RefCell<Decompressor<'static>> = RefCell::default();
}

pub fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    let plain = postcard::to_stdvec(value).map_err(Error::encoding)?;
    let packed = (plain.len() >= WORTH_PACKING).then(|| pack(&plain)).transpose()?;
    let packed = packed.filter(|packed| packed.len() < plain.len());
    Ok(wrap(packed.is_some(), &packed.unwrap_or(plain)))
}

/// For what grows with the cluster: its plain bytes are never in memory whole.
pub fn encode_large(value: &impl Serialize) -> Result<Vec<u8>> {
    let size = postcard::experimental::serialized_size(value).map_err(Error::encoding)?;
    let packing = || {
        let mut packer = zstd::Encoder::new(Vec::new(), 1)?;
        packer.set_pledged_src_size(Some(size as u64))?;
        let buffered = postcard::to_io(value, BufWriter::new(packer)).map_err(std::io::Error::other)?;
        buffered.into_inner().map_err(IntoInnerError::into_error)?.finish()
    };
    Ok(wrap(true, &packing().map_err(Error::encoding)?))
}

/// One zstd frame.
pub fn pack(plain: &[u8]) -> Result<Vec<u8>> {
    PACKER.with_borrow_mut(|packer| packer.compress(plain)).map_err(Error::encoding)
}

/// Any number of frames, which hold `size` bytes.
pub fn unpack_frames(packed: &[u8], size: usize) -> Option<Vec<u8>> {
    UNPACKER.with_borrow_mut(|unpacker| unpacker.decompress(packed, size)).ok()
}

pub fn wrap(is_packed: bool, payload: &[u8]) -> Vec<u8> {
    let mut blob = [&[VERSION, if is_packed { ZSTD } else { PLAIN }], payload].concat();
    blob.extend(crc32fast::hash(&blob).to_le_bytes());
    blob
}

pub fn decode<T: DeserializeOwned>(blob: &[u8]) -> Result<T> {
    parse(&payload(blob)?)
}

pub fn payload(blob: &[u8]) -> Result<Cow<'_, [u8]>> {
    let (content, checksum) = blob.split_last_chunk().ok_or(Error::Damaged("a blob is cut short"))?;
    if crc32fast::hash(content) != u32::from_le_bytes(*checksum) {
        return Err(Error::Damaged("a blob fails its checksum"));
    }
    match content {
        [VERSION, PLAIN, payload @ ..] => Ok(payload.into()),
        [VERSION, ZSTD, packed @ ..] => {
            unpack(packed).map(Cow::from).ok_or(Error::Damaged("a blob cannot be unpacked"))
        }
        _ => Err(Error::Damaged("a blob has an unknown version")),
    }
}

fn unpack(packed: &[u8]) -> Option<Vec<u8>> {
    let size = usize::try_from(zstd::zstd_safe::get_frame_content_size(packed).ok()??)
        .ok()
        .filter(|size| *size <= MAX_UNPACKED)?;
    unpack_frames(packed, size)
}

pub fn parse<'a, T: Deserialize<'a>>(payload: &'a [u8]) -> Result<T> {
    postcard::from_bytes(payload).map_err(|_| Error::Damaged("a blob's content is malformed"))
}

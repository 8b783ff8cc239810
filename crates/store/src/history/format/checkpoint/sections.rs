//! The container of a checkpoint: a directory of sections, each a compressed list of records.

use std::io::{self, BufReader, Read, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Error;

/// The first byte of a checkpoint that has sections.
pub const FORMAT: u8 = 2;
/// The format and the number of sections.
const HEADER_BYTES: usize = 2;
const ENTRY_BYTES: usize = 16;
/// Limits the uncompressed size, so that a small input cannot make the reader allocate without bound.
const MAX_SECTION_BYTES: u64 = 1 << 30;
const ZSTD_LEVEL: i32 = 1;

/// The type of the records in one version of one section.
pub trait Record: Serialize + DeserializeOwned {
    /// An id is never reused for another section.
    const SECTION_ID: u16;
    const VERSION: u16;
    /// For the log.
    const SECTION_NAME: &'static str;
}

#[derive(Debug, thiserror::Error)]
enum SectionError {
    #[error("it is truncated")]
    Truncated,
    #[error("its checksum does not match")]
    Checksum,
    #[error("it is larger than {MAX_SECTION_BYTES} bytes when decompressed")]
    TooLarge,
    #[error("it cannot be decompressed: {0}")]
    Decompression(#[from] io::Error),
    #[error("a record is malformed: {0}")]
    Record(#[from] postcard::Error),
}

/// An entry of the directory. Each has its own offset, so a damaged length does not hide the sections after it.
#[derive(Clone, Copy)]
struct Entry {
    id: u16,
    version: u16,
    offset: u32,
    length: u32,
    checksum: u32,
}

impl Entry {
    fn parse(bytes: &[u8; ENTRY_BYTES]) -> Self {
        let u16_at = |at: usize| u16::from_le_bytes([bytes[at], bytes[at + 1]]);
        let u32_at = |at: usize| u32::from_le_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]]);
        Self { id: u16_at(0), version: u16_at(2), offset: u32_at(4), length: u32_at(8), checksum: u32_at(12) }
    }

    fn append_to(self, bytes: &mut Vec<u8>) {
        bytes.extend([self.id, self.version].into_iter().flat_map(u16::to_le_bytes));
        bytes.extend([self.offset, self.length, self.checksum].into_iter().flat_map(u32::to_le_bytes));
    }

    fn checked_body(self, checkpoint: &[u8]) -> Result<&[u8], SectionError> {
        let body = checkpoint.get(self.offset as usize..).and_then(|rest| rest.get(..self.length as usize));
        let body = body.ok_or(SectionError::Truncated)?;
        if checksum(self.id, self.version, body) == self.checksum { Ok(body) } else { Err(SectionError::Checksum) }
    }
}

/// Covers the id and the version too, so that a body is never read as records of the wrong type.
fn checksum(id: u16, version: u16, body: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&id.to_le_bytes());
    hasher.update(&version.to_le_bytes());
    hasher.update(body);
    hasher.finalize()
}

#[derive(Default)]
pub struct SectionWriter {
    /// Until `finish`, the offsets count from the start of `bodies`.
    entries: Vec<Entry>,
    bodies: Vec<u8>,
}

impl SectionWriter {
    /// Adds a section. Only one record is in memory uncompressed at a time.
    pub fn write<R: Record>(&mut self, records: impl IntoIterator<Item = R>) -> io::Result<()> {
        let start = self.bodies.len();
        let mut encoder = zstd::Encoder::new(&mut self.bodies, ZSTD_LEVEL)?;
        let mut buffer = Vec::new();
        for record in records {
            buffer.clear();
            postcard::to_io(&record, &mut buffer).map_err(io::Error::other)?;
            encoder.write_all(&to_u32(buffer.len())?.to_le_bytes())?;
            encoder.write_all(&buffer)?;
        }
        encoder.finish()?;
        let body = &self.bodies[start..];
        self.entries.push(Entry {
            id: R::SECTION_ID,
            version: R::VERSION,
            offset: to_u32(start)?,
            length: to_u32(body.len())?,
            checksum: checksum(R::SECTION_ID, R::VERSION, body),
        });
        Ok(())
    }

    pub fn finish(self) -> io::Result<Vec<u8>> {
        let Self { entries, mut bodies } = self;
        let bodies_start = HEADER_BYTES + entries.len() * ENTRY_BYTES;
        let mut directory = vec![FORMAT, u8::try_from(entries.len()).map_err(io::Error::other)?];
        for entry in entries {
            Entry { offset: to_u32(bodies_start + entry.offset as usize)?, ..entry }.append_to(&mut directory);
        }
        // Inserting in place avoids a second copy of the bodies.
        bodies.reserve_exact(directory.len());
        bodies.splice(..0, directory);
        bodies.shrink_to_fit();
        Ok(bodies)
    }
}

fn to_u32(size: usize) -> io::Result<u32> {
    u32::try_from(size).map_err(|_| io::Error::other("the checkpoint is larger than 4 GiB"))
}

pub struct SectionReader<'a> {
    checkpoint: &'a [u8],
    unread: Vec<Entry>,
}

impl<'a> SectionReader<'a> {
    pub fn new(checkpoint: &'a [u8]) -> Result<Self, Error> {
        let [FORMAT, count, rest @ ..] = checkpoint else {
            return Err(Error::Damaged("the checkpoint has no directory of sections"));
        };
        let (entries, _) = rest.as_chunks::<ENTRY_BYTES>();
        Ok(Self { checkpoint, unread: entries.iter().take(usize::from(*count)).map(Entry::parse).collect() })
    }

    /// Converts the records of a section one at a time, and collects the results.
    ///
    /// Returns `None`, and logs why, if the section is absent or any part of it cannot be read.
    pub fn read<R: Record, T, C: FromIterator<T>>(&mut self, mut convert: impl FnMut(R) -> T) -> Option<C> {
        let checkpoint = self.checkpoint;
        let name = R::SECTION_NAME;
        // More than one entry matches only if damage has changed the id of another section.
        let matching = self.unread.extract_if(.., |entry| entry.id == R::SECTION_ID && entry.version == R::VERSION);
        let entries: Vec<Entry> = matching.collect();
        if entries.is_empty() {
            tracing::info!("the checkpoint has no section `{name}` of version {}", R::VERSION);
        }
        entries.into_iter().find_map(|entry| {
            entry
                .checked_body(checkpoint)
                .and_then(|body| read_records::<R, T, C>(body, &mut convert))
                .inspect_err(|error| tracing::warn!("skipping the checkpoint's section `{name}`, because {error}"))
                .ok()
        })
    }

    pub fn log_unread_sections(self) {
        for Entry { id, version, .. } in self.unread {
            tracing::warn!(
                "skipping the checkpoint's section {id} of version {version}, which this release does not know"
            );
        }
    }
}

fn read_records<R: Record, T, C: FromIterator<T>>(
    body: &[u8],
    mut convert: impl FnMut(R) -> T,
) -> Result<C, SectionError> {
    let mut input = BufReader::new(zstd::Decoder::with_buffer(body)?).take(MAX_SECTION_BYTES);
    let mut buffer = Vec::new();
    std::iter::from_fn(|| read_record::<R>(&mut input, &mut buffer).transpose())
        .map(|record| record.map(&mut convert))
        .collect()
}

/// Returns `None` at the end of the section.
fn read_record<R: Record>(input: &mut io::Take<impl Read>, buffer: &mut Vec<u8>) -> Result<Option<R>, SectionError> {
    if read_up_to(input, 4, buffer)? == 0 {
        return Ok(None);
    }
    let length = <[u8; 4]>::try_from(buffer.as_slice()).map_err(|_| SectionError::Truncated)?;
    let length = u64::from(u32::from_le_bytes(length));
    // Leave room for the next length, so that reaching the limit never looks like the end of the section.
    if length + 4 > input.limit() {
        return Err(SectionError::TooLarge);
    }
    if (read_up_to(input, length, buffer)? as u64) < length {
        return Err(SectionError::Truncated);
    }
    Ok(Some(postcard::from_bytes(buffer.as_slice())?))
}

/// The buffer grows with the bytes that are present, not with the `length` that the input claims.
fn read_up_to(input: &mut impl Read, length: u64, buffer: &mut Vec<u8>) -> io::Result<usize> {
    buffer.clear();
    input.by_ref().take(length).read_to_end(buffer)
}

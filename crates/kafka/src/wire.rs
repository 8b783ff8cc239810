//! Decodes the primitive types of Kafka's binary formats.
//!
//! Every read is bounds-checked, and no length from the input decides the size of an allocation.

pub struct Decoder<'a> {
    bytes: &'a [u8],
    /// Flexible versions write lengths as varints, and end each struct with tagged fields.
    flexible: bool,
}

impl<'a> Decoder<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, flexible: false }
    }

    pub fn flexible(self, flexible: bool) -> Self {
        Self { flexible, ..self }
    }

    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.bytes.split_off(..count)
    }

    fn fixed<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    pub fn i8(&mut self) -> Option<i8> {
        self.fixed().map(i8::from_be_bytes)
    }

    pub fn i16(&mut self) -> Option<i16> {
        self.fixed().map(i16::from_be_bytes)
    }

    pub fn i32(&mut self) -> Option<i32> {
        self.fixed().map(i32::from_be_bytes)
    }

    pub fn i64(&mut self) -> Option<i64> {
        self.fixed().map(i64::from_be_bytes)
    }

    pub fn uuid(&mut self) -> Option<u128> {
        self.fixed().map(u128::from_be_bytes)
    }

    fn varint(&mut self) -> Option<i64> {
        let mut value = 0;
        for shift in (0..35).step_by(7) {
            let [byte] = self.fixed()?;
            value |= i64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    /// A null string reads as an empty one.
    pub fn string(&mut self) -> Option<&'a str> {
        let length = if self.flexible { self.varint()? - 1 } else { self.i16()?.into() };
        std::str::from_utf8(self.take(length.max(0).try_into().ok()?)?).ok()
    }

    /// Null bytes read as empty ones.
    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = if self.flexible { self.varint()? - 1 } else { self.i32()?.into() };
        self.take(length.max(0).try_into().ok()?)
    }

    /// A null array reads as an empty one. Each item must consume at least a byte.
    pub fn array<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let count = if self.flexible { self.varint()? - 1 } else { self.i32()?.into() };
        (0..count).map(|_| item(self)).collect()
    }

    /// An array of structs. In a flexible version, their tagged fields are skipped.
    pub fn structs<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        self.array(|decoder| {
            let value = item(decoder)?;
            (!decoder.flexible || decoder.tagged_fields().is_some()).then_some(value)
        })
    }

    pub fn tagged_fields(&mut self) -> Option<Vec<(i64, Decoder<'a>)>> {
        let field = |decoder: &mut Self| {
            let tag = decoder.varint()?;
            let size = decoder.varint()?;
            Some((tag, Decoder::new(decoder.take(size.try_into().ok()?)?).flexible(true)))
        };
        (0..self.varint()?).map(|_| field(self)).collect()
    }
}

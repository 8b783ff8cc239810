//! A statement with its values.

use std::borrow::Cow;

use sha2::{Digest, Sha256};

const LONGEST_KEY: usize = 200;

pub struct Statement<'a> {
    pub text: Cow<'static, str>,
    pub values: Vec<Value<'a>>,
}

#[derive(Clone)]
pub enum Value<'a> {
    Number(i64),
    Bytes(Option<Cow<'a, [u8]>>),
}

/// What stands for a name in an index. A name may have 32 KB and a server's index entry only 3, so a long one is its
/// digest, after a byte that no text has.
pub fn key(name: &str) -> Value<'_> {
    if name.len() <= LONGEST_KEY {
        name.as_bytes().into()
    } else {
        [&[0xff], &Sha256::digest(name)[..]].concat().into()
    }
}

impl From<i64> for Value<'_> {
    fn from(number: i64) -> Self {
        Value::Number(number)
    }
}

impl<'a> From<&'a [u8]> for Value<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Value::Bytes(Some(bytes.into()))
    }
}

impl From<Vec<u8>> for Value<'_> {
    fn from(bytes: Vec<u8>) -> Self {
        Value::Bytes(Some(bytes.into()))
    }
}

//! A list whose items are held in memory as postcard bytes.

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// The items are mostly small or absent numbers, which take one or two bytes here and sixteen in a struct.
///
/// The list itself is not `Serialize`: its bytes change with the item type, so they must never be stored.
#[derive(Clone, Debug, PartialEq)]
pub struct Packed<T>(Box<[u8]>, PhantomData<T>);

impl<T> Default for Packed<T> {
    fn default() -> Self {
        Self(Box::default(), PhantomData)
    }
}

impl<T: Serialize> FromIterator<T> for Packed<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut bytes = Vec::with_capacity(1_000);
        for item in items {
            postcard::to_io(&item, &mut bytes).expect("plain data can be written to memory");
        }
        Self(bytes.as_slice().into(), PhantomData)
    }
}

impl<T: DeserializeOwned> Packed<T> {
    pub fn iter(&self) -> impl Iterator<Item = T> {
        let mut rest = postcard::Deserializer::from_bytes(&self.0);
        std::iter::from_fn(move || T::deserialize(&mut rest).ok())
    }
}

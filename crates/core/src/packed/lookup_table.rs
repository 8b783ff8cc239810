//! A table of values that the items of a packed list share, and refer to by index.

/// `intern` searches only this many recent values. A full search would take quadratic time for a group with thousands
/// of members.
const MAX_SEARCHED: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub struct LookupTable<T>(Vec<T>);

impl<T> Default for LookupTable<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Clone + PartialEq> LookupTable<T> {
    /// Returns the index of `value`, and adds the value if it is not among the recent ones.
    pub fn intern(&mut self, value: T) -> usize {
        let known = self.0.iter().enumerate().rev().take(MAX_SEARCHED).find(|(_, known)| **known == value);
        known.map(|(index, _)| index).unwrap_or_else(|| {
            // Most tables hold one value, and the first push would allocate room for four.
            self.0.reserve_exact(usize::from(self.0.is_empty()));
            self.0.push(value);
            self.0.len() - 1
        })
    }

    pub fn get(&self, index: usize) -> Option<T> {
        self.0.get(index).cloned()
    }
}

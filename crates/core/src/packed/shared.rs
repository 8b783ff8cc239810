//! What the items of a packed list share, and name by number.

use serde::{Deserialize, Serialize};

/// Looking further back would make a group of thousands of members quadratic.
const LOOK_BACK: usize = 16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shared<T>(Vec<T>);

impl<T> Default for Shared<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Clone + PartialEq> Shared<T> {
    pub fn number_of(&mut self, value: T) -> usize {
        let known = self.0.iter().enumerate().rev().take(LOOK_BACK).find(|(_, known)| **known == value);
        known.map(|(number, _)| number).unwrap_or_else(|| {
            self.0.reserve_exact(usize::from(self.0.is_empty()));
            self.0.push(value);
            self.0.len() - 1
        })
    }

    pub fn get(&self, number: usize) -> Option<T> {
        self.0.get(number).cloned()
    }
}

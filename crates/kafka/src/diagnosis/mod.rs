//! Says at which step a connection fails, and what to change. Polls and `tidemark check` use the same words.

mod checkup;
mod network;
mod symptoms;
mod versions;

pub use self::checkup::{Checkup, checkup};
pub(crate) use self::network::of_listeners;
pub(crate) use self::symptoms::{of_creation, of_silence};
pub(crate) use self::versions::Versions;

/// In the order in which they are passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Settings,
    Address,
    Tls,
    Login,
    Versions,
    Listeners,
    Rights,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub step: Step,
    pub text: String,
}

impl Finding {
    pub(crate) fn new(step: Step, text: impl Into<String>) -> Self {
        Self { step, text: text.into() }
    }
}

impl From<Finding> for String {
    fn from(finding: Finding) -> Self {
        finding.text
    }
}

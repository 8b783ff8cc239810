//! Who asks for something to be done.

use tidemark_types::{ApiError, ErrorCode};

#[derive(Clone, Debug)]
pub enum Caller {
    /// On the machine itself.
    Local,
    /// With the reason why they may only look.
    Onlooker(&'static str),
}

impl Caller {
    pub fn may_act(&self) -> Result<(), ApiError> {
        match self {
            Caller::Local => Ok(()),
            Caller::Onlooker(why) => Err(ApiError::new(ErrorCode::Forbidden, *why)),
        }
    }
}

//! Makes one attempt to send a mail. It runs the SMTP commands itself, because lettre's transport gives up at the first
//! address that the server refuses.

mod server;
mod submission;

pub use self::server::{Encryption, SmtpServer};
pub use self::submission::submit;

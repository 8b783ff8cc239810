//! Sends one mail to each address that the server accepts, and reports the addresses that it refuses.

use std::time::Duration;

use lettre::transport::smtp::Error;
use lettre::transport::smtp::client::AsyncSmtpConnection;
use lettre::transport::smtp::commands::{Data, Mail, Rcpt};
use lettre::transport::smtp::extension::{Extension, MailBodyParameter, MailParameter};
use lettre::transport::smtp::response::Code;
use lettre::{Address, Message};

use super::server::SmtpServer;
use crate::outcome::{SendError, Sent};
use crate::text::{format_error, truncate};

/// The wait before an address that was refused temporarily is tried again.
const RETRY_DELAY: Duration = Duration::from_secs(1);
const MAX_NAMED_REFUSALS: usize = 10;
const MAX_CAUSE_CHARS: usize = 200;

/// Once any address has the mail, the attempt is a success whatever follows, because a retry would repeat the mail to
/// that address. So an address that is refused temporarily (4xx) is tried again only within this attempt.
pub async fn submit(server: &SmtpServer, mail: &Message, timeout: Duration) -> Result<Sent, SendError> {
    let mut submission = Submission::default();
    let result = tokio::time::timeout(timeout, submission.run(server, mail)).await;
    let failure = match result {
        Ok(result) => result.err(),
        Err(_) => Some(SendError::timed_out(timeout, submission.is_unconfirmed)),
    };
    submission.into_outcome(failure)
}

/// The progress of one attempt. It is kept outside the future, so that it outlasts a timeout.
#[derive(Default)]
struct Submission {
    /// The server's reply, once it has taken the mail for at least one address.
    accepted: Option<Code>,
    /// The refused addresses that have not got the mail since.
    refusals: Vec<Refusal>,
    /// The mail is being written or has been written, and the server has not replied.
    is_unconfirmed: bool,
}

struct Refusal {
    address: Address,
    cause: String,
    is_permanent: bool,
}

impl Submission {
    /// Repeats the transaction while it reaches more addresses. That also serves a server that limits the number of
    /// addresses in one transaction.
    async fn run(&mut self, server: &SmtpServer, mail: &Message) -> Result<(), SendError> {
        let mut connection = server.connect().await?;
        let mut addresses = mail.envelope().to().to_vec();
        while self.transact(&mut connection, mail, &addresses).await? {
            let temporary = self.refusals.iter().filter(|refusal| !refusal.is_permanent);
            addresses = temporary.map(|refusal| refusal.address.clone()).collect();
            if addresses.is_empty() {
                break;
            }
            tokio::time::sleep(RETRY_DELAY).await;
        }
        // Despite its name, this ends the session in order, with QUIT.
        connection.abort().await;
        Ok(())
    }

    /// Runs one SMTP transaction. Returns whether any of `addresses` got the mail.
    async fn transact(
        &mut self,
        connection: &mut AsyncSmtpConnection,
        mail: &Message,
        addresses: &[Address],
    ) -> Result<bool, SendError> {
        let content = mail.formatted();
        let command = Mail::new(mail.envelope().from().cloned(), mail_parameters(connection, mail, &content));
        connection.command(command).await.map_err(SendError::from_error)?;
        let mut recipients = Vec::new();
        for address in addresses {
            match add_recipient(connection, address).await.map_err(SendError::from_error)? {
                Some(refusal) => self.record(refusal),
                None => recipients.push(address),
            }
        }
        if recipients.is_empty() {
            return Ok(false);
        }
        self.accepted = Some(self.write_content(connection, &content).await?);
        self.refusals.retain(|refusal| !recipients.contains(&&refusal.address));
        Ok(true)
    }

    async fn write_content(&mut self, connection: &mut AsyncSmtpConnection, content: &[u8]) -> Result<Code, SendError> {
        connection.command(Data).await.map_err(SendError::from_error)?;
        self.is_unconfirmed = true;
        let reply = connection.message(content).await;
        self.is_unconfirmed = false;
        reply.map(|reply| reply.code()).map_err(|error| SendError {
            is_final: error.is_permanent(),
            may_have_arrived: error.status().is_none(),
            ..SendError::from_error(error)
        })
    }

    fn record(&mut self, refusal: Refusal) {
        self.refusals.retain(|earlier| earlier.address != refusal.address);
        self.refusals.push(refusal);
    }

    /// `failure` is what ended the session early, if anything did.
    fn into_outcome(self, failure: Option<SendError>) -> Result<Sent, SendError> {
        match (self.accepted, failure) {
            (Some(code), _) if self.refusals.is_empty() => Ok(Sent::complete(format!("SMTP {code}"))),
            (Some(code), _) => Ok(Sent::partial(format!("SMTP {code}, but {}", self.describe_refusals()))),
            (None, Some(failure)) => Err(failure),
            (None, None) => Err(SendError {
                is_final: self.refusals.iter().all(|refusal| refusal.is_permanent),
                ..SendError::retryable(self.describe_refusals())
            }),
        }
    }

    fn describe_refusals(&self) -> String {
        let describe = |refusal: &Refusal| format!("{} was refused: {}", refusal.address, refusal.cause);
        let mut parts = Vec::from_iter(self.refusals.iter().take(MAX_NAMED_REFUSALS).map(describe));
        if self.refusals.len() > MAX_NAMED_REFUSALS {
            parts.push(format!("and {} more", self.refusals.len() - MAX_NAMED_REFUSALS));
        }
        parts.join("; ")
    }
}

/// Returns the refusal, if the server refuses the address. An error means that the connection is broken.
async fn add_recipient(connection: &mut AsyncSmtpConnection, address: &Address) -> Result<Option<Refusal>, Error> {
    let refusal = |cause: &str, is_permanent: bool| Refusal {
        address: address.clone(),
        cause: truncate(cause, MAX_CAUSE_CHARS),
        is_permanent,
    };
    if !is_ascii(address) && !connection.server_info().supports_feature(Extension::SmtpUtfEight) {
        return Ok(Some(refusal("the address is not ASCII, and the server does not support SMTPUTF8", true)));
    }
    match connection.command(Rcpt::new(address.clone(), Vec::new())).await {
        Ok(_) => Ok(None),
        Err(error) if error.status().is_some() => Ok(Some(refusal(&format_error(&error), error.is_permanent()))),
        Err(error) => Err(error),
    }
}

/// Declares the extensions that the mail needs and the server has.
fn mail_parameters(connection: &AsyncSmtpConnection, mail: &Message, content: &[u8]) -> Vec<MailParameter> {
    let server = connection.server_info();
    let mut addresses = mail.envelope().to().iter().chain(mail.envelope().from());
    let mut parameters = Vec::new();
    if !addresses.all(is_ascii) && server.supports_feature(Extension::SmtpUtfEight) {
        parameters.push(MailParameter::SmtpUtfEight);
    }
    if !content.is_ascii() && server.supports_feature(Extension::EightBitMime) {
        parameters.push(MailParameter::Body(MailBodyParameter::EightBitMime));
    }
    parameters
}

fn is_ascii(address: &Address) -> bool {
    address.user().is_ascii() && address.domain().is_ascii()
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::{TcpListener, TcpStream};

    use super::*;
    use crate::smtp::Encryption;

    /// In a script, these stand for no reply and for a closed connection.
    const HANG: &str = "hang";
    const CLOSE: &str = "close";

    /// Replies to each RCPT command and to the content of each mail with the next line of `script`. Returns the
    /// addresses that it accepted in each transaction that had content.
    fn serve(mut stream: &TcpStream, script: &[&str]) -> Vec<String> {
        let mut script = script.iter().copied();
        let mut transactions = Vec::new();
        let mut recipients = String::new();
        let mut is_content = false;
        stream.write_all(b"220 ready\r\n").unwrap();
        for line in BufReader::new(stream).lines().map_while(Result::ok) {
            let reply = if is_content && line != "." {
                continue;
            } else if is_content {
                is_content = false;
                transactions.push(std::mem::take(&mut recipients));
                script.next().unwrap()
            } else if let Some(address) = line.strip_prefix("RCPT TO:") {
                let reply = script.next().unwrap();
                if reply.starts_with('2') {
                    recipients.push_str(address);
                }
                reply
            } else {
                is_content = line == "DATA";
                if is_content { "354 go on" } else { "250 ok" }
            };
            match reply {
                HANG => {}
                CLOSE => break,
                _ => stream.write_all(format!("{reply}\r\n").as_bytes()).unwrap(),
            }
        }
        transactions
    }

    /// Sends a mail to `a@x.test` and `b@x.test`.
    async fn submit_with(script: &'static [&'static str]) -> (Result<Sent, SendError>, Vec<String>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = Some(listener.local_addr().unwrap().port());
        let thread = std::thread::spawn(move || serve(&listener.accept().unwrap().0, script));
        let server = SmtpServer { host: "127.0.0.1".to_owned(), port, encryption: Encryption::None, login: None };
        let mail = Message::builder()
            .from("lag@x.test".parse().unwrap())
            .to("a@x.test".parse().unwrap())
            .to("b@x.test".parse().unwrap())
            .body("text".to_owned())
            .unwrap();
        let timeout = Duration::from_secs(if script.contains(&HANG) { 2 } else { 30 });
        let outcome = submit(&server, &mail, timeout).await;
        (outcome, thread.join().unwrap())
    }

    #[tokio::test]
    async fn a_refused_address_is_named_and_the_other_gets_the_mail() {
        let (outcome, transactions) = submit_with(&["550 unknown", "250 ok", "250 ok"]).await;
        let response = "SMTP 250, but a@x.test was refused: permanent error (550): unknown";
        assert_eq!(outcome, Ok(Sent::partial(response.to_owned())));
        assert_eq!(transactions, ["<b@x.test>"]);
    }

    #[tokio::test]
    async fn a_temporary_refusal_is_tried_again_without_a_duplicate() {
        let (outcome, transactions) = submit_with(&["250 ok", "452 too many", "250 ok", "250 ok", "250 ok"]).await;
        assert_eq!(outcome, Ok(Sent::complete("SMTP 250".to_owned())));
        assert_eq!(transactions, ["<a@x.test>", "<b@x.test>"]);
    }

    #[tokio::test]
    async fn nothing_fails_the_attempt_once_an_address_has_the_mail() {
        let outcomes = tokio::join!(
            submit_with(&["250 ok", "450 busy", "250 ok", "450 busy"]),
            submit_with(&["250 ok", "450 busy", "250 ok", CLOSE]),
            submit_with(&["250 ok", "450 busy", "250 ok", HANG]),
        );
        for (outcome, transactions) in [outcomes.0, outcomes.1, outcomes.2] {
            let response = "SMTP 250, but b@x.test was refused: transient error (450): busy";
            assert_eq!(outcome, Ok(Sent::partial(response.to_owned())));
            assert_eq!(transactions, ["<a@x.test>"]);
        }
    }

    #[tokio::test]
    async fn a_failure_says_whether_it_is_final_and_whether_the_mail_may_have_arrived() {
        let cases: [(&'static [&'static str], bool, bool); 7] = [
            (&["550 unknown", "550 unknown"], true, false),
            (&["550 unknown", "450 busy"], false, false),
            (&["250 ok", CLOSE], false, false),
            (&["250 ok", "250 ok", "554 spam"], true, false),
            (&["250 ok", "250 ok", "451 later"], false, false),
            (&["250 ok", "250 ok", CLOSE], false, true),
            (&["250 ok", "250 ok", HANG], false, true),
        ];
        for (script, is_final, may_have_arrived) in cases {
            let failure = submit_with(script).await.0.unwrap_err();
            assert_eq!((failure.is_final, failure.may_have_arrived), (is_final, may_have_arrived), "{script:?}");
        }
    }
}

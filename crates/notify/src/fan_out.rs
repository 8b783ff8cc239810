//! Posts one body to every member of a receiver's cluster at the same time.

use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::time::{Instant, timeout_at};

use crate::endpoint::Endpoint;
use crate::http::BODY_REJECTED;
use crate::outcome::{SendError, Sent};

/// How long the other members get once one has accepted. Without this limit, a member that hangs would delay each
/// notification by the whole timeout.
const GRACE: Duration = Duration::from_secs(2);

/// `None` is a member that had not responded when the grace period ended.
type MemberOutcome = Option<Result<Sent, SendError>>;

/// One acceptance is a success, which is partial if another member failed.
pub async fn post_to_all(members: &[Endpoint], body: String, timeout: Duration) -> Result<Sent, SendError> {
    if let [member] = members {
        return member.post(body, BODY_REJECTED, timeout).await;
    }
    let mut requests = FuturesUnordered::new();
    for (index, member) in members.iter().enumerate() {
        let request = member.post(body.clone(), BODY_REJECTED, timeout);
        requests.push(async move { (index, request.await) });
    }
    let mut outcomes: Vec<MemberOutcome> = vec![None; members.len()];
    while let Some((index, outcome)) = requests.next().await {
        if outcomes[index].insert(outcome).is_ok() {
            break;
        }
    }
    let deadline = Instant::now() + GRACE;
    while let Ok(Some((index, outcome))) = timeout_at(deadline, requests.next()).await {
        outcomes[index] = Some(outcome);
    }
    combine(&outcomes)
}

fn combine(outcomes: &[MemberOutcome]) -> Result<Sent, SendError> {
    let failures =
        Vec::from_iter(outcomes.iter().zip(1..).filter_map(|(outcome, number)| describe_failure(outcome, number)));
    let causes = failures.join("; ");
    match outcomes.iter().flatten().find_map(|outcome| outcome.as_ref().ok()) {
        Some(sent) if failures.is_empty() => Ok(sent.clone()),
        Some(sent) => Ok(Sent::partial(format!("{}, but {causes}", sent.response))),
        None => {
            let errors = Vec::from_iter(outcomes.iter().flatten().filter_map(|outcome| outcome.as_ref().err()));
            Err(SendError {
                cause: causes,
                is_final: errors.iter().all(|error| error.is_final),
                may_have_arrived: errors.iter().any(|error| error.may_have_arrived),
                // `None` is the least, so one member that asks for no wait is enough to retry at the usual time.
                retry_after: errors.iter().map(|error| error.retry_after).min().flatten(),
            })
        }
    }
}

/// Names the member by its position in the list, because its URL is a secret.
fn describe_failure(outcome: &MemberOutcome, number: usize) -> Option<String> {
    match outcome {
        Some(Ok(_)) => None,
        Some(Err(error)) => Some(format!("URL {number} failed: {error}")),
        None => Some(format!("URL {number} had not responded {}s later", GRACE.as_secs())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::secret::Secret;
    use crate::testing::{MockServer, silent_server};

    async fn post(urls: [&str; 2], timeout_seconds: u64) -> Result<Sent, SendError> {
        let members = urls.map(|url| Endpoint::new(Secret::Plain(url.to_owned())));
        post_to_all(&members, "[]".to_owned(), Duration::from_secs(timeout_seconds)).await
    }

    async fn post_with_statuses(statuses: [u16; 2]) -> Result<Sent, SendError> {
        let [first, second] = statuses.map(|status| MockServer::start(status, "", ""));
        let outcome = post([&first.url, &second.url], 30).await;
        assert_eq!([first.request().body, second.request().body], ["[]", "[]"]);
        outcome
    }

    #[tokio::test]
    async fn one_acceptance_is_enough() {
        assert_eq!(post_with_statuses([200, 200]).await, Ok(Sent::complete("HTTP 200 OK".to_owned())));
        let response = "HTTP 200 OK, but URL 1 failed: HTTP 502 Bad Gateway";
        assert_eq!(post_with_statuses([502, 200]).await, Ok(Sent::partial(response.to_owned())));
    }

    #[tokio::test]
    async fn a_failure_is_final_only_if_every_member_refuses() {
        assert!(post_with_statuses([400, 400]).await.unwrap_err().is_final);
        let cause = "URL 1 failed: HTTP 400 Bad Request; URL 2 failed: HTTP 502 Bad Gateway";
        assert_eq!(post_with_statuses([400, 502]).await, Err(SendError::retryable(cause)));
    }

    #[tokio::test]
    async fn a_member_that_hangs_does_not_hold_up_a_success() {
        let (_listener, silent) = silent_server();
        let sent = post([&silent, &MockServer::start(200, "", "").url], 300).await;
        assert_eq!(sent, Ok(Sent::partial("HTTP 200 OK, but URL 1 had not responded 2s later".to_owned())));
    }

    #[tokio::test]
    async fn the_body_may_have_arrived_if_any_member_timed_out() {
        let (_listener, silent) = silent_server();
        assert!(post([&MockServer::start(500, "", "").url, &silent], 1).await.unwrap_err().may_have_arrived);
    }
}

//! Amazon MSK's IAM login: a presigned request, sent as an OAUTHBEARER token.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use bytes::Bytes;
use reqsign_aws_v4::{AssumeRoleCredentialProvider, Credential, DefaultCredentialProvider, RequestSigner};
use reqsign_command_execute_tokio::TokioCommandExecute;
use reqsign_core::hash::{hex_hmac_sha256, hex_sha256, hmac_sha256};
use reqsign_core::time::Timestamp;
use reqsign_core::{Context, HttpSend, OsEnv, ProvideCredential, Signer};
use reqsign_file_read_tokio::TokioFileRead;

use super::login::Token;
use super::web;

const LIFE: Duration = Duration::from_secs(900);
const SERVICE: &str = "kafka-cluster";
const ALGORITHM: &str = "AWS4-HMAC-SHA256";

#[derive(Clone, PartialEq)]
pub struct Msk {
    profile: Option<String>,
    role: Option<String>,
    session: Option<String>,
    external_id: Option<String>,
    sts_region: Option<String>,
}

#[derive(Debug)]
struct Sender(reqwest::Client);

impl HttpSend for Sender {
    async fn http_send(&self, request: http::Request<Bytes>) -> reqsign_core::Result<http::Response<Bytes>> {
        let exchange = async {
            let response = self.0.execute(request.try_into()?).await?;
            let (status, headers) = (response.status(), response.headers().clone());
            let mut whole = http::Response::new(response.bytes().await?);
            (*whole.status_mut(), *whole.headers_mut()) = (status, headers);
            Ok(whole)
        };
        exchange.await.map_err(|error| reqsign_core::Error::unexpected(web::root_cause(error)))
    }
}

impl Msk {
    pub fn take(options: &mut BTreeMap<String, String>) -> Self {
        let [profile, role, session, external_id, sts_region] =
            ["awsProfileName", "awsRoleArn", "awsRoleSessionName", "awsRoleExternalId", "awsStsRegion"]
                .map(|key| options.remove(key));
        Self { profile, role, session, external_id, sts_region }
    }

    /// It lasts no longer than the credentials that signed it, which are looked up afresh each time.
    pub async fn token(&self, brokers: &str) -> Result<Token, String> {
        let variable = || ["AWS_REGION", "AWS_DEFAULT_REGION"].into_iter().find_map(|name| std::env::var(name).ok());
        let region = region_in(brokers)
            .map(str::to_owned)
            .or_else(variable)
            .ok_or("the brokers' names give no AWS region; set AWS_REGION")?;
        let credential = self.credential(&region).await?;
        let left =
            credential.expires_in.map(|at| at.as_system_time().duration_since(SystemTime::now()).unwrap_or_default());
        let url = format!("{}&User-Agent=tidemark", presigned(&credential, &region, Timestamp::now()));
        Ok(Token::new(BASE64_URL_SAFE_NO_PAD.encode(url), left.unwrap_or(LIFE).min(LIFE), Vec::new()))
    }

    async fn credential(&self, region: &str) -> Result<Credential, String> {
        let context =
            Context::new().with_file_read(TokioFileRead).with_env(OsEnv).with_command_execute(TokioCommandExecute);
        let context = context.with_http_send(Sender(web::client(None)?));
        let chain = self
            .profile
            .iter()
            .fold(DefaultCredentialProvider::builder(), |chain, profile| chain.with_profile(profile))
            .build();
        let Some(role) = &self.role else {
            let found = chain.provide_credential(&context).await.ok().flatten();
            return found.ok_or_else(|| "no AWS credentials are in the environment, a profile or a role".to_owned());
        };
        let region = self.sts_region.as_deref().unwrap_or(region);
        let assuming = AssumeRoleCredentialProvider::new(
            role.clone(),
            Signer::new(context.clone(), chain, RequestSigner::new("sts", region)),
        );
        let assuming = assuming
            .with_region(region.to_owned())
            .with_regional_sts_endpoint()
            .with_role_session_name(self.session.clone().unwrap_or("tidemark".to_owned()));
        let assuming = self.external_id.iter().cloned().fold(assuming, AssumeRoleCredentialProvider::with_external_id);
        assuming
            .provide_credential(&context)
            .await
            .ok()
            .flatten()
            .ok_or_else(|| format!("the role {role} cannot be assumed"))
    }
}

/// `b-1.name.id.c2.kafka.eu-west-1.amazonaws.com`
fn region_in(brokers: &str) -> Option<&str> {
    brokers.split_once(".amazonaws.com")?.0.rsplit('.').next()
}

/// Signature Version 4. The library's own signer leaves the payload unsigned, which only S3 takes.
fn presigned(credential: &Credential, region: &str, now: Timestamp) -> String {
    let (host, time, day) = (format!("kafka.{region}.amazonaws.com"), now.format_iso8601(), now.format_date());
    let scope = [&*day, region, SERVICE, "aws4_request"];
    let pairs = [
        ("Action", Some(format!("{SERVICE}:Connect"))),
        ("X-Amz-Algorithm", Some(ALGORITHM.to_owned())),
        ("X-Amz-Credential", Some(format!("{}/{}", credential.access_key_id, scope.join("/")))),
        ("X-Amz-Date", Some(time.clone())),
        ("X-Amz-Expires", Some(LIFE.as_secs().to_string())),
        ("X-Amz-Security-Token", credential.session_token.clone()),
        ("X-Amz-SignedHeaders", Some("host".to_owned())),
    ];
    let query = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(pairs.iter().filter_map(|(key, value)| Some((key, value.as_ref()?))))
        .finish();
    let request = format!("GET\n/\n{query}\nhost:{host}\n\nhost\n{}", hex_sha256(b""));
    let key = scope.iter().fold(format!("AWS4{}", credential.secret_access_key).into_bytes(), |key, part| {
        hmac_sha256(&key, part.as_bytes())
    });
    let signed = format!("{ALGORITHM}\n{time}\n{}\n{}", scope.join("/"), hex_sha256(request.as_bytes()));
    format!("https://{host}/?{query}&X-Amz-Signature={}", hex_hmac_sha256(&key, signed.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The signature is the one that botocore gives for these inputs.
    #[test]
    fn the_signature_is_amazons() {
        let credential = Credential {
            access_key_id: "AKID".into(),
            secret_access_key: "secret".into(),
            session_token: Some("a+b/c=".into()),
            expires_in: None,
        };
        let region = region_in("b-1.prod.x1.c2.kafka.eu-west-1.amazonaws.com:9098").unwrap();
        let url = presigned(&credential, region, Timestamp::from_second(1_769_846_400).unwrap());
        assert!(
            url.ends_with("&X-Amz-Signature=83b8bbff5afcde50374d0b1ec1c83b05adf44dc0556f770883f714fee415eb0d"),
            "{url}"
        );
    }
}

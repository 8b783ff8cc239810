//! Makes the OAUTHBEARER token for Amazon MSK's IAM login, which is a presigned URL.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use bytes::Bytes;
use reqsign_aws_v4::{
    AssumeRoleCredentialProvider, Credential, DefaultCredentialProvider, ProcessCredentialProvider, RequestSigner,
    StaticCredentialProvider,
};
use reqsign_command_execute_tokio::TokioCommandExecute;
use reqsign_core::hash::{hex_hmac_sha256, hex_sha256, hmac_sha256};
use reqsign_core::time::Timestamp;
use reqsign_core::{Context, HttpSend, OsEnv, ProvideCredential, Signer};
use reqsign_file_read_tokio::TokioFileRead;

use super::error::SecurityError;
use super::http_client;
use super::token::Token;

const MAX_LIFETIME: Duration = Duration::from_secs(900);
const SERVICE: &str = "kafka-cluster";
const ALGORITHM: &str = "AWS4-HMAC-SHA256";

#[derive(Clone, PartialEq)]
pub struct Msk {
    profile: Option<String>,
    role: Option<String>,
    session_name: Option<String>,
    external_id: Option<String>,
    sts_region: Option<String>,
    uses_default_sources: bool,
}

/// Lets `reqsign` send its requests through `reqwest`.
#[derive(Debug)]
struct ReqwestSender(reqwest::Client);

impl HttpSend for ReqwestSender {
    async fn http_send(&self, request: http::Request<Bytes>) -> reqsign_core::Result<http::Response<Bytes>> {
        let exchange = async {
            let response = self.0.execute(request.try_into()?).await?;
            let status = response.status();
            let headers = response.headers().clone();
            let mut buffered = http::Response::new(response.bytes().await?);
            *buffered.status_mut() = status;
            *buffered.headers_mut() = headers;
            Ok(buffered)
        };
        exchange.await.map_err(|error| reqsign_core::Error::unexpected(http_client::root_cause(error).to_string()))
    }
}

impl Msk {
    /// Removes the AWS options from the login module's `options`.
    pub fn take(options: &mut BTreeMap<String, String>) -> Self {
        Self {
            profile: options.remove("awsProfileName"),
            role: options.remove("awsRoleArn"),
            session_name: options.remove("awsRoleSessionName"),
            external_id: options.remove("awsRoleExternalId"),
            sts_region: options.remove("awsStsRegion"),
            uses_default_sources: options.remove("awsAddDefaultProviders").is_none_or(|value| value == "true"),
        }
    }

    /// Looks up the credentials again for each token. The token expires no later than they do.
    pub async fn fetch_token(&self, brokers: &str) -> Result<Token, SecurityError> {
        let region_from_env =
            || ["AWS_REGION", "AWS_DEFAULT_REGION"].into_iter().find_map(|name| std::env::var(name).ok());
        let region =
            find_region(brokers).map(str::to_owned).or_else(region_from_env).ok_or(SecurityError::NoAwsRegion)?;
        let credential = self.find_credential(&region).await?;
        let time_left =
            credential.expires_in.map(|at| at.as_system_time().duration_since(SystemTime::now()).unwrap_or_default());
        let url = format!("{}&User-Agent=tidemark", presign_url(&credential, &region, Timestamp::now()));
        Ok(Token::new(
            BASE64_URL_SAFE_NO_PAD.encode(url),
            time_left.unwrap_or(MAX_LIFETIME).min(MAX_LIFETIME),
            Vec::new(),
        ))
    }

    async fn find_credential(&self, region: &str) -> Result<Credential, SecurityError> {
        let context =
            Context::new().with_file_read(TokioFileRead).with_env(OsEnv).with_command_execute(TokioCommandExecute);
        let context = context.with_http_send(ReqwestSender(http_client::build(None)?));
        let own = self.find_own_credential(&context).await?;
        let Some(role) = &self.role else { return Ok(own) };
        let chain = StaticCredentialProvider::new(&own.access_key_id, &own.secret_access_key);
        let chain = own.session_token.iter().fold(chain, |chain, token| chain.with_session_token(token));
        let region = self.sts_region.as_deref().unwrap_or(region);
        let provider = AssumeRoleCredentialProvider::new(
            role.clone(),
            Signer::new(context.clone(), chain, RequestSigner::new("sts", region)),
        );
        let provider = provider
            .with_region(region.to_owned())
            .with_regional_sts_endpoint()
            .with_role_session_name(self.session_name.clone().unwrap_or("tidemark".to_owned()));
        let provider = self.external_id.iter().cloned().fold(provider, AssumeRoleCredentialProvider::with_external_id);
        let refused = |cause| SecurityError::CannotAssumeRole { role: role.clone(), cause };
        let credential = provider.provide_credential(&context).await.map_err(|error| refused(describe(&error)))?;
        credential.ok_or_else(|| refused("STS gave no credentials".to_owned()))
    }

    /// As in AWS's library for Java, a named profile comes first, and then the default sources.
    async fn find_own_credential(&self, context: &Context) -> Result<Credential, SecurityError> {
        let from_defaults = async || {
            let found = DefaultCredentialProvider::new().provide_credential(context).await;
            found
                .map_err(|error| SecurityError::AwsCredentials(describe(&error)))?
                .ok_or(SecurityError::NoAwsCredentials)
        };
        let Some(profile) = &self.profile else { return from_defaults().await };
        match read_profile(profile, context).await {
            Err(error) if self.uses_default_sources => {
                let credential = from_defaults().await.map_err(|_| error.clone())?;
                tracing::warn!("{error}; the default AWS credentials are used instead");
                Ok(credential)
            }
            outcome => outcome,
        }
    }
}

/// Asks the process itself, because the library's chain of sources only logs its error.
async fn read_profile(profile: &str, context: &Context) -> Result<Credential, SecurityError> {
    let chain =
        DefaultCredentialProvider::builder().with_profile(profile).no_env().no_web_identity().no_ecs().no_imds();
    let found = match chain.no_process().build().provide_credential(context).await {
        Ok(None) => ProcessCredentialProvider::new().with_profile(profile).provide_credential(context).await,
        found => found,
    };
    let failed = |cause| SecurityError::AwsProfile { profile: profile.to_owned(), cause };
    found.map_err(|error| failed(describe(&error)))?.ok_or_else(|| failed("it is missing, or has no source".to_owned()))
}

fn describe(error: &reqsign_core::Error) -> String {
    const MAX_CHARS: usize = 300;
    error.to_string().trim().chars().take(MAX_CHARS).collect()
}

/// Finds the region in a host name such as `b-1.name.id.c2.kafka.eu-west-1.amazonaws.com`.
fn find_region(brokers: &str) -> Option<&str> {
    brokers.split_once(".amazonaws.com")?.0.rsplit('.').next()
}

/// Signs with AWS Signature Version 4.
///
/// `reqsign` presigns only with `UNSIGNED-PAYLOAD`, which is for S3, or with an extra signed header, which a token cannot
/// carry. `aws-sigv4` would add the AWS SDK's runtime crates to every cold build, to replace this one function.
fn presign_url(credential: &Credential, region: &str, now: Timestamp) -> String {
    let host = format!("kafka.{region}.amazonaws.com");
    let time = now.format_iso8601();
    let day = now.format_date();
    let scope = [&*day, region, SERVICE, "aws4_request"];
    let pairs = [
        ("Action", Some(format!("{SERVICE}:Connect"))),
        ("X-Amz-Algorithm", Some(ALGORITHM.to_owned())),
        ("X-Amz-Credential", Some(format!("{}/{}", credential.access_key_id, scope.join("/")))),
        ("X-Amz-Date", Some(time.clone())),
        ("X-Amz-Expires", Some(MAX_LIFETIME.as_secs().to_string())),
        ("X-Amz-Security-Token", credential.session_token.clone()),
        ("X-Amz-SignedHeaders", Some("host".to_owned())),
    ];
    let query = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(pairs.iter().filter_map(|(key, value)| Some((key, value.as_ref()?))))
        .finish();
    let canonical_request = format!("GET\n/\n{query}\nhost:{host}\n\nhost\n{}", hex_sha256(b""));
    let key = scope.iter().fold(format!("AWS4{}", credential.secret_access_key).into_bytes(), |key, part| {
        hmac_sha256(&key, part.as_bytes())
    });
    let string_to_sign =
        format!("{ALGORITHM}\n{time}\n{}\n{}", scope.join("/"), hex_sha256(canonical_request.as_bytes()));
    format!("https://{host}/?{query}&X-Amz-Signature={}", hex_hmac_sha256(&key, string_to_sign.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected signature is what botocore gives for these inputs.
    #[test]
    fn the_signature_matches_botocore() {
        let credential = Credential {
            access_key_id: "AKID".into(),
            secret_access_key: "secret".into(),
            session_token: Some("a+b/c=".into()),
            expires_in: None,
        };
        let region = find_region("b-1.prod.x1.c2.kafka.eu-west-1.amazonaws.com:9098").unwrap();
        let url = presign_url(&credential, region, Timestamp::from_second(1_769_846_400).unwrap());
        assert!(
            url.ends_with("&X-Amz-Signature=83b8bbff5afcde50374d0b1ec1c83b05adf44dc0556f770883f714fee415eb0d"),
            "{url}"
        );
    }
}

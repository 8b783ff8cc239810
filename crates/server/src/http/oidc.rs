//! Signs users in with OpenID Connect: the authorization code flow, with PKCE.

use anyhow::{Context, Result, anyhow, ensure};
use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use openidconnect::core::{CoreAuthenticationFlow, CoreClient, CoreProviderMetadata};
use openidconnect::{
    AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest,
    HttpResponse, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope,
    TokenResponse,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tidemark_notify::client_for;
use tidemark_types::{ApiError, ErrorCode};

use crate::settings::OidcSettings;

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

pub struct OidcProvider {
    settings: OidcSettings,
}

/// The state of one sign-in. It is stored in a cookie, and ties the provider's response to the browser that started it.
#[derive(Serialize, Deserialize)]
pub struct Attempt {
    pub state: String,
    nonce: String,
    verifier: String,
    pub next: String,
}

impl Attempt {
    pub fn parse(cookie: &str) -> Option<Self> {
        serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(cookie).ok()?).ok()
    }
}

impl std::fmt::Display for Attempt {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(self).map_err(|_| std::fmt::Error)?))
    }
}

async fn send_request(request: HttpRequest) -> Result<HttpResponse, std::io::Error> {
    let request = reqwest::Request::try_from(request).map_err(std::io::Error::other)?;
    let response = client_for(request.url())
        .map_err(std::io::Error::other)?
        .execute(request)
        .await
        .map_err(std::io::Error::other)?;
    let status = response.status();
    let headers = response.headers().clone();
    let mut converted = HttpResponse::new(response.bytes().await.map_err(std::io::Error::other)?.into());
    *converted.status_mut() = status;
    *converted.headers_mut() = headers;
    Ok(converted)
}

/// The user is not signed in, so the cause is written to the log and not shown on the page.
fn log_and_hide(error: anyhow::Error) -> ApiError {
    tracing::error!("OpenID Connect failed: {}", tidemark_notify::one_line(&format!("{error:#}")));
    ApiError::new(ErrorCode::Unavailable, "signing in with the provider failed; Tidemark's log has the cause")
}

impl OidcProvider {
    pub fn new(settings: OidcSettings) -> Self {
        Self { settings }
    }

    /// Runs discovery at each sign-in, so that the keys are always current and Tidemark can start without the provider.
    async fn discover_client(&self, callback: String) -> Result<Client> {
        let metadata =
            CoreProviderMetadata::discover_async(IssuerUrl::new(self.settings.issuer.clone())?, &send_request).await?;
        let secret = self.settings.client_secret.as_ref().map(|secret| secret.reveal()).transpose()?;
        let client = CoreClient::from_provider_metadata(
            metadata,
            ClientId::new(self.settings.client_id.clone()),
            secret.map(ClientSecret::new),
        );
        Ok(client.set_redirect_uri(RedirectUrl::new(callback)?))
    }

    /// Returns the provider's URL, to which the browser is redirected.
    pub async fn begin(&self, callback: String, next: &str) -> Result<(String, Attempt), ApiError> {
        let client = self.discover_client(callback).await.map_err(log_and_hide)?;
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let request =
            client.authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random);
        let scopes = self.settings.scopes.iter().filter(|scope| *scope != "openid").cloned().map(Scope::new);
        let (url, state, nonce) = request.add_scopes(scopes).set_pkce_challenge(challenge).url();
        let attempt = Attempt {
            state: state.into_secret(),
            nonce: nonce.secret().clone(),
            verifier: verifier.into_secret(),
            next: next.to_owned(),
        };
        Ok((url.into(), attempt))
    }

    /// Returns the user's name and groups.
    pub async fn finish(
        &self,
        callback: String,
        attempt: Attempt,
        code: String,
    ) -> Result<(String, Vec<String>), ApiError> {
        self.fetch_claims(callback, attempt, code)
            .await
            .and_then(|claims| self.identity_from_claims(&claims))
            .map_err(log_and_hide)
    }

    /// Many providers put only the subject in the ID token. Missing claims are then read from the user info endpoint.
    async fn fetch_claims(&self, callback: String, attempt: Attempt, code: String) -> Result<Value> {
        let client = self.discover_client(callback).await?;
        let request = client
            .exchange_code(AuthorizationCode::new(code))?
            .set_pkce_verifier(PkceCodeVerifier::new(attempt.verifier));
        let tokens = request.request_async(&send_request).await?;
        let id_token = tokens.id_token().context("the provider gave no ID token")?;
        id_token.claims(&client.id_token_verifier(), &Nonce::new(attempt.nonce))?;
        let verified = id_token.to_string();
        let mut claims: Value =
            serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(verified.split('.').nth(1).unwrap_or_default())?)?;
        let is_claim_missing = [&self.settings.name_claim, &self.settings.groups_claim]
            .iter()
            .any(|name| find_claim(&claims, name).is_none());
        if let Some(url) = client.user_info_url().filter(|_| is_claim_missing) {
            let request = client_for(url.url())?.get(url.url().clone());
            let user_info: Value =
                request.bearer_auth(tokens.access_token().secret()).send().await?.error_for_status()?.json().await?;
            ensure!(
                user_info["sub"] == claims["sub"],
                "the provider's user info has a different subject from the ID token"
            );
            if let (Value::Object(claims), Value::Object(user_info)) = (&mut claims, user_info) {
                user_info.into_iter().for_each(|(name, value)| _ = claims.entry(name).or_insert(value));
            }
        }
        Ok(claims)
    }

    /// An email address that the provider has not verified could belong to anyone, so the subject is used instead.
    fn identity_from_claims(&self, claims: &Value) -> Result<(String, Vec<String>)> {
        let is_unverified = self.settings.name_claim == "email"
            && [Value::Bool(false), "false".into()].contains(&claims["email_verified"]);
        let name = find_claim(claims, &self.settings.name_claim).filter(|_| !is_unverified).unwrap_or(&claims["sub"]);
        let groups = match find_claim(claims, &self.settings.groups_claim) {
            Some(Value::Array(groups)) => groups.iter().collect(),
            single => Vec::from_iter(single),
        };
        let name = name.as_str().ok_or_else(|| anyhow!("the claim `{}` is not text", self.settings.name_claim))?;
        Ok((name.to_owned(), groups.into_iter().filter_map(Value::as_str).map(str::to_owned).collect()))
    }
}

/// Finds a claim by its whole name, which may be a URL, or else by a path such as `realm_access.roles`.
fn find_claim<'a>(claims: &'a Value, name: &str) -> Option<&'a Value> {
    claims.get(name).or_else(|| name.split('.').try_fold(claims, |parent, key| parent.get(key)))
}

//! Signs users in with OpenID Connect: the authorization code flow, with PKCE.

use anyhow::{Context, Result, ensure};
use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use openidconnect::core::{CoreAuthenticationFlow, CoreClient, CoreIdToken, CoreProviderMetadata};
use openidconnect::{
    AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest,
    HttpResponse, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope,
    TokenResponse,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tidemark_notify::client_for;
use tidemark_types::{ApiError, ErrorCode};

use super::oidc_claims::{Identity, add_user_info, lacks_claims, lacks_verification, read_identity};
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

    pub async fn finish(&self, callback: String, attempt: Attempt, code: String) -> Result<Identity, ApiError> {
        self.fetch_claims(callback, attempt, code)
            .await
            .and_then(|claims| read_identity(&claims, &self.settings))
            .map_err(log_and_hide)
    }

    /// Claims that the ID token lacks are read from the user info endpoint.
    async fn fetch_claims(&self, callback: String, attempt: Attempt, code: String) -> Result<Value> {
        let client = self.discover_client(callback).await?;
        let request = client
            .exchange_code(AuthorizationCode::new(code))?
            .set_pkce_verifier(PkceCodeVerifier::new(attempt.verifier));
        let tokens = request.request_async(&send_request).await?;
        let id_token = tokens.id_token().context("the provider gave no ID token")?;
        verify_id_token(id_token, &client, attempt.nonce)?;
        let verified = id_token.to_string();
        let mut claims: Value =
            serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(verified.split('.').nth(1).unwrap_or_default())?)?;
        let is_required = lacks_claims(&claims, &self.settings);
        if let Some(url) = client.user_info_url().filter(|_| is_required || lacks_verification(&claims, &self.settings))
        {
            match fetch_user_info(url.url(), tokens.access_token().secret(), &claims["sub"]).await {
                Ok(user_info) => add_user_info(&mut claims, user_info),
                // The address then stays unverified, and the user's groups still count.
                Err(error) if !is_required => drop(log_and_hide(error)),
                Err(error) => return Err(error),
            }
        }
        Ok(claims)
    }
}

async fn fetch_user_info(url: &reqwest::Url, access_token: &str, subject: &Value) -> Result<Value> {
    let response = client_for(url)?.get(url.clone()).bearer_auth(access_token).send().await?;
    let user_info: Value = response.error_for_status()?.json().await?;
    ensure!(user_info["sub"] == *subject, "the provider's user info has a different subject from the ID token");
    Ok(user_info)
}

/// Zitadel names its project as a second audience. Such a token is accepted only if it was issued to this client.
fn verify_id_token(token: &CoreIdToken, client: &Client, nonce: String) -> Result<()> {
    let verifier = client.id_token_verifier().set_other_audience_verifier_fn(|_| true);
    let claims = token.claims(&verifier, &Nonce::new(nonce))?;
    let is_for_this_client = claims.audiences().len() == 1 || claims.authorized_party() == Some(client.client_id());
    ensure!(is_for_this_client, "the ID token has several audiences, and its `azp` is not this client");
    Ok(())
}

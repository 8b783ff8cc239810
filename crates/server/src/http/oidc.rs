//! OpenID Connect's authorization code flow, with PKCE.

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
use tidemark_notify::{Secret, client_for};
use tidemark_types::{ApiError, ErrorCode};

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

#[derive(Debug)]
pub struct Provider {
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<Secret>,
    pub scopes: Vec<String>,
    pub name_claim: String,
    pub groups_claim: String,
}

/// What ties the provider's answer to the browser that went there.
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

async fn exchange(request: HttpRequest) -> Result<HttpResponse, std::io::Error> {
    let request = reqwest::Request::try_from(request).map_err(std::io::Error::other)?;
    let response = client_for(request.url())
        .map_err(std::io::Error::other)?
        .execute(request)
        .await
        .map_err(std::io::Error::other)?;
    let (status, headers) = (response.status(), response.headers().clone());
    let mut answer = HttpResponse::new(response.bytes().await.map_err(std::io::Error::other)?.into());
    (*answer.status_mut(), *answer.headers_mut()) = (status, headers);
    Ok(answer)
}

/// Whoever reads the page is not signed in, so the cause goes to the log.
fn failed(error: anyhow::Error) -> ApiError {
    tracing::error!("OpenID Connect failed: {}", tidemark_notify::one_line(&format!("{error:#}")));
    ApiError::new(ErrorCode::Unavailable, "signing in with the provider failed; Tidemark's log has the cause")
}

impl Provider {
    /// Discovered at each sign-in, so that the keys are never out of date and a start needs no provider.
    async fn client(&self, callback: String) -> Result<Client> {
        let metadata = CoreProviderMetadata::discover_async(IssuerUrl::new(self.issuer.clone())?, &exchange).await?;
        let secret = self.client_secret.as_ref().map(Secret::reveal).transpose().map_err(anyhow::Error::msg)?;
        let client = CoreClient::from_provider_metadata(
            metadata,
            ClientId::new(self.client_id.clone()),
            secret.map(ClientSecret::new),
        );
        Ok(client.set_redirect_uri(RedirectUrl::new(callback)?))
    }

    /// Returns the address to send the browser to.
    pub async fn begin(&self, callback: String, next: &str) -> Result<(String, Attempt), ApiError> {
        let (client, (challenge, verifier)) =
            (self.client(callback).await.map_err(failed)?, PkceCodeChallenge::new_random_sha256());
        let request =
            client.authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random);
        let scopes = self.scopes.iter().filter(|scope| *scope != "openid").cloned().map(Scope::new);
        let (address, state, nonce) = request.add_scopes(scopes).set_pkce_challenge(challenge).url();
        let (state, nonce, verifier) = (state.into_secret(), nonce.secret().clone(), verifier.into_secret());
        Ok((address.into(), Attempt { state, nonce, verifier, next: next.to_owned() }))
    }

    /// Returns the person's name and groups.
    pub async fn finish(
        &self,
        callback: String,
        attempt: Attempt,
        code: String,
    ) -> Result<(String, Vec<String>), ApiError> {
        self.claims(callback, attempt, code).await.and_then(|claims| self.person(&claims)).map_err(failed)
    }

    /// Many providers keep all but the subject out of the ID token, and give it when asked.
    async fn claims(&self, callback: String, attempt: Attempt, code: String) -> Result<Value> {
        let client = self.client(callback).await?;
        let request = client
            .exchange_code(AuthorizationCode::new(code))?
            .set_pkce_verifier(PkceCodeVerifier::new(attempt.verifier));
        let tokens = request.request_async(&exchange).await?;
        let id_token = tokens.id_token().context("the provider gave no ID token")?;
        id_token.claims(&client.id_token_verifier(), &Nonce::new(attempt.nonce))?;
        let verified = id_token.to_string();
        let mut claims: Value =
            serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(verified.split('.').nth(1).unwrap_or_default())?)?;
        let is_lacking = [&self.name_claim, &self.groups_claim].iter().any(|name| claim(&claims, name).is_none());
        if let Some(address) = client.user_info_url().filter(|_| is_lacking) {
            let request = client_for(address.url()).map_err(anyhow::Error::msg)?.get(address.url().clone());
            let more: Value =
                request.bearer_auth(tokens.access_token().secret()).send().await?.error_for_status()?.json().await?;
            ensure!(more["sub"] == claims["sub"], "the provider's user info is about someone else");
            if let (Value::Object(claims), Value::Object(more)) = (&mut claims, more) {
                more.into_iter().for_each(|(name, value)| _ = claims.entry(name).or_insert(value));
            }
        }
        Ok(claims)
    }

    /// An address that the provider has not verified could be anyone's.
    fn person(&self, claims: &Value) -> Result<(String, Vec<String>)> {
        let is_unverified =
            self.name_claim == "email" && [Value::Bool(false), "false".into()].contains(&claims["email_verified"]);
        let name = claim(claims, &self.name_claim).filter(|_| !is_unverified).unwrap_or(&claims["sub"]);
        let groups = match claim(claims, &self.groups_claim) {
            Some(Value::Array(groups)) => groups.iter().collect(),
            one => Vec::from_iter(one),
        };
        let name = name.as_str().ok_or_else(|| anyhow!("the claim `{}` is not text", self.name_claim))?;
        Ok((name.to_owned(), groups.into_iter().filter_map(Value::as_str).map(str::to_owned).collect()))
    }
}

/// By its whole name, which may be a URL, or else by a path such as `realm_access.roles`.
fn claim<'a>(claims: &'a Value, name: &str) -> Option<&'a Value> {
    claims.get(name).or_else(|| name.split('.').try_fold(claims, |within, step| within.get(step)))
}

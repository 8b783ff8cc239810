//! A running Tidemark, asked through its API.

use anyhow::{Result, anyhow};
use clap::Args;
use reqwest::{Method, RequestBuilder, Url};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tidemark_types::ApiError;
use tokio::runtime::{Builder, Runtime};

use crate::settings::values::WebAddress;

const SERVER: &str = "A running Tidemark";

#[derive(Args)]
pub struct RemoteFlags {
    /// Its address, with the base path
    #[arg(long, env = "TIDEMARK_URL", value_name = "URL", help_heading = SERVER)]
    pub url: Option<WebAddress>,
    /// An API token, where it asks for sign-in; the variable keeps it out of the list of processes
    #[arg(long, env = "TIDEMARK_TOKEN", hide_env_values = true, help_heading = SERVER)]
    token: Option<String>,
}

pub struct Remote {
    base: String,
    token: Option<String>,
    runtime: Runtime,
}

#[derive(Deserialize)]
struct Refusal {
    error: ApiError,
}

impl RemoteFlags {
    pub fn connect(&self) -> Result<Remote> {
        let url = self.url.as_ref().ok_or_else(|| anyhow!("give --url, the address of a running Tidemark"))?;
        Ok(Remote {
            base: url.0.trim_end_matches('/').to_owned(),
            token: self.token.as_deref().map(str::trim).filter(|token| !token.is_empty()).map(str::to_owned),
            runtime: Builder::new_current_thread().enable_all().build()?,
        })
    }
}

impl Remote {
    /// An answer of Tidemark's that refuses is an `ApiError`.
    pub fn ask<T: DeserializeOwned>(&self, route: &str, query: &[(&str, &str)]) -> Result<T> {
        self.send(self.request(Method::GET, route)?.query(query))
    }

    pub fn order<T: DeserializeOwned>(&self, route: &str, order: &impl Serialize) -> Result<T> {
        self.send(self.request(Method::POST, route)?.json(order))
    }

    fn request(&self, method: Method, route: &str) -> Result<RequestBuilder> {
        let url = Url::parse(&format!("{}/api/v1/{route}", self.base)).map_err(|error| anyhow!("--url: {error}"))?;
        let request = tidemark_notify::client_for(&url).map_err(anyhow::Error::msg)?.request(method, url);
        Ok(self.token.iter().fold(request, RequestBuilder::bearer_auth))
    }

    fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        let exchange = async {
            let response = request.send().await?;
            Ok((response.status(), response.bytes().await?))
        };
        let (status, body) = self.runtime.block_on(exchange).map_err(|error: reqwest::Error| {
            anyhow!("cannot reach Tidemark at {}: {}", self.base, anyhow::Error::from(error.without_url()).root_cause())
        })?;
        let foreign = |_| anyhow!("{} answers {status}, but not as Tidemark does; check --url", self.base);
        match status.is_success() {
            true => serde_json::from_slice(&body).map_err(foreign),
            false => Err(serde_json::from_slice::<Refusal>(&body).map_err(foreign)?.error.into()),
        }
    }
}

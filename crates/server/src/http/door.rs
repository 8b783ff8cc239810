//! What a request's address and headers prove. Another site can make a browser send one to loopback, and can point
//! its own name at it.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::extract::{ConnectInfo, Request, State};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderName, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use ipnet::IpNet;
use tidemark_engine::Credentials;
use tidemark_types::{ApiError, ErrorCode};

use super::failure::Failure;
use super::{Server, cookies};

const FORWARDING: [&str; 4] = ["forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip"];

#[derive(Debug, Default)]
pub struct Door {
    pub is_on_loopback: bool,
    /// Cookies are then never sent in the clear.
    pub is_https: bool,
    /// That of `--public-url`, and `allowed_hosts`.
    pub hosts: Vec<String>,
    pub trusted_proxies: Vec<IpNet>,
    pub proxy: Option<Proxy>,
}

/// The headers in which a trusted proxy names whom it has signed in.
#[derive(Debug)]
pub struct Proxy {
    pub user: HeaderName,
    pub groups: Option<HeaderName>,
}

pub async fn guard(State(server): State<Arc<Server>>, request: Request, next: Next) -> Response {
    let (head, body) = request.into_parts();
    match server.door.refusal(&head) {
        Some(why) => Failure::from(ApiError::new(ErrorCode::Forbidden, why)).into_response(),
        None => next.run(Request::from_parts(head, body)).await,
    }
}

fn text<'a>(request: &'a Parts, name: &str) -> Option<&'a str> {
    request.headers.get(name).map(|value| std::str::from_utf8(value.as_bytes()).unwrap_or_default())
}

/// With its port. HTTP/2 has it in the address.
fn authority(request: &Parts) -> &str {
    request.uri.authority().map(Authority::as_str).or(text(request, header::HOST.as_str())).unwrap_or_default()
}

fn host_in(authority: &str) -> String {
    let authority = authority.parse::<Authority>();
    authority
        .map(|authority| authority.host().trim_matches(['[', ']']).trim_end_matches('.').to_lowercase())
        .unwrap_or_default()
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

fn peer(request: &Parts) -> IpAddr {
    let peer = request.extensions.get::<ConnectInfo<SocketAddr>>();
    peer.map_or(IpAddr::from([0; 4]), |ConnectInfo(peer)| peer.ip().to_canonical())
}

impl Door {
    fn refusal(&self, request: &Parts) -> Option<String> {
        let host = host_in(authority(request));
        if !self.is_own(&host) {
            return Some(format!(
                "`{host}` is not one of Tidemark's names; give it with --public-url, or in `allowed_hosts`"
            ));
        }
        (!request.method.is_safe() && self.is_cross_site(request))
            .then(|| "a request from another site is refused".to_owned())
    }

    /// A stranger can own neither an address nor a name with no dot. Off loopback, a Tidemark that was told none of
    /// its names must take any.
    fn is_own(&self, host: &str) -> bool {
        is_loopback(host)
            || host.parse::<IpAddr>().is_ok()
            || self.hosts.iter().any(|own| own.eq_ignore_ascii_case(host))
            || (!self.is_on_loopback && (self.hosts.is_empty() || !host.contains('.')))
    }

    /// A request with neither header comes from no browser.
    fn is_cross_site(&self, request: &Parts) -> bool {
        match (text(request, "sec-fetch-site"), text(request, header::ORIGIN.as_str())) {
            (Some(site), _) => !["same-origin", "none"].contains(&site),
            (None, Some(origin)) => origin.split_once("://").is_none_or(|(_, from)| {
                // A proxy may have put the address that it forwards to in place of the name.
                from != authority(request)
                    && !(is_loopback(&host_in(authority(request))) && self.hosts.contains(&host_in(from)))
            }),
            (None, None) => false,
        }
    }

    fn trusts(&self, address: IpAddr) -> bool {
        self.trusted_proxies.iter().any(|network| network.contains(&address))
    }

    /// The nearest hop that is no trusted proxy; whatever lies beyond it may be made up.
    pub fn client(&self, request: &Parts) -> IpAddr {
        let forwarded = request.headers.get_all("x-forwarded-for").iter().filter_map(|value| value.to_str().ok());
        let hops: Vec<_> = forwarded.flat_map(|hops| hops.split(',')).collect();
        let mut hops = [peer(request)].into_iter().chain(hops.iter().rev().map_while(|hop| hop.trim().parse().ok()));
        hops.find(|hop| !self.trusts(*hop)).unwrap_or(peer(request))
    }

    pub fn is_secure(&self, request: &Parts) -> bool {
        self.is_https || text(request, "x-forwarded-proto") == Some("https")
    }

    pub fn credentials(&self, request: &Parts) -> Credentials {
        let bearer = text(request, header::AUTHORIZATION.as_str()).and_then(|value| value.split_once(' '));
        let token = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
        let vouched = self.vouched(request);
        let is_forwarded = FORWARDING.iter().any(|name| request.headers.contains_key(*name));
        Credentials {
            // A proxy that signs people in may pass on a token of its own.
            token: token
                .filter(|token| vouched.is_none() || token.starts_with(tidemark_engine::TOKEN_PREFIX))
                .map(str::to_owned),
            vouched,
            session: cookies::read(&request.headers, cookies::SESSION),
            is_local: self.is_on_loopback && !is_forwarded && is_loopback(&host_in(authority(request))),
        }
    }

    /// Two names mean that the proxy added its own to one that the client made up.
    fn vouched(&self, request: &Parts) -> Option<(String, Vec<String>)> {
        let proxy = self.proxy.as_ref().filter(|_| self.trusts(peer(request)))?;
        let only = |name: &HeaderName| {
            text(request, name.as_str()).filter(|_| request.headers.get_all(name).iter().count() == 1)
        };
        let groups =
            proxy.groups.as_ref().and_then(only).unwrap_or_default().split(',').map(|group| group.trim().to_owned());
        Some((only(&proxy.user).filter(|name| !name.is_empty())?.to_owned(), groups.collect()))
    }
}

//! Rejects requests that another web site caused, and reads a request's credentials and client address. Another site
//! can make a browser send requests to loopback, and can point its own DNS name there.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::extract::{ConnectInfo, Request, State};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderName, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tidemark_engine::auth::{Credentials, TOKEN_PREFIX};
use tidemark_types::{ApiError, ErrorCode};

use super::cookies;
use super::error::ErrorResponse;
use crate::settings::GuardSettings;

const FORWARDING_HEADERS: [&str; 4] = ["forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip"];

pub struct RequestGuard {
    pub settings: GuardSettings,
    /// Whether the server listens on a loopback address.
    pub is_on_loopback: bool,
    /// Whether the public URL is HTTPS. Cookies are then marked `Secure`.
    pub is_https: bool,
}

pub async fn check_request(State(guard): State<Arc<RequestGuard>>, request: Request, next: Next) -> Response {
    let (head, body) = request.into_parts();
    match guard.rejection_reason(&head) {
        Some(reason) => ErrorResponse::from(ApiError::new(ErrorCode::Forbidden, reason)).into_response(),
        None => next.run(Request::from_parts(head, body)).await,
    }
}

fn header_text<'a>(request: &'a Parts, name: &str) -> Option<&'a str> {
    request.headers.get(name).map(|value| std::str::from_utf8(value.as_bytes()).unwrap_or_default())
}

/// The host and the port. HTTP/2 sends them in the URI, and HTTP/1 in the `Host` header.
fn authority(request: &Parts) -> &str {
    request.uri.authority().map(Authority::as_str).or(header_text(request, header::HOST.as_str())).unwrap_or_default()
}

fn parse_host(authority: &str) -> String {
    let authority = authority.parse::<Authority>();
    authority
        .map(|authority| authority.host().trim_matches(['[', ']']).trim_end_matches('.').to_lowercase())
        .unwrap_or_default()
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

fn peer_address(request: &Parts) -> IpAddr {
    let peer = request.extensions.get::<ConnectInfo<SocketAddr>>();
    peer.map_or(IpAddr::from([0; 4]), |ConnectInfo(peer)| peer.ip().to_canonical())
}

/// An entry of `X-Forwarded-For`. Some proxies, such as Azure's Application Gateway, add the port.
fn parse_hop(hop: &str) -> Option<IpAddr> {
    let with_port = hop.parse::<SocketAddr>().map(|address| address.ip());
    with_port.or_else(|_| hop.trim_matches(['[', ']']).parse()).ok().map(|address| address.to_canonical())
}

impl RequestGuard {
    fn rejection_reason(&self, request: &Parts) -> Option<String> {
        let host = parse_host(authority(request));
        if !self.is_allowed_host(&host) {
            return Some(format!(
                "`{host}` is not an allowed host name; give it with --public-url, or add it to `allowed_hosts`"
            ));
        }
        (!request.method.is_safe() && self.is_cross_site(request))
            .then(|| "a request from another site is refused".to_owned())
    }

    /// Guards against DNS rebinding. IP addresses and single-label names are safe, because an attacker cannot register
    /// them. A server that is not on loopback and has no configured host names must accept every name.
    fn is_allowed_host(&self, host: &str) -> bool {
        is_loopback(host)
            || host.parse::<IpAddr>().is_ok()
            || self.settings.hosts.iter().any(|allowed| allowed.eq_ignore_ascii_case(host))
            || (!self.is_on_loopback && (self.settings.hosts.is_empty() || !host.contains('.')))
    }

    /// A request with neither `Sec-Fetch-Site` nor `Origin` does not come from a browser.
    fn is_cross_site(&self, request: &Parts) -> bool {
        match (header_text(request, "sec-fetch-site"), header_text(request, header::ORIGIN.as_str())) {
            (Some(site), _) => !["same-origin", "none"].contains(&site),
            (None, Some(origin)) => origin.split_once("://").is_none_or(|(_, origin_authority)| {
                // A proxy may have replaced the public host name with the loopback address that it forwards to.
                origin_authority != authority(request)
                    && !(is_loopback(&parse_host(authority(request)))
                        && self.settings.hosts.contains(&parse_host(origin_authority)))
            }),
            (None, None) => false,
        }
    }

    fn is_trusted_proxy(&self, address: IpAddr) -> bool {
        self.settings.trusted_proxies.iter().any(|network| network.contains(&address))
    }

    /// The nearest hop that is not a trusted proxy. The client can forge the hops before that one.
    pub fn client_address(&self, request: &Parts) -> IpAddr {
        let forwarded = request.headers.get_all("x-forwarded-for").iter().filter_map(|value| value.to_str().ok());
        let hops: Vec<_> = forwarded.flat_map(|hops| hops.split(',')).collect();
        let mut hops =
            [peer_address(request)].into_iter().chain(hops.iter().rev().map_while(|hop| parse_hop(hop.trim())));
        hops.find(|hop| !self.is_trusted_proxy(*hop)).unwrap_or(peer_address(request))
    }

    pub fn is_secure(&self, request: &Parts) -> bool {
        self.is_https || header_text(request, "x-forwarded-proto") == Some("https")
    }

    pub fn credentials(&self, request: &Parts) -> Credentials {
        let bearer = header_text(request, header::AUTHORIZATION.as_str()).and_then(|value| value.split_once(' '));
        let token = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
        let proxy_identity = self.proxy_identity(request);
        let is_forwarded = FORWARDING_HEADERS.iter().any(|name| request.headers.contains_key(*name));
        Credentials {
            // A proxy that signs users in may forward its own bearer token, which is ignored.
            token: token.filter(|token| proxy_identity.is_none() || token.starts_with(TOKEN_PREFIX)).map(str::to_owned),
            proxy_user: proxy_identity,
            session: cookies::read(&request.headers, cookies::SESSION),
            is_local: self.is_on_loopback && !is_forwarded && is_loopback(&parse_host(authority(request))),
        }
    }

    /// The user and the groups that a trusted proxy names. A repeated header is ignored, because it means that the
    /// proxy appended its value to one that the client forged.
    fn proxy_identity(&self, request: &Parts) -> Option<(String, Vec<String>)> {
        let proxy = self.settings.proxy_headers.as_ref().filter(|_| self.is_trusted_proxy(peer_address(request)))?;
        let single_value = |name: &HeaderName| {
            header_text(request, name.as_str()).filter(|_| request.headers.get_all(name).iter().count() == 1)
        };
        let groups = proxy
            .groups
            .as_ref()
            .and_then(single_value)
            .unwrap_or_default()
            .split(',')
            .map(|group| group.trim().to_owned());
        Some((single_value(&proxy.user).filter(|name| !name.is_empty())?.to_owned(), groups.collect()))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_forwarded_address_may_have_a_port() {
        let parse = |hop| super::parse_hop(hop).map(|address| address.to_string()).unwrap_or_default();
        let hops = ["192.0.2.1:4711", "::ffff:192.0.2.1", "[2001:db8::1]:4711", "[2001:db8::1]", "unknown"];
        assert_eq!(hops.map(parse), ["192.0.2.1", "192.0.2.1", "2001:db8::1", "2001:db8::1", ""]);
    }
}

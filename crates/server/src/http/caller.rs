//! Who may act. A page of another site can make a browser send a request to loopback, so that alone is not enough.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};
use tidemark_engine::Caller;

pub struct Door {
    pub is_on_loopback: bool,
    pub public_host: Option<String>,
}

pub async fn identify(State(door): State<Arc<Door>>, mut request: Request) -> Request {
    let caller = door.caller(request.headers());
    request.extensions_mut().insert(caller);
    request
}

impl Door {
    fn caller(&self, headers: &HeaderMap) -> Caller {
        let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let host = text(header::HOST.as_str()).unwrap_or_default();
        let is_cross_site = match text("sec-fetch-site") {
            Some(site) => site != "same-origin",
            None => text(header::ORIGIN.as_str())
                .is_some_and(|origin| origin.split_once("://").is_none_or(|(_, at)| at != host)),
        };
        match () {
            () if !self.is_on_loopback => Caller::Onlooker("off loopback this needs sign-in"),
            () if is_cross_site => Caller::Onlooker("a request from another site is refused"),
            () if !self.is_own(host) => Caller::Onlooker("this host name is not Tidemark's; give it with --public-url"),
            () => Caller::Local,
        }
    }

    /// Only a name can be pointed at loopback by a stranger.
    fn is_own(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else { return false };
        let name = authority.host();
        name.trim_matches(['[', ']']).parse::<std::net::IpAddr>().is_ok()
            || ["localhost"].into_iter().chain(self.public_host.as_deref()).any(|own| own.eq_ignore_ascii_case(name))
    }
}

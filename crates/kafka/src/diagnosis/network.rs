//! Plain TCP connections, which tell a wrong address from a failure at a later step.

use std::net::{TcpStream, ToSocketAddrs};
use std::panic::resume_unwind;
use std::time::Duration;

use tidemark_core::Broker;

use super::error::{ConnectError, TcpError};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);

fn try_connect(address: &str) -> Result<(), TcpError> {
    let mut result = Err(TcpError::NoAddress);
    for address in address.to_socket_addrs().map_err(|_| TcpError::UnknownHost)?.take(2) {
        result = result.or_else(|_| {
            let stream = TcpStream::connect_timeout(&address, CONNECT_TIMEOUT);
            stream.map(drop).map_err(|error| TcpError::Connect(error.kind()))
        });
    }
    result
}

/// Tries the addresses in parallel, so that many dead ones take no longer than one. An address for which no thread can
/// be started is not reported as failed.
pub fn try_connect_all(addresses: &[String]) -> Vec<Result<(), TcpError>> {
    std::thread::scope(|scope| {
        let threads = Vec::from_iter(addresses.iter().map(|address| {
            std::thread::Builder::new().name("tcp-check".to_owned()).spawn_scoped(scope, || try_connect(address))
        }));
        let results = threads.into_iter().map(|thread| match thread {
            Ok(thread) => thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
            Err(_) => Ok(()),
        });
        results.collect()
    })
}

/// Finds the first broker that cannot be reached at its advertised address, although a `bootstrap` address can.
pub fn find_wrong_listener(brokers: &[Broker], bootstrap: &str) -> Option<ConnectError> {
    let results = try_connect_all(&Vec::from_iter(brokers.iter().map(Broker::socket_address)));
    let (broker, cause) = brokers.iter().zip(results).find_map(|(broker, result)| Some((broker, result.err()?)))?;
    let addresses = Vec::from_iter(bootstrap.split(',').map(str::to_owned));
    let results = try_connect_all(&addresses);
    let (bootstrap, _) = addresses.into_iter().zip(results).find(|(_, result)| result.is_ok())?;
    Some(ConnectError::WrongListener { bootstrap, broker: broker.id, advertised: broker.address(), cause })
}

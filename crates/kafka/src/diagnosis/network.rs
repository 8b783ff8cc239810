//! Plain connections, which tell a wrong address from what goes wrong after it.

use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use tidemark_core::Broker;

use super::{Finding, Step};

const PATIENCE: Duration = Duration::from_secs(2);

fn knock(address: &str) -> Result<(), String> {
    let mut outcome = Err("the name has no address".to_owned());
    for address in address.to_socket_addrs().map_err(|_| "the name is not known")?.take(2) {
        outcome = outcome.or_else(|_| {
            TcpStream::connect_timeout(&address, PATIENCE).map(drop).map_err(|error| error.kind().to_string())
        });
    }
    outcome
}

/// All at once, so that many dead ones take no longer than one.
pub fn knock_all(addresses: &[String]) -> Vec<Result<(), String>> {
    std::thread::scope(|scope| {
        let knocks = Vec::from_iter(
            addresses.iter().map(|address| std::thread::Builder::new().spawn_scoped(scope, || knock(address))),
        );
        knocks.into_iter().map(|knock| knock.ok().and_then(|knock| knock.join().ok()).unwrap_or(Ok(()))).collect()
    })
}

/// The first broker that cannot be reached at the address which it advertises, while one of `bootstrap` can.
pub fn of_listeners(brokers: &[Broker], bootstrap: &str) -> Option<Finding> {
    let bracketed = |broker: &Broker| {
        if broker.host.contains(':') { format!("[{}]:{}", broker.host, broker.port) } else { broker.address() }
    };
    let advertised = Vec::from_iter(brokers.iter().map(bracketed));
    let (broker, cause) =
        brokers.iter().zip(knock_all(&advertised)).find_map(|(broker, knocked)| Some((broker, knocked.err()?)))?;
    let given = Vec::from_iter(bootstrap.split(',').map(str::to_owned));
    let (answering, _) = given.iter().zip(knock_all(&given)).find(|(_, knocked)| knocked.is_ok())?;
    let (id, address) = (broker.id, broker.address());
    Some(Finding::new(
        Step::Listeners,
        format!(
            "the cluster answers at {answering}, but broker {id} is advertised at {address}, which does not \
            ({cause}); if that broker runs, correct its advertised.listeners"
        ),
    ))
}

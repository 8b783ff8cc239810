//! Stands between a client and a broker's listener, to make the network misbehave or the broker seem another.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::free_port;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Weather {
    #[default]
    Clear,
    /// Each way.
    Slow(Duration),
    /// Connections are taken, and nothing gets through.
    BlackHole,
}

/// Gets the API key and a whole message without its size, and whether that is the answer.
pub type Edit = Arc<dyn Fn(i16, &mut Vec<u8>, bool) + Send + Sync>;

#[derive(Clone)]
pub struct Proxy {
    pub port: u16,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    weather: Weather,
    edit: Option<Edit>,
    open: HashMap<usize, TcpStream>,
}

/// The API key of each request that is not yet answered, by its correlation id.
type Asked = Mutex<HashMap<Vec<u8>, i16>>;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Proxy {
    pub fn to(target: u16) -> Self {
        let proxy = Self { port: free_port(), state: Arc::default() };
        let (listener, served) =
            (TcpListener::bind(("127.0.0.1", proxy.port)).expect("the port is free"), proxy.clone());
        std::thread::spawn(move || {
            for (number, client) in listener.incoming().flatten().enumerate() {
                let proxy = served.clone();
                std::thread::spawn(move || proxy.carry(number, &client, target));
            }
        });
        proxy
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    /// Connections that have lost bytes in a black hole cannot go on.
    pub fn set(&self, weather: Weather) {
        let before = std::mem::replace(&mut lock(&self.state).weather, weather);
        if before == Weather::BlackHole {
            self.drop_connections();
        }
    }

    /// For new connections, which must not use TLS.
    pub fn edit(&self, edit: impl Fn(i16, &mut Vec<u8>, bool) + Send + Sync + 'static) {
        lock(&self.state).edit = Some(Arc::new(edit));
    }

    pub fn drop_connections(&self) {
        lock(&self.state).open.values().for_each(|client| _ = client.shutdown(Shutdown::Both));
    }

    fn carry(&self, number: usize, client: &TcpStream, target: u16) -> std::io::Result<()> {
        let (broker, asked) = (TcpStream::connect(("127.0.0.1", target))?, Asked::default());
        let edit = lock(&self.state).edit.clone();
        lock(&self.state).open.insert(number, client.try_clone()?);
        std::thread::scope(|scope| {
            for (from, to, is_answer) in [(client, &broker, false), (&broker, client, true)] {
                let (edit, asked) = (edit.as_ref(), &asked);
                scope.spawn(move || {
                    to.set_nodelay(true).ok();
                    while self.pass_on(from, to, edit.map(|edit| (edit, asked, is_answer))).is_ok() {}
                    [from, to].map(|end| end.shutdown(Shutdown::Both).ok())
                });
            }
        });
        lock(&self.state).open.remove(&number);
        Ok(())
    }

    fn pass_on(
        &self,
        mut from: &TcpStream,
        mut to: &TcpStream,
        editing: Option<(&Edit, &Asked, bool)>,
    ) -> std::io::Result<()> {
        let bytes = match editing {
            Some((edit, asked, is_answer)) => edited_message(from, edit, asked, is_answer)?,
            None => {
                let mut bytes = vec![0; 1 << 16];
                let count =
                    Some(from.read(&mut bytes)?).filter(|count| *count > 0).ok_or(std::io::ErrorKind::UnexpectedEof)?;
                bytes.truncate(count);
                bytes
            }
        };
        let weather = lock(&self.state).weather;
        match weather {
            Weather::BlackHole => return Ok(()),
            Weather::Slow(delay) => std::thread::sleep(delay),
            Weather::Clear => {}
        }
        to.write_all(&bytes)
    }
}

fn edited_message(mut from: &TcpStream, edit: &Edit, asked: &Asked, is_answer: bool) -> std::io::Result<Vec<u8>> {
    let mut size = [0; 4];
    from.read_exact(&mut size)?;
    let mut message = vec![0; u32::from_be_bytes(size) as usize];
    from.read_exact(&mut message)?;
    let key = match is_answer {
        true => lock(asked).remove(&message[..4]).unwrap_or(-1),
        false => *lock(asked).entry(message[4..8].to_vec()).or_insert(i16::from_be_bytes([message[0], message[1]])),
    };
    edit(key, &mut message, is_answer);
    Ok([&(message.len() as u32).to_be_bytes(), &message[..]].concat())
}

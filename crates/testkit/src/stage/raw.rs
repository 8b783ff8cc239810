//! Joins a group by hand, to be a member that no client library would be.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::Kafka;
use crate::wait::eventually;

const JOIN_GROUP_V2: (i16, i16) = (11, 2);
const SYNC_GROUP_V1: (i16, i16) = (14, 1);
/// Longer than any test, so that the member needs no heartbeat.
const SESSION_MS: i32 = 900_000;

impl Kafka {
    /// Becomes the only member of a group on a cluster of one broker, and assigns itself these bytes.
    pub fn raw_member(&self, group: &str, protocol_type: &str, assignment: &[u8]) {
        let (session, one) = (SESSION_MS.to_be_bytes().to_vec(), 1_i32.to_be_bytes().to_vec());
        let protocols = [one.clone(), string("plain"), bytes(&[])].concat();
        let join = [string(group), session.clone(), session, string(""), string(protocol_type), protocols].concat();
        let joined = eventually(|| self.exchange(JOIN_GROUP_V2, &join), |answer| answer[..2] == [0, 0]);
        let (generation, mut rest) = joined[2..].split_at(4);
        let [_protocol, _leader, member] = [(); 3].map(|()| take_string(&mut rest));
        let sync = [&string(group), generation, member, &one, member, &bytes(assignment)].concat();
        assert_eq!(self.exchange(SYNC_GROUP_V1, &sync)[..2], [0, 0], "the assignment is taken");
    }

    /// The answer from its error code on.
    fn exchange(&self, (key, version): (i16, i16), body: &[u8]) -> Vec<u8> {
        let request = [&key.to_be_bytes()[..], &version.to_be_bytes(), &[0; 4], &string("raw"), body].concat();
        let talk = || {
            let mut connection = TcpStream::connect(&self.address)?;
            connection.write_all(&bytes(&request))?;
            let mut size = [0; 4];
            connection.read_exact(&mut size)?;
            let mut answer = vec![0; u32::from_be_bytes(size) as usize];
            connection.read_exact(&mut answer).map(|()| answer)
        };
        let correlation_and_throttle = 8;
        talk().expect("the broker answers").split_off(correlation_and_throttle)
    }
}

fn string(text: &str) -> Vec<u8> {
    [&(text.len() as i16).to_be_bytes(), text.as_bytes()].concat()
}

fn bytes(content: &[u8]) -> Vec<u8> {
    [&(content.len() as i32).to_be_bytes(), content].concat()
}

/// With its length in front.
fn take_string<'a>(rest: &mut &'a [u8]) -> &'a [u8] {
    let length = usize::from(u16::from_be_bytes([rest[0], rest[1]]));
    rest.split_off(..2 + length).expect("the answer is whole")
}

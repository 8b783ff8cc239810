//! Writes Kafka's wire protocol directly, to a cluster of one broker. This can act as a member that no client library
//! supports, or as thousands of groups at once.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::kafka::Kafka;
use crate::wait::eventually;

const OFFSET_COMMIT_V2: (i16, i16) = (8, 2);
const JOIN_GROUP_V2: (i16, i16) = (11, 2);
const SYNC_GROUP_V1: (i16, i16) = (14, 1);
/// Longer than any test, so that the member needs no heartbeat.
const SESSION_MS: i32 = 1_800_000;
const NO_ERROR: [u8; 2] = [0, 0];

pub struct RawClient(TcpStream);

/// A generation and a member id, encoded as in requests.
#[derive(Clone)]
pub struct Membership(Vec<u8>);

impl Default for Membership {
    /// The membership of a consumer that assigns its own partitions.
    fn default() -> Self {
        Self([&(-1_i32).to_be_bytes()[..], &string("")].concat())
    }
}

impl Kafka {
    pub fn raw_client(&self) -> RawClient {
        RawClient(TcpStream::connect(&self.address).expect("the broker listens"))
    }
}

impl RawClient {
    /// Joins as the only member of a group, and uses `assignment` as its assignment.
    pub fn join(&mut self, group: &str, protocol_type: &str, assignment: &[u8]) -> Membership {
        self.join_with_metadata(group, protocol_type, &[], assignment)
    }

    /// Joins as the only consumer of a group, with a true subscription and any assignment.
    pub fn subscribe(&mut self, group: &str, topic: &str, assignment: &[u8]) -> Membership {
        let subscription = [0_i16.to_be_bytes().to_vec(), array([string(topic)]), bytes(&[])].concat();
        self.join_with_metadata(group, "consumer", &subscription, assignment)
    }

    fn join_with_metadata(
        &mut self,
        group: &str,
        protocol_type: &str,
        metadata: &[u8],
        assignment: &[u8],
    ) -> Membership {
        const THROTTLE_TIME: usize = 4;
        let session = SESSION_MS.to_be_bytes().to_vec();
        let protocols = array([[string("plain"), bytes(metadata)].concat()]);
        let join = [string(group), session.clone(), session, string(""), string(protocol_type), protocols].concat();
        let attempt = || self.exchange(JOIN_GROUP_V2, &join).split_off(THROTTLE_TIME);
        let joined = eventually(attempt, |response| response.starts_with(&NO_ERROR));
        let (generation, mut rest) = joined[NO_ERROR.len()..].split_at(4);
        let [_protocol, _leader, member] = [(); 3].map(|()| take_string(&mut rest));
        let sync = [&string(group), generation, member, &array([[member, &bytes(assignment)].concat()])].concat();
        assert!(self.exchange(SYNC_GROUP_V1, &sync)[THROTTLE_TIME..].starts_with(&NO_ERROR), "SyncGroup failed");
        Membership([generation, member].concat())
    }

    /// Joins as the only consumer of a group, with all partitions of a topic.
    pub fn consume(&mut self, group: &str, topic: &str, partitions: i32) -> Membership {
        let assigned = [string(topic), array((0..partitions).map(|number| number.to_be_bytes().to_vec()))].concat();
        self.join(group, "consumer", &[0_i16.to_be_bytes().to_vec(), array([assigned]), bytes(&[])].concat())
    }

    /// Commits one offset for all partitions of each topic.
    pub fn commit(&mut self, group: &str, member: &Membership, offsets: &[(String, i64)], partitions: i32) {
        let topics = offsets.iter().map(|(topic, offset)| {
            let partition = |number: i32| [&number.to_be_bytes()[..], &offset.to_be_bytes(), &string("")].concat();
            [string(topic), array((0..partitions).map(partition))].concat()
        });
        let default_retention = (-1_i64).to_be_bytes().to_vec();
        let request = [string(group), member.0.clone(), default_retention, array(topics)].concat();
        eventually(|| self.exchange(OFFSET_COMMIT_V2, &request), |response| response.ends_with(&NO_ERROR));
    }

    /// Sends a request, and returns the response without its correlation id.
    fn exchange(&mut self, (key, version): (i16, i16), body: &[u8]) -> Vec<u8> {
        let request = [&key.to_be_bytes()[..], &version.to_be_bytes(), &[0; 4], &string("raw"), body].concat();
        let mut send_and_receive = || {
            self.0.write_all(&bytes(&request))?;
            let mut size = [0; 4];
            self.0.read_exact(&mut size)?;
            let mut response = vec![0; u32::from_be_bytes(size) as usize];
            self.0.read_exact(&mut response).map(|()| response)
        };
        send_and_receive().expect("the broker responds").split_off(4)
    }
}

fn string(text: &str) -> Vec<u8> {
    [&(text.len() as i16).to_be_bytes(), text.as_bytes()].concat()
}

fn bytes(content: &[u8]) -> Vec<u8> {
    [&(content.len() as i32).to_be_bytes(), content].concat()
}

fn array(items: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    let items = Vec::from_iter(items);
    [(items.len() as i32).to_be_bytes().to_vec(), items.concat()].concat()
}

/// Takes a string, with its length prefix, from the front of `rest`.
fn take_string<'a>(rest: &mut &'a [u8]) -> &'a [u8] {
    let length = usize::from(u16::from_be_bytes([rest[0], rest[1]]));
    rest.split_off(..2 + length).expect("the response is complete")
}

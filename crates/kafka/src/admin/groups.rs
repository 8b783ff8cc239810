//! ListGroups and DescribeGroups.
//!
//! Polls rely on librdkafka's legacy listing. It is a hundred times cheaper than describing each group, it names each
//! coordinator, and no other call shows Streams and share groups. It reports every group that is not classic as `Dead`.

use std::ffi::c_char;

use rdkafka::bindings as sys;
use tidemark_core::BrokerId;
use tidemark_types::{GroupState, GroupType, Name, Owner};

use super::assignment::{self, Assignment};
use super::runner::{Admin, Request, RequestContext};
use crate::ffi::partition_list::read_entries;
use crate::ffi::{KafkaCode, check_error, check_field, slice_from_c, str_from_c, to_c_millis, to_c_string, untyped};

pub struct GroupListing {
    pub groups: Vec<ListedGroup>,
    /// False if the groups of some broker may be missing.
    pub complete: bool,
}

pub struct ListedGroup {
    pub name: String,
    pub broker: BrokerId,
    /// `None` if the broker reports the state `Dead`.
    pub description: Result<Option<DescribedGroup>, KafkaCode>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DescribedGroup {
    pub kind: GroupType,
    pub state: GroupState,
    pub protocol_type: Name,
    pub assignor: Option<Name>,
    pub members: Vec<DescribedMember>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DescribedMember {
    pub identity: Owner,
    /// `None` if it cannot be decoded.
    pub assignment: Option<Assignment>,
    /// Decoded only for a member that shows no partitions, because an assignment says more. `None` if it is unknown.
    pub subscription: Option<Vec<String>>,
}

struct DescribeGroup<'a> {
    group: &'a str,
    coordinator: BrokerId,
}

impl Admin<'_> {
    /// A listing can call itself complete although a broker failed. `any_has_groups` checks that.
    pub fn list_groups(&self) -> Result<GroupListing, KafkaCode> {
        let mut list = std::ptr::null();
        // SAFETY: the client is live. A list is returned only with success or PARTIAL, and is freed once it is copied.
        unsafe {
            let code = untyped::rd_kafka_list_groups(
                self.client.raw(),
                std::ptr::null(),
                &mut list,
                to_c_millis(self.client.timeout()),
            );
            let Some(listing) = list.as_ref() else { return Err(KafkaCode(code)) };
            let groups = (0..listing.group_cnt.max(0) as usize)
                .map(|index| read_listed_group(listing.groups.add(index)))
                .collect();
            sys::rd_kafka_group_list_destroy(list);
            Ok(GroupListing { groups, complete: KafkaCode(code) != KafkaCode::PARTIAL })
        }
    }

    /// `None` for a group that does not exist, or is neither classic nor of the consumer protocol.
    pub fn describe_groups<'a>(
        &mut self,
        groups: impl Iterator<Item = (&'a str, BrokerId)>,
    ) -> Vec<Result<Option<DescribedGroup>, KafkaCode>> {
        self.run(&groups.map(|(group, coordinator)| DescribeGroup { group, coordinator }).collect::<Vec<_>>())
    }
}

/// # Safety
/// `group` is live.
unsafe fn read_listed_group(group: *const sys::rd_kafka_group_info) -> ListedGroup {
    // SAFETY: by this function's contract; each array comes with its length.
    unsafe {
        let protocol_type = str_from_c((*group).protocol_type);
        let member = |member: &sys::rd_kafka_group_member_info| {
            let assigned = slice_from_c(member.member_assignment.cast::<u8>(), member.member_assignment_size);
            let subscribed = slice_from_c(member.member_metadata.cast::<u8>(), member.member_metadata_size);
            // Connect and the schema registry use other formats for these bytes.
            let is_consumer = protocol_type == "consumer";
            let assignment = is_consumer.then(|| assignment::decode(assigned)).flatten();
            let shows_nothing = is_consumer && assignment.iter().flatten().all(|(_, partitions)| partitions.is_empty());
            let identity = read_owner(member.member_id, member.client_id, member.client_host, std::ptr::null());
            DescribedMember {
                identity: Owner { instance_id: infer_instance_id(&identity), ..identity },
                assignment,
                subscription: shows_nothing.then(|| assignment::decode_subscription(subscribed)).flatten(),
            }
        };
        let description = parse_state(&str_from_c((*group).state)).map(|state| DescribedGroup {
            kind: GroupType::Classic,
            state,
            protocol_type: protocol_type.as_ref().into(),
            assignor: non_empty_name(&str_from_c((*group).protocol)),
            members: slice_from_c((*group).members, (*group).member_cnt).iter().map(member).collect(),
        });
        ListedGroup {
            name: str_from_c((*group).group).into_owned(),
            broker: (*group).broker.id,
            description: check_field(&raw const (*group).err).map(|()| description),
        }
    }
}

/// # Safety
/// Each argument is null or a live C string.
unsafe fn read_owner(
    member_id: *const c_char,
    client_id: *const c_char,
    host: *const c_char,
    instance_id: *const c_char,
) -> Owner {
    // SAFETY: by this function's contract.
    unsafe {
        Owner {
            member_id: str_from_c(member_id).into(),
            client_id: str_from_c(client_id).into(),
            host: str_from_c(host).into(),
            instance_id: non_empty_name(&str_from_c(instance_id)),
        }
    }
}

/// The legacy listing has no instance ids. But Kafka makes a member id from a UUID and the instance id, or for a
/// dynamic member the client id. Only `__consumer_offsets` shows an instance id that equals the client id.
fn infer_instance_id(member: &Owner) -> Option<Name> {
    const UUID_PARTS: [usize; 5] = [12, 4, 4, 4, 8];
    let mut parts = member.member_id.rsplitn(UUID_PARTS.len() + 1, '-');
    let ends_with_uuid = parts.by_ref().take(UUID_PARTS.len()).map(str::len).eq(UUID_PARTS);
    // A client that sends no client id gets the prefix `null` from some brokers.
    let prefix = parts.next().filter(|prefix| ends_with_uuid && *prefix != &*member.client_id && *prefix != "null")?;
    non_empty_name(prefix)
}

fn non_empty_name(name: &str) -> Option<Name> {
    (!name.is_empty()).then(|| name.into())
}

fn parse_state(name: &str) -> Option<GroupState> {
    match name {
        "Dead" => None,
        "Empty" => Some(GroupState::Empty),
        "Stable" => Some(GroupState::Stable),
        "PreparingRebalance" => Some(GroupState::PreparingRebalance),
        "CompletingRebalance" | "AwaitingSync" => Some(GroupState::CompletingRebalance),
        _ => Some(GroupState::Unknown),
    }
}

impl Request for DescribeGroup<'_> {
    type Response = Option<DescribedGroup>;
    const KIND: sys::rd_kafka_admin_op_t = sys::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_DESCRIBECONSUMERGROUPS;
    const SEND_TO_BROKER: bool = true;

    fn broker(&self) -> BrokerId {
        self.coordinator
    }

    unsafe fn submit(&self, context: RequestContext) -> Result<(), KafkaCode> {
        let group = to_c_string(self.group)?;
        // SAFETY: librdkafka copies the one name that it is given.
        unsafe {
            sys::rd_kafka_DescribeConsumerGroups(context.client, &mut group.as_ptr(), 1, context.options, context.queue)
        };
        Ok(())
    }

    unsafe fn read_response(&self, event: *mut sys::rd_kafka_event_t) -> Result<Self::Response, KafkaCode> {
        // SAFETY: all that is read belongs to the event, which outlives this function.
        unsafe {
            let mut count = 0;
            let result = sys::rd_kafka_event_DescribeConsumerGroups_result(event);
            let groups = sys::rd_kafka_DescribeConsumerGroups_result_groups(result, &mut count);
            let group = *slice_from_c(groups, count).first().ok_or(KafkaCode::BAD_MESSAGE)?;
            match check_error(sys::rd_kafka_ConsumerGroupDescription_error(group)) {
                Err(KafkaCode::GROUP_ID_NOT_FOUND) => Ok(None),
                result => result.map(|()| read_described_group(group)),
            }
        }
    }
}

/// # Safety
/// `group` is live.
unsafe fn read_described_group(group: *const sys::rd_kafka_ConsumerGroupDescription_t) -> Option<DescribedGroup> {
    // SAFETY: by this function's contract; each index is below the count.
    unsafe {
        let is_consumer_protocol = sys::rd_kafka_ConsumerGroupDescription_type(group)
            == sys::rd_kafka_consumer_group_type_t::RD_KAFKA_CONSUMER_GROUP_TYPE_CONSUMER;
        let state =
            str_from_c(sys::rd_kafka_consumer_group_state_name(sys::rd_kafka_ConsumerGroupDescription_state(group)));
        let member = |index| {
            let member = sys::rd_kafka_ConsumerGroupDescription_member(group, index);
            let partitions =
                sys::rd_kafka_MemberAssignment_partitions(sys::rd_kafka_MemberDescription_assignment(member));
            DescribedMember {
                identity: read_owner(
                    sys::rd_kafka_MemberDescription_consumer_id(member),
                    sys::rd_kafka_MemberDescription_client_id(member),
                    sys::rd_kafka_MemberDescription_host(member),
                    sys::rd_kafka_MemberDescription_group_instance_id(member),
                ),
                assignment: Some(
                    read_entries(partitions).map(|entry| (entry.topic.into_owned(), vec![entry.partition])).collect(),
                ),
                subscription: None,
            }
        };
        let is_self_assigned = sys::rd_kafka_ConsumerGroupDescription_is_simple_consumer_group(group) != 0;
        Some(DescribedGroup {
            kind: if is_consumer_protocol { GroupType::Consumer } else { GroupType::Classic },
            state: match parse_state(&state)? {
                // librdkafka has no name for the new protocol's Assigning and Reconciling.
                GroupState::Unknown if is_consumer_protocol => GroupState::Reconciling,
                state => state,
            },
            protocol_type: if is_self_assigned && !is_consumer_protocol { "" } else { "consumer" }.into(),
            assignor: non_empty_name(&str_from_c(sys::rd_kafka_ConsumerGroupDescription_partition_assignor(group))),
            members: (0..sys::rd_kafka_ConsumerGroupDescription_member_count(group)).map(member).collect(),
        })
    }
}

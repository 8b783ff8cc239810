//! Listing and describing groups.
//!
//! The legacy listing is the base: it is a hundred times cheaper than describing each group, names each coordinator,
//! and alone shows Streams and share groups. It calls every group that is not classic dead.

use std::ffi::c_char;

use tidemark_core::BrokerId;
use tidemark_types::{GroupState, GroupType, Name, Owner};

use super::calls::{Admin, Call, Channel};
use super::list::entries;
use super::{c_string, check_error, check_field, items, millis, sys, text, untyped};
use crate::assignment::{self, Assignment};
use crate::client::TIMEOUT;
use crate::fault::Code;

pub struct Listing {
    pub groups: Vec<Listed>,
    /// False if a broker did not answer in time.
    pub complete: bool,
}

pub struct Listed {
    pub name: String,
    pub broker: BrokerId,
    /// `None` for a group that the broker calls dead.
    pub description: Result<Option<Description>, Code>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Description {
    pub kind: GroupType,
    pub state: GroupState,
    pub protocol_type: Name,
    pub assignor: Option<Name>,
    pub members: Vec<MemberView>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MemberView {
    pub identity: Owner,
    pub assignment: Assignment,
}

struct Describe<'a> {
    group: &'a str,
    coordinator: BrokerId,
}

impl Admin<'_> {
    pub fn list_groups(&self) -> Result<Listing, Code> {
        let mut list = std::ptr::null();
        // SAFETY: the handle is live. A list is given only with success or PARTIAL, and is freed once it is copied.
        unsafe {
            let code = untyped::rd_kafka_list_groups(self.client.raw(), std::ptr::null(), &mut list, millis(TIMEOUT));
            let Some(found) = list.as_ref() else { return Err(Code(code)) };
            let groups = (0..found.group_cnt.max(0) as usize).map(|index| listed(found.groups.add(index))).collect();
            sys::rd_kafka_group_list_destroy(list);
            Ok(Listing { groups, complete: Code(code) != Code::PARTIAL })
        }
    }

    /// `None` for a group that does not exist, or is neither classic nor of the consumer protocol.
    pub fn describe_groups<'a>(
        &mut self,
        groups: impl Iterator<Item = (&'a str, BrokerId)>,
    ) -> Vec<Result<Option<Description>, Code>> {
        self.run(&groups.map(|(group, coordinator)| Describe { group, coordinator }).collect::<Vec<_>>())
    }
}

/// # Safety
/// `group` is live.
unsafe fn listed(group: *const sys::rd_kafka_group_info) -> Listed {
    // SAFETY: by this function's contract; each array comes with its length.
    unsafe {
        let protocol_type = text((*group).protocol_type);
        let member = |member: &sys::rd_kafka_group_member_info| {
            let bytes = items(member.member_assignment.cast::<u8>(), member.member_assignment_size);
            MemberView {
                identity: owner(member.member_id, member.client_id, member.client_host),
                // Connect and the schema registry put other things in these bytes.
                assignment: if protocol_type == "consumer" { assignment::decode(bytes) } else { Assignment::new() },
            }
        };
        let description = state_named(&text((*group).state)).map(|state| Description {
            kind: GroupType::Classic,
            state,
            protocol_type: protocol_type.as_ref().into(),
            assignor: name_unless_empty(&text((*group).protocol)),
            members: items((*group).members, (*group).member_cnt).iter().map(member).collect(),
        });
        Listed {
            name: text((*group).group).into_owned(),
            broker: (*group).broker.id,
            description: check_field(&raw const (*group).err).map(|()| description),
        }
    }
}

/// # Safety
/// Each is null or a live C string.
unsafe fn owner(member_id: *const c_char, client_id: *const c_char, host: *const c_char) -> Owner {
    // SAFETY: by this function's contract.
    unsafe { Owner { member_id: text(member_id).into(), client_id: text(client_id).into(), host: text(host).into() } }
}

fn name_unless_empty(name: &str) -> Option<Name> {
    (!name.is_empty()).then(|| name.into())
}

fn state_named(name: &str) -> Option<GroupState> {
    match name {
        "Dead" => None,
        "Empty" => Some(GroupState::Empty),
        "Stable" => Some(GroupState::Stable),
        "PreparingRebalance" => Some(GroupState::PreparingRebalance),
        "CompletingRebalance" | "AwaitingSync" => Some(GroupState::CompletingRebalance),
        _ => Some(GroupState::Unknown),
    }
}

impl Call for Describe<'_> {
    type Answer = Option<Description>;
    const KIND: sys::rd_kafka_admin_op_t = sys::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_DESCRIBECONSUMERGROUPS;
    const AIMED: bool = true;

    fn broker(&self) -> BrokerId {
        self.coordinator
    }

    unsafe fn submit(&self, to: Channel) -> Result<(), Code> {
        let group = c_string(self.group)?;
        // SAFETY: the call copies the one name that it is given.
        unsafe { sys::rd_kafka_DescribeConsumerGroups(to.client, &mut group.as_ptr(), 1, to.options, to.queue) };
        Ok(())
    }

    unsafe fn read(&self, event: *mut sys::rd_kafka_event_t) -> Result<Self::Answer, Code> {
        // SAFETY: all that is read belongs to the event, which outlives this function.
        unsafe {
            let mut count = 0;
            let result = sys::rd_kafka_event_DescribeConsumerGroups_result(event);
            let groups = sys::rd_kafka_DescribeConsumerGroups_result_groups(result, &mut count);
            let group = *items(groups, count).first().ok_or(Code::BAD_ANSWER)?;
            match check_error(sys::rd_kafka_ConsumerGroupDescription_error(group)) {
                Err(Code::NO_SUCH_GROUP) => Ok(None),
                checked => checked.map(|()| described(group)),
            }
        }
    }
}

/// # Safety
/// `group` is live.
unsafe fn described(group: *const sys::rd_kafka_ConsumerGroupDescription_t) -> Option<Description> {
    // SAFETY: by this function's contract; each index is below the count.
    unsafe {
        let new_protocol = sys::rd_kafka_ConsumerGroupDescription_type(group)
            == sys::rd_kafka_consumer_group_type_t::RD_KAFKA_CONSUMER_GROUP_TYPE_CONSUMER;
        let state = text(sys::rd_kafka_consumer_group_state_name(sys::rd_kafka_ConsumerGroupDescription_state(group)));
        let member = |index| {
            let member = sys::rd_kafka_ConsumerGroupDescription_member(group, index);
            let partitions =
                sys::rd_kafka_MemberAssignment_partitions(sys::rd_kafka_MemberDescription_assignment(member));
            MemberView {
                identity: owner(
                    sys::rd_kafka_MemberDescription_consumer_id(member),
                    sys::rd_kafka_MemberDescription_client_id(member),
                    sys::rd_kafka_MemberDescription_host(member),
                ),
                assignment: entries(partitions)
                    .map(|entry| (entry.topic.into_owned(), vec![entry.partition]))
                    .collect(),
            }
        };
        let self_assigned = sys::rd_kafka_ConsumerGroupDescription_is_simple_consumer_group(group) != 0;
        Some(Description {
            kind: if new_protocol { GroupType::Consumer } else { GroupType::Classic },
            state: match state_named(&state)? {
                // librdkafka has no word for the new protocol's Assigning and Reconciling.
                GroupState::Unknown if new_protocol => GroupState::Reconciling,
                state => state,
            },
            protocol_type: if self_assigned && !new_protocol { "" } else { "consumer" }.into(),
            assignor: name_unless_empty(&text(sys::rd_kafka_ConsumerGroupDescription_partition_assignor(group))),
            members: (0..sys::rd_kafka_ConsumerGroupDescription_member_count(group)).map(member).collect(),
        })
    }
}

//! One instruction of one warp.

use serde::{Deserialize, Serialize};

use super::{BARRIERS, Condition, Request, TracedLaunch, Work};
use crate::address_map::{HOPPER_RANK_SHIFT, WINDOW_BYTES};
use crate::diagnostic::{Code, Diagnostic};

/// The widest virtual addresses of any GPU.
pub(super) const ADDRESS_LIMIT: u64 = 1 << 49;
const MAX_WIDTH: u8 = 32;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Step {
    /// A place in the launch's code.
    pub instruction: u32,
    pub lanes: u32,
    pub effect: Effect,
    /// Other lanes of the warp take over after it.
    pub switches_path: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Effect {
    #[default]
    None,
    Jumped,
    Accessed(Access),
    /// The warp waited for a round trip to memory.
    Fenced,
    Arrived(Arrival),
    Slept {
        nanoseconds: u32,
    },
    Requested {
        access: Option<Access>,
        requests: Vec<Request>,
    },
    /// It issues again once this holds, or once it gives up.
    Suspended(Condition),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Arrival {
    pub barrier: u8,
    /// `None` waits for every warp that has not exited.
    pub expected_warps: Option<u32>,
    pub waits: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Access {
    /// Bytes per lane.
    pub width: u8,
    /// Its global part goes past L1.
    pub is_ordered: bool,
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub window: Window,
    pub lanes: u32,
    pub addresses: Addresses,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Window {
    Global,
    Constant,
    /// A block's shared memory, and then its block memory.
    Shared,
    Local,
    /// The shared memory of other blocks of the cluster, with their ranks in the top bytes of the addresses.
    Remote,
}

/// Of the active lanes, each from the one before.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Addresses {
    Strided { first: u64, stride: i64 },
    Scattered { first: u64, steps: Vec<i64> },
}

impl Part {
    /// There is at least one lane.
    pub fn new(window: Window, lanes: u32, address: impl Fn(usize) -> u64) -> Self {
        let first = address(lanes.trailing_zeros() as usize);
        let later = active(lanes).skip(1).map(address);
        let steps = later.scan(first, |last, next| Some(next.wrapping_sub(std::mem::replace(last, next)) as i64));
        let steps: Vec<_> = steps.collect();
        let stride = steps.first().copied().unwrap_or(0);
        let addresses = if steps.iter().all(|&step| step == stride) {
            Addresses::Strided { first, stride }
        } else {
            Addresses::Scattered { first, steps }
        };
        Part { window, lanes, addresses }
    }

    /// Each active lane, and its address.
    pub fn each_lane(&self) -> impl Iterator<Item = (usize, u64)> {
        let (mut next, steps, stride) = match &self.addresses {
            &Addresses::Strided { first, stride } => (first, &[][..], stride),
            Addresses::Scattered { first, steps } => (*first, &steps[..], 0),
        };
        active(self.lanes).enumerate().map(move |(place, lane)| {
            let following = next.wrapping_add_signed(steps.get(place).copied().unwrap_or(stride));
            (lane, std::mem::replace(&mut next, following))
        })
    }
}

/// The lanes of a mask, the lowest first.
fn active(mask: u32) -> impl Iterator<Item = usize> {
    let remaining = std::iter::successors(Some(mask), |&mask| Some(mask & mask.wrapping_sub(1)));
    remaining.take_while(|&mask| mask != 0).map(|mask| mask.trailing_zeros() as usize)
}

impl Access {
    pub fn check(&self) -> Result<(), Diagnostic> {
        let width = self.width;
        if !width.is_power_of_two() || width > MAX_WIDTH {
            return Err(Code::Trace.error(format!("no access is {width} bytes wide")));
        }
        for part in &self.parts {
            let limit =
                if matches!(part.window, Window::Shared | Window::Local) { 2 * WINDOW_BYTES } else { ADDRESS_LIMIT };
            for (lane, address) in part.each_lane() {
                if address >= limit {
                    return Err(
                        Code::Trace.error(format!("the address of lane {lane}, {address:#x}, is beyond its space"))
                    );
                } else if !address.is_multiple_of(width.into()) {
                    return Err(Code::Trace.error(format!(
                        "the address of lane {lane}, {address:#x}, is no multiple of its {width} bytes"
                    )));
                }
            }
        }
        Ok(())
    }
}

impl Step {
    /// Whether its instruction could have done this.
    pub fn check(&self, launch: &TracedLaunch) -> Result<(), Diagnostic> {
        let place = self.instruction;
        let instruction = launch
            .code
            .get(place as usize)
            .ok_or_else(|| Code::Trace.error(format!("there is no instruction {place}")))?;
        let can_access = |access: &Access| {
            let remote = access.parts.iter().filter(|part| part.window == Window::Remote).flat_map(Part::each_lane);
            let is_in_cluster = { remote }.all(|(_, address)| address >> HOPPER_RANK_SHIFT < launch.cluster_blocks());
            access.check().map(|()| instruction.work.reaches_memory() && is_in_cluster)
        };
        let is_possible = match &self.effect {
            Effect::None | Effect::Jumped | Effect::Slept { .. } => true,
            Effect::Accessed(access) => can_access(access)?,
            Effect::Fenced => {
                matches!(instruction.work, Work::Fence { .. } | Work::AsyncCopy(_) | Work::Print | Work::Bulk(_))
            }
            Effect::Requested { access, requests } => {
                let is_at_home = |request: &Request| match request {
                    Request::Transfer(_) => matches!(instruction.work, Work::Bulk(_)),
                    Request::Product => matches!(instruction.work, Work::Product(_)),
                    _ => true,
                };
                access.as_ref().map_or(Ok(true), can_access)?
                    && instruction.work.makes_requests()
                    && requests.iter().all(|request| request.is_possible(launch) && is_at_home(request))
            }
            Effect::Suspended(condition) => {
                instruction.work.makes_requests() && Request::Await(*condition).is_possible(launch)
            }
            Effect::Arrived(arrival) => usize::from(arrival.barrier) < BARRIERS,
        };
        is_possible
            .then_some(())
            .ok_or_else(|| Code::Trace.error(format!("instruction {place} cannot have the effect that it is given")))
    }
}

#[test]
fn a_part_gives_back_its_lanes_addresses() {
    let strided = Part::new(Window::Global, 0b1011, |lane| [96, 64, 0, 32][lane]);
    assert_eq!(strided.addresses, Addresses::Strided { first: 96, stride: -32 });
    assert_eq!(Vec::from_iter(strided.each_lane()), [(0, 96), (1, 64), (3, 32)]);
    let scattered = Part::new(Window::Shared, 0b1110, |lane| [0, 8, 4, 40][lane]);
    assert_eq!(Vec::from_iter(scattered.each_lane()), [(1, 8), (2, 4), (3, 40)]);
}

//! Instructions that exchange values between the lanes of a warp.

use super::{Row, atomic};
use crate::{ShuffleMode, Space, VoteMode, WarpOp};

/// Executes `op` for the lanes in the mask `lanes`; the other lanes of `outputs` are left alone.
///
/// `inputs` and `outputs` hold the operands and all the results that [`WarpOp`] lists, one row per word, low word
/// first. A lane works with those lanes of its own member mask that take part, or with all of them if the mask is 0.
///
/// # Panics
/// If there are fewer rows than that.
pub fn warp_op(op: WarpOp, lanes: u32, inputs: &[Row], outputs: &mut [Row]) {
    let (members, operands) = inputs.split_last().expect("the member mask is the last operand");
    let group = |lane: usize| if members[lane] == 0 { lanes } else { members[lane] & lanes };
    let equals = |lane: usize| mask_of(|other| operands.iter().all(|row| row[other] == row[lane]));
    match op {
        WarpOp::Shuffle(mode) => shuffle_in_any_mode(mode, lanes, operands, outputs),
        WarpOp::Vote(mode) => {
            let ballot = mask_of(|lane| operands[0][lane] & 1 != 0);
            write(lanes, outputs, |lane| [vote(mode, ballot & group(lane), group(lane)), ballot & group(lane)]);
        }
        WarpOp::MatchAny(_) => write(lanes, outputs, |lane| [equals(lane) & group(lane)]),
        WarpOp::MatchAll(_) => {
            write(lanes, outputs, |lane| if group(lane) & !equals(lane) == 0 { [group(lane), 1] } else { [0, 0] });
        }
        WarpOp::Reduce(op, ty) => {
            let reduce = |group| {
                let values = each_lane(group).map(|lane| u64::from(operands[0][lane]));
                values.reduce(|a, b| atomic(op, ty, Space::Shared, a, b, 0)).unwrap_or(0) as u32
            };
            // Neighbours nearly always share a group, so reduce once for each run of them.
            let (mut last_group, mut result) = (0, 0);
            write(lanes, outputs, |lane| {
                if group(lane) != last_group {
                    (last_group, result) = (group(lane), reduce(group(lane)));
                }
                [result]
            });
        }
        WarpOp::Elect => write(lanes, outputs, |lane| {
            let leader = group(lane).trailing_zeros();
            [leader, (leader == lane as u32).into()]
        }),
        WarpOp::ActiveMask => write(lanes, outputs, |_| [lanes]),
        WarpOp::FirstLane => {
            let first = operands[0][lanes.trailing_zeros() as usize % 32];
            write(lanes, outputs, |lane| [first, u32::from(operands[0][lane] != first) | operands[1][lane]]);
        }
        WarpOp::Sync | WarpOp::SyncApart => {}
    }
}

#[inline]
fn each_lane(mask: u32) -> impl Iterator<Item = usize> {
    (0..32).filter(move |lane| mask >> lane & 1 != 0)
}

#[inline]
fn mask_of(holds: impl Fn(usize) -> bool) -> u32 {
    (0..32).fold(0, |mask, lane| mask | u32::from(holds(lane)) << lane)
}

#[inline]
fn write<const N: usize>(lanes: u32, outputs: &mut [Row], mut results: impl FnMut(usize) -> [u32; N]) {
    let outputs = &mut outputs[..N];
    for lane in each_lane(lanes) {
        for (row, result) in outputs.iter_mut().zip(results(lane)) {
            row[lane] = result;
        }
    }
}

fn vote(mode: VoteMode, ayes: u32, group: u32) -> u32 {
    match mode {
        VoteMode::All => (ayes == group).into(),
        VoteMode::Any => (ayes != 0).into(),
        VoteMode::Uniform => (ayes == 0 || ayes == group).into(),
        VoteMode::Ballot => ayes,
    }
}

/// PTX leaves the value of a source lane that takes no part undefined; here it is what that lane's register holds.
#[inline(always)]
fn shuffle(mode: ShuffleMode, lanes: u32, operands: &[Row], outputs: &mut [Row]) {
    let (values, distances, controls) = (&operands[0], &operands[1], &operands[2]);
    let [results, in_ranges, ..] = outputs else { panic!("a shuffle has two results") };
    for lane in 0..32 {
        let (own, b, c) = (lane as i32, distances[lane] as i32 & 31, controls[lane] as i32);
        let segment = c >> 8 & 31;
        let bound = own & segment | c & 31 & !segment;
        let source = match mode {
            ShuffleMode::Up => own - b,
            ShuffleMode::Down => own + b,
            ShuffleMode::Butterfly => own ^ b,
            ShuffleMode::Index => own & segment | b & !segment,
        };
        let in_range = if mode == ShuffleMode::Up { source >= bound } else { source <= bound };
        // A mask in place of a branch lets the loop vectorise.
        let taken = (lanes >> lane & 1).wrapping_neg();
        results[lane] ^= (results[lane] ^ values[(if in_range { source } else { own } & 31) as usize]) & taken;
        in_ranges[lane] ^= (in_ranges[lane] ^ u32::from(in_range)) & taken;
    }
}

crate::vectorized! {
    fn shuffle_in_any_mode(mode: ShuffleMode, lanes: u32, operands: &[Row], outputs: &mut [Row]) {
        use ShuffleMode::*;
        match mode {
            Up => shuffle(Up, lanes, operands, outputs),
            Down => shuffle(Down, lanes, operands, outputs),
            Butterfly => shuffle(Butterfly, lanes, operands, outputs),
            Index => shuffle(Index, lanes, operands, outputs),
        }
    }
}

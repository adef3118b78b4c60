//! Accesses that take more transactions than their bytes need. A layout belongs to a variable, so each is one finding.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::Space;
use crate::report::views::Shape;
use crate::report::{AccessKind, AccessProfile};
use gpusim_arch::config::AddressMapping;
use gpusim_engine::what_if::WhatIf;
use gpusim_ir::Special;
use gpusim_ir::machine::{Effect, Operation};

use super::ProblemKind;
use super::banks;
use super::case::{Case, numbers};
use super::finding::{Change, Finding, Remedy};
use super::shared_array::{SHORTEST_ROW, SharedArray};
use crate::profile::access_name;

/// Each is simulated, so only the most wasteful are.
const MAX_VARIABLES: usize = 8;
/// The transactions over the ideal ones, below which there is nothing to gain.
const WASTEFUL: f64 = 1.1;

pub fn find(case: &Case) -> Vec<Finding> {
    let mut variables = BTreeMap::<_, Vec<_>>::new();
    for (place, instruction) in case.profile.instructions.iter().enumerate() {
        for access in instruction.accesses.iter().filter(|access| is_wasteful(access)) {
            variables.entry((&access.variables[0], has_banks(access))).or_default().push((place, access));
        }
    }
    let mut variables: Vec<_> = variables.into_values().collect();
    variables.iter_mut().for_each(|accesses| accesses.sort_by_key(|(_, access)| Reverse(waste(access))));
    variables.sort_by_key(|accesses| Reverse(accesses.iter().map(|(_, access)| waste(access)).sum::<u64>()));
    let layouts = variables.iter().take(MAX_VARIABLES).map(|accesses| layout(case, accesses));
    thread_axis(case, &variables).into_iter().chain(layouts).chain(camping(case)).collect()
}

/// Neighbours along x go down a column, where those along y may well go along a row.
fn thread_axis(case: &Case, wasteful: &[Vec<(usize, &AccessProfile)>]) -> Option<Finding> {
    let goes_down = |access: &AccessProfile| !has_banks(access) && stride(access) >= Some(SHORTEST_ROW);
    let columns = Vec::from_iter(wasteful.iter().flatten().filter(|(_, access)| goes_down(access)));
    // Code that names lanes, or passes values between them, rests on the present order.
    let knows_lanes = case.has(|op| match op {
        Operation::ReadSpecial(special) => !matches!(special, Special::ThreadIndex(_) | Special::BlockIndex(_)),
        _ => op.effect() == Effect::Collective || matches!(op, Operation::MatrixLoad(_)),
    });
    let [x, y @ (2..), _] = case.launch.shape.block else { return None };
    // In a transpose, a swap would only turn the rows into columns.
    let accesses = case.profile.instructions.iter().flat_map(|instruction| &instruction.accesses);
    let rows = accesses.filter(|access| {
        access.space == Space::Global && (access.example.shape == Shape::Consecutive || stride(access) == Some(1))
    });
    let requests = |access: &AccessProfile| access.cost.traffic.requests;
    let only_trades = 2 * rows.map(requests).sum::<u64>() > columns.iter().map(|(_, own)| requests(own)).sum();
    let (_, worst) = columns.first().filter(|_| case.is_plain() && !knows_lanes && !only_trades)?;
    let name = &worst.variables[0];
    let reshape = if x == y {
        String::new()
    } else {
        format!(" Swap blockDim.x and blockDim.y too, and launch blocks of {y} x {x} on the same grid.")
    };
    let text = format!(
        "Swap threadIdx.x and threadIdx.y wherever the kernel uses them, so that threadIdx.x runs along the rows of \
         `{name}`.{reshape}"
    );
    let problem = format!("Threads that are neighbours along x go down a column of `{name}`: {}", worst.pattern);
    Some(Finding {
        variable: Some(name.clone()),
        instructions: columns.iter().map(|(place, _)| *place).collect(),
        ..Finding::new(ProblemKind::ThreadAxis, problem, vec![Remedy::supposing(text, [WhatIf::SwappedAxes])])
    })
}

/// Each thread goes through the gap to its neighbour by itself. Returns the elements of that gap.
pub fn own_row(case: &Case, access: &AccessProfile) -> Option<u64> {
    let of_variable = case.profile.variables.iter().filter(|variable| variable.name == access.variables[0]);
    let bytes = of_variable.map(|variable| variable.cost.traffic.bytes_used).max().unwrap_or(0);
    let per_thread = bytes / case.threads() / u64::from(access.example.width);
    stride(access).filter(|&elements| elements >= SHORTEST_ROW && 2 * per_thread >= elements)
}

fn has_banks(access: &AccessProfile) -> bool {
    access.cost.traffic.bank_conflicts.is_some()
}

fn waste(access: &AccessProfile) -> u64 {
    access.cost.traffic.transactions - access.cost.ideal_transactions
}

fn is_wasteful(access: &AccessProfile) -> bool {
    (has_banks(access) || access.space == Space::Global && access.kind != AccessKind::Texture)
        && access.cost.traffic.transactions as f64 > WASTEFUL * access.cost.ideal_transactions as f64
}

/// The worst access comes first.
fn layout(case: &Case, accesses: &[(usize, &AccessProfile)]) -> Finding {
    let worst = accesses[0].1;
    let (name, what) = (&worst.variables[0], access_name(worst.space, worst.kind));
    let (kind, problem, text) = match worst.example.shape {
        _ if has_banks(worst) => (ProblemKind::BankConflicts, "has bank conflicts", for_banks(case, worst)),
        Shape::Consecutive if worst.example.width >= 4 && !has_gaps(worst) => {
            (ProblemKind::Misaligned, "is misaligned", for_alignment(name))
        }
        _ if case.constraints.has_wgmma => (ProblemKind::Uncoalesced, "does not coalesce", for_warpgroups(name)),
        _ => (ProblemKind::Uncoalesced, "does not coalesce", for_coalescing(case, worst)),
    };
    let instructions: Vec<_> = accesses.iter().map(|&(place, _)| place).collect();
    let remedy = Remedy::supposing(text, [WhatIf::IdealAccesses(numbers(&instructions))]);
    let problem = format!("A {what} of `{name}` {problem}: {}", worst.pattern);
    Finding { variable: Some(name.clone()), instructions, ..Finding::new(kind, problem, vec![remedy]) }
}

/// In elements, from one lane to the next.
fn stride(access: &AccessProfile) -> Option<u64> {
    let (Shape::Strided(bytes) | Shape::Rows { stride: bytes, .. }) = access.example.shape else { return None };
    Some(bytes.unsigned_abs() / u64::from(access.example.width))
}

fn for_banks(case: &Case, access: &AccessProfile) -> String {
    let (name, array) = (&access.variables[0], SharedArray::of(case, access));
    if array.as_ref().map_or(case.constraints.has_tiles(), |array| array.usage.holds_tiles) {
        return format!(
            "Bulk copies and wgmma know only the chip's own layouts, so the rows of their tiles in `{name}` cannot be \
             padded. Give such a tile a swizzle of 32, 64 or 128 B in its tensor map and its descriptors, and xor bits 4 \
             to 6 of these accesses' addresses with bits 7 to 9, as far as that swizzle goes."
        );
    }
    if let Some(layout) = array.and_then(|array| banks::remedy(case, &array, access)) {
        return layout;
    }
    match (stride(access), access.example.shape) {
        (Some(2..SHORTEST_ROW), _) => for_short_stride(name),
        _ if access.kind == AccessKind::Atomic => {
            format!(
                "Combine the lanes' values before the atomic, or keep several copies of `{name}` and sum them afterwards."
            )
        }
        (_, Shape::Rows { .. }) => format!(
            "A warp spans several rows of `{name}`, which overlap in the banks. Make the block and the rows 32 threads wide."
        ),
        _ => format!("Lay `{name}` out so that a warp's lanes reach different banks, or the same word."),
    }
}

fn for_short_stride(name: &str) -> String {
    format!(
        "Let neighbouring threads take neighbouring elements of `{name}`. If it holds structs, give each field its own array."
    )
}

/// Whether idle lanes stand between the active ones.
fn has_gaps(access: &AccessProfile) -> bool {
    access.example.addresses.chunk_by(|a, b| a.is_some() == b.is_some()).filter(|lanes| lanes[0].is_some()).count() > 1
}

fn for_alignment(name: &str) -> String {
    format!(
        "Start each warp at a multiple of 128 B in `{name}`: pad its rows, or shift the threads rather than the data. \
         If neighbours need the same elements, load an aligned tile into shared memory once."
    )
}

fn for_warpgroups(name: &str) -> String {
    format!(
        "wgmma fixes the block's shape and each thread's part of a tile. Pass the tile through shared memory, so that a \
         warp moves whole rows of `{name}`, or let a bulk copy move it."
    )
}

fn for_coalescing(case: &Case, access: &AccessProfile) -> String {
    let name = &access.variables[0];
    match (stride(access), access.example.shape) {
        (Some(2..SHORTEST_ROW), _) => for_short_stride(name),
        (Some(elements), _) if own_row(case, access).is_some() => format!(
            "Each thread has its own {elements} elements of `{name}`. Interleave them: keep element i of thread t at \
             [i * threads + t], not at [t * {elements} + i]. If they are independent, a warp can take them \
             instead, whose lane k takes elements k, k + 32 and so on."
        ),
        (Some(SHORTEST_ROW..), _) => format!(
            "Neighbouring threads go down a column of `{name}`; let threadIdx.x run along its rows. If another array \
             then goes down a column, as in a transpose, turn the data in shared memory: copy the block's square tile \
             to tile[threadIdx.y][threadIdx.x], call __syncthreads(), and write tile[threadIdx.x][threadIdx.y] along \
             the rows of the mirrored block. Give the tile one more column than it needs, as in tile[32][33], so that \
             its columns have no bank conflicts."
        ),
        (Some(1), _) => format!(
            "A warp takes short pieces of several rows of `{name}`. Make the block 32 threads wide, and start the rows at multiples of 128 B."
        ),
        (_, Shape::Permuted) => {
            format!("Let lane k take element k of `{name}`, and reorder the values in shared memory.")
        }
        (_, Shape::OneAddress) if access.kind != AccessKind::Load => {
            format!("Let one thread write the element of `{name}`, after combining the lanes' values.")
        }
        (_, Shape::Consecutive) if has_gaps(access) => {
            format!(
                "Idle lanes leave gaps in `{name}`. Give the work to neighbouring threads, and keep their elements together."
            )
        }
        (_, Shape::OneAddress) => {
            format!("Read the element of `{name}` once into shared memory, or keep it in constant memory.")
        }
        (_, Shape::Consecutive) => {
            format!(
                "Move at least 4 bytes of `{name}` for each thread, as in a uchar4 or a short2. Its rows must then start at multiples of 4 B."
            )
        }
        _ => format!(
            "Order the data or the work so that a warp's lanes reach neighbouring elements of `{name}`, such as by \
             sorting the indices or giving a row to a warp. The saving is for a perfect order."
        ),
    }
}

/// Blocks that run together can queue at one partition, however evenly the whole launch uses them.
fn camping(case: &Case) -> Option<Finding> {
    let dram = Some(&case.chip.dram).filter(|dram| dram.mapping == AddressMapping::Linear && dram.partitions > 1)?;
    let (piece, period) = (dram.interleave_bytes, dram.interleave_bytes * dram.partitions);
    let diagonal = match case.launch.shape.grid {
        [1, ..] | [_, 1, _] => None,
        [x, y, _] if x == y => Some("column (blockIdx.x + blockIdx.y) % gridDim.x of row blockIdx.x"),
        _ => Some(
            "with b = blockIdx.y * gridDim.x + blockIdx.x, row r = b % gridDim.y and column (b / gridDim.y + r) % gridDim.x",
        ),
    };
    let or_diagonal = diagonal.map(|order| format!(", or let blocks take their tiles in diagonal order: {order}"));
    let text = format!(
        "Pad rows by {piece} B, so that their size is no multiple of {period} B{}.",
        or_diagonal.unwrap_or_default()
    );
    Some(Finding::new(
        ProblemKind::PartitionCamping,
        format!("Blocks camp on a few of DRAM's {} partitions, which take turns every {piece} B", dram.partitions),
        vec![Remedy::new(text, Change::Config(vec!["dram.mapping=Hashed".into()]))],
    ))
}

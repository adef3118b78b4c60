//! Remedies for a kernel that Triton made, whose author sets tiles and options, and never threads or layouts.

use super::case::Case;
use super::{Problem, ProblemKind};

/// Triton fixes the block's size in the PTX, and either names its Python source or declares its one shared array.
pub fn made(case: &Case) -> bool {
    let is_from_python =
        || case.profile.instructions.iter().flat_map(|own| &own.source).any(|place| place.file.ends_with(".py"));
    let has_its_array = || case.ptx.ir().variables.iter().any(|variable| variable.name == "global_smem");
    case.bounds.required_block.is_some() && (has_its_array() || is_from_python())
}

/// The problem with a remedy that a Triton kernel can take, if it has one.
pub fn reworded(problem: Problem) -> Option<Problem> {
    use ProblemKind::*;
    let name = problem.variable.as_ref().map_or("the tensor".into(), |name| format!("`{name}`"));
    let remedy = match problem.kind {
        Uncoalesced => format!(
            "Let the block's last axis run along the dimension of {name} whose stride is 1, and pass that stride as a \
             constant or leave it out. Make the tensor contiguous first if need be, and turn a tile with tl.trans."
        ),
        Misaligned => {
            format!("Pad the rows of {name} to a multiple of 128 B, and start each block at such a multiple.")
        }
        Vectors => format!(
            "Triton moves 16 B at once where a thread has that much of {name}, and offsets and masks are known to be \
             multiples of 16 elements. Use a larger block or a lower num_warps, keep sizes and strides at such \
             multiples, and say so with tl.multiple_of and tl.max_contiguous."
        ),
        WorkPerThread => "Give each thread more elements, with a larger block size or a lower num_warps.".into(),
        SmallGrid => "Launch more programs: use a smaller block size, or split the loop over another axis of the grid \
                      and combine the parts with tl.atomic_add or a second kernel."
            .into(),
        Reuse => format!(
            "Let a program work on a larger tile, so that one load of {name} serves more results. Load it once, outside \
             any loop that does not move its offsets, and write a matrix product with tl.dot."
        ),
        Prefetch => {
            "Pipeline the loop, with tl.range(..., num_stages=3), or with a higher num_stages in the launch if it \
                     feeds tl.dot."
                .into()
        }
        Atomics => {
            format!("Combine the block's values first, with tl.sum or tl.histogram, and make fewer atomics on {name}.")
        }
        Doubles => {
            "If single precision is enough, keep the values in tl.float32, and cast any tl.float64 operand to it."
                .into()
        }
        SlowMaths => "If less accuracy will do, use tl.exp, tl.sqrt and `/` for libdevice's functions, tl.sqrt_rn \
                      and tl.div_rn."
            .into(),
        Barriers => {
            "Reduce across warps less often: add up in a tile inside the loop, and call tl.sum once after it. A \
                     lower num_warps leaves fewer warps to wait for."
                .into()
        }
        Spills => {
            "Use a smaller block size or a higher num_warps, so that a thread holds less, and raise any maxnreg.".into()
        }
        Occupancy => {
            "Let a program take less of an SM, with a lower num_stages, a smaller block size, or maxnreg.".into()
        }
        BankConflicts => {
            "Triton chooses the layouts of shared memory. Try other block sizes, or avoid the tl.trans or the \
                          change of layout on this line."
                .into()
        }
        LastWave | PartitionCamping | Divergence | LocalArray => return Some(problem),
        Carveout | ThreadAxis | Restrict => return None,
    };
    Some(Problem { remedy, hint: None, ..problem })
}

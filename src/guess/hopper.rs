//! What a guess cannot know of a kernel with tensor maps or clusters.

use gpusim_ir::{Axis, Special};

use super::flow::Flow;
use crate::Signature;
use crate::diagnostic::{Code, Diagnostic, Setting};
use crate::tensor_map::TensorMap;

/// A map's box and swizzle must be the very ones that the code assumes, and no trial could tell a wrong guess: a copy
/// fills what lies outside its tensor, so not even too large a grid faults.
pub fn refusal_of_tensor_copies(kernel: &Signature, parts: &str) -> Diagnostic {
    let is_map = |&index: &usize| {
        let parameter = &kernel.parameters[index];
        parameter.bytes == TensorMap::BYTES as u64 && u64::from(parameter.align) >= TensorMap::ALIGNMENT
    };
    let maps =
        Vec::from_iter((0..kernel.parameters.len()).filter(is_map).map(|index| kernel.describe_parameter(index)));
    let which = if maps.is_empty() { String::new() } else { format!(" ({})", maps.join(", ")) };
    let problem =
        format!("the kernel copies by tensor maps{which}, so {parts} cannot be guessed\n  its signature is {kernel}");
    let example = "tensormap:@x.npy,type=f16,dims=4096x1024,box=64x128";
    Code::Guess.error(problem).hint_with(Setting::Arg, example, "give the grid and every argument, with a map as in {}")
}

/// For a launch with no clusters, in which each block is its own.
pub fn warning_of_clusters(flow: &Flow) -> Option<Diagnostic> {
    let of_axis = |axis| [Special::ClusterSize(axis), Special::BlockInCluster(axis)];
    let signs = [Axis::X, Axis::Y, Axis::Z].into_iter().flat_map(of_axis);
    let reads = signs.chain([Special::ClusterRank, Special::ClusterBlocks]).any(|sign| flow.specials.contains(&sign));
    let problem = "the kernel is written for clusters, whose size is not guessed, so each block is alone in its own";
    (reads || flow.spans_cluster).then(|| Code::Guess.warning(problem).hint(Setting::Cluster, "{} gives the size"))
}

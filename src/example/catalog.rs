//! The files of `examples/`, built into the library.

/// Some files that show one thing.
#[derive(Debug)]
#[non_exhaustive]
pub struct Example {
    /// What [`named`] finds it by.
    pub name: &'static str,
    /// What it shows, in one line.
    pub summary: &'static str,
    /// The arguments of a `gpusim` command to try on it.
    pub first_command: &'static str,
    /// Its sources, modules and launch files.
    pub files: &'static [ExampleFile],
}

/// One file of an example.
#[derive(Debug)]
#[non_exhaustive]
pub struct ExampleFile {
    /// Its path under `examples/`.
    pub path: &'static str,
    /// Its contents.
    pub text: &'static str,
}

/// Each entry is `name: summary, first command, folder [files];`.
macro_rules! examples {
    ($($name:ident: $summary:literal, $command:literal, $folder:literal $files:tt;)*) => {
        &[$(Example {
            name: stringify!($name),
            summary: $summary,
            first_command: $command,
            files: files!($folder $files),
        }),*]
    };
}

macro_rules! files {
    ($folder:literal [$($file:literal)*]) => {
        &[$(ExampleFile { path: concat!($folder, $file), text: include_str!(concat!("../../examples/", $folder, $file)) }),*]
    };
}

/// Every example.
pub static EXAMPLES: &[Example] = examples! {
    saxpy: "y = 2x + y over a million floats", "run saxpy.ptx", "" ["saxpy.cu" "saxpy.ptx" "saxpy.ron"];
    transpose: "A matrix transposed naively, and through a tile in shared memory", "run transpose.ptx",
        "" ["transpose.cu" "transpose.ptx" "transpose.ron"];
    program: "A whole CUDA program, with a main(), that sums squares", "exec program.cu", "" ["program.cu"];
    tutorial: "From a slow transpose to a fast one, by following advice",
        "advise tutorial/naive.ptx --launch tutorial/matrix.ron",
        "tutorial/" ["naive.cu" "naive.ptx" "tiled.cu" "tiled.ptx" "padded.cu" "padded.ptx" "matrix.ron"];
    hopper: "Tensor copies, and a cluster whose blocks read each other's tiles", "run hopper/pairs.ptx",
        "hopper/" ["pairs.cu" "pairs.ptx" "pairs.ron"];
    triton: "Five Triton scripts, each checked against torch", "exec -- python triton/matmul.py",
        "triton/" ["vector_add.py" "softmax.py" "matmul.py" "layer_norm.py" "attention.py"];
    ci: "A GitHub Actions workflow that fails when saxpy spills or gets slower",
        "inspect saxpy.ptx --require registers.spill_store_bytes==0",
        "" ["ci/gpusim.yml" "saxpy.cu" "saxpy.ptx" "saxpy.ron"];
    // `compare --suite` runs the launch files in this order.
    suite: "The workloads of `gpusim compare --suite`", "compare suite/misaligned.ron --config sm_10 --config sm_13",
        "suite/" ["suite.cu" "suite.ptx" "stream.ron" "misaligned.ron" "permuted.ron" "stencil.ron" "gather.ron"
            "transpose.ron" "reduction.ron" "matrix_product.ron" "shared_table.ron" "private_table.ron" "spills.ron"
            "calls.ron"];
    sweeps: "A sweep of saxpy over block sizes, GPUs and DRAM speeds",
        "sweep --file sweeps/block_sizes.ron --plot sweep.html",
        "" ["saxpy.cu" "saxpy.ptx" "sweeps/block_sizes.ron" "sweeps/saxpy_64k.ron"];
    scratch: "Study: where should a thread keep 100 floats?",
        "compare scratch/uniform.ron --config sm_10 -k in_local --config sm_10+block_memory -k in_block",
        "scratch/" ["scratch.cu" "scratch.ptx" "uniform.ron" "per_lane.ron" "sized.ron"];
    block_memory: "Study: what does it cost to move a table out of shared memory?",
        "compare block_memory/aligned.ron --config sm_10 --config sm_10+block_memory --place table=block",
        "block_memory/" ["block_memory.cu" "block_memory.ptx" "aligned.ron" "shifted.ron" "stack.ron"];
    registers: "Study: registers or local memory, for a struct and for an array?",
        "compare registers/array.ron --config sm_10 --config sm_10+addressable_registers",
        "registers/" ["registers.cu" "registers.ptx" "struct.ron" "array.ron"];
    atoms: "Study: static or dynamic shared memory?",
        "compare atoms/atoms.ron --config sm_90 -k static_1024 --config sm_90 -k dynamic --shared 36864",
        "atoms/" ["atoms.cu" "atoms.ptx" "atoms.ron"];
    pointer_stack: "Study: a stack in global memory of pointers to shared memory",
        "compare pointer_stack/pointer_stack.ron --config sm_10 -k in_global --config sm_10+generic_addressing -k in_shared",
        "pointer_stack/" ["pointer_stack.cu" "pointer_stack.ptx" "pointer_stack.ron"];
};

/// The example of this name.
pub fn named(name: &str) -> Option<&'static Example> {
    EXAMPLES.iter().find(|example| example.name == name)
}

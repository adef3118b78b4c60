//! The kinds of problem.

use serde::{Deserialize, Serialize};

/// The kind of a problem, for a program to act on. Messages may be reworded, but a problem keeps its code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Code {
    /// A file could not be read.
    Unreadable,
    /// A file could not be written.
    Unwritable,
    /// An output would replace an input, another output or a source file.
    WouldOverwrite,
    /// A file is of another kind than the call takes.
    WrongKindOfFile,

    /// The PTX is malformed.
    InvalidPtx,
    /// The input uses something that gpusim does not implement.
    Unsupported,
    /// The kernel needs something that the chip does not have.
    ChipLacks,
    /// Modules cannot be linked: a symbol is undefined, defined twice, or declared in two ways.
    Link,
    /// The name matches no kernel.
    NoSuchKernel,
    /// The name matches several kernels, or there are several and none was named.
    AmbiguousKernel,
    /// A variable cannot be moved, or a space assumed, as was asked.
    Placement,
    /// The space of a pointer is not known, and global memory is assumed.
    AssumedSpace,
    /// A cap on registers is ignored, cannot be met, or bought nothing.
    Registers,
    /// A compiler or another outside program is missing, or cannot be used as it was asked to be.
    Toolchain,
    /// CUDA C++ did not compile, or its compiler warns of something.
    CudaSource,

    /// A config is missing, malformed or impossible.
    Config,
    /// A launch file is malformed or does not suit its module.
    LaunchFile,
    /// A value is malformed or out of range.
    InvalidValue,
    /// Nothing has the name that was given: no buffer, variable, field or example.
    NoSuchName,
    /// A setting that is needed was not given.
    MissingSetting,
    /// Settings cannot be used together.
    ConflictingSettings,
    /// The arguments do not match the kernel's parameters.
    Arguments,
    /// An argument fits its parameter, but is likely not what the kernel expects.
    SuspectArgument,
    /// The figures rest on a guessed launch, or no launch could be guessed.
    Guess,
    /// The grid or the block is larger than the chip allows, or than the kernel was built for.
    LaunchShape,
    /// A block needs more registers, shared memory or local memory than the chip has.
    LaunchResources,
    /// The work passes a limit of gpusim's own.
    SimulatorLimit,

    /// The simulated card's memory is full.
    DeviceMemoryFull,
    /// The host's memory is full.
    HostMemoryFull,
    /// An address or a range lies in no allocation, or cannot be allocated.
    InvalidAddress,
    /// A buffer, module, kernel or snapshot belongs to another device.
    WrongDevice,
    /// A texture cannot be made as it was described.
    Texture,

    /// The kernel did something wrong while it ran.
    Fault,
    /// The kernel was stopped because it ran for too long.
    InstructionLimit,
    /// The kernel printed more than is kept.
    OutputLost,
    /// Sampling was not possible, or its estimate is weak.
    Sampling,
    /// The work will take over a minute.
    LongRun,
    /// The model stands in for something that it does not simulate exactly.
    Approximation,
    /// The caller cancelled the work.
    Cancelled,
    /// The host could not start a thread or a process.
    Host,

    /// Outputs are not as expected, or not as another run's.
    OutputsDiffer,
    /// A figure does not meet a condition or a bound.
    ConditionUnmet,
    /// A cost has grown beyond its baseline's.
    Regression,
    /// A baseline is malformed, or has changed in a way that fails nothing.
    Baseline,
    /// Two runs are not of the same work.
    NotComparable,
    /// A run faulted or did no work, so it cannot be judged.
    NoVerdict,

    /// A whole program cannot be started, or its CUDA calls or its code cannot be reached.
    Program,
    /// A program made a CUDA call that fails on a card too.
    CudaCall,

    /// A trace is malformed, or lacks something that its replay needs.
    Trace,
    /// A recording or a table of published figures is malformed or out of date.
    Recording,
    /// A sweep's description, store or table cannot be used.
    Sweep,
    /// A cluster's scheduler refused a job, or a job failed.
    Cluster,
}

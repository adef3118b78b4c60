//! A launch's shape, arguments and options.

use gpusim_arch::LaunchShape;
use gpusim_engine::options::{DEFAULT_ESTIMATE_BUDGET, RunOptions};

use crate::forecast::Shortcut;
use crate::{Buffer, Progress};

/// One launch of a kernel: start with [`Launch::new`] and add to it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Launch {
    pub(crate) shape: LaunchShape,
    arguments: Vec<Argument>,
    pub(crate) options: RunOptions,
    pub(crate) progress: Option<Progress>,
    pub(crate) shortcut: Shortcut,
}

/// The value of a kernel's parameter: a number, a [`Buffer`]'s address, or the bytes of a struct.
#[derive(Clone, Debug)]
pub struct Argument(Kind);

#[derive(Clone, Debug)]
enum Kind {
    Bytes(Vec<u8>),
    Address(Buffer),
}

impl Launch {
    /// A timed launch on one host thread, with no arguments yet.
    pub fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        Launch::with_shape(LaunchShape::new(grid, block))
    }

    /// The same, with the memory that is sized at launch too.
    pub fn with_shape(shape: LaunchShape) -> Self {
        Launch {
            shape,
            arguments: Vec::new(),
            options: RunOptions::default(),
            progress: None,
            shortcut: Shortcut::None,
        }
    }

    /// Adds the next argument.
    pub fn arg(mut self, argument: impl Into<Argument>) -> Self {
        self.arguments.push(argument.into());
        self
    }

    /// Groups the grid's blocks into clusters of this size. By default a kernel has the size that it declares, if any.
    pub fn cluster(self, blocks: [u32; 3]) -> Self {
        Launch { shape: LaunchShape { cluster: Some(blocks), ..self.shape }, ..self }
    }

    /// Sets the dynamic shared memory of each block.
    pub fn shared_bytes(self, bytes: u64) -> Self {
        Launch { shape: LaunchShape { dynamic_shared_bytes: bytes, ..self.shape }, ..self }
    }

    /// Sets the extern area of each block's block memory, a proposed feature.
    pub fn block_memory_bytes(self, bytes: u64) -> Self {
        Launch { shape: LaunchShape { dynamic_block_bytes: bytes, ..self.shape }, ..self }
    }

    /// Sets each thread's scratch in local memory, a proposed feature.
    pub fn local_bytes(self, bytes: u64) -> Self {
        Launch { shape: LaunchShape { dynamic_local_bytes: bytes, ..self.shape }, ..self }
    }

    /// Asks for this much shared memory per SM, which is rounded up to a size that the chip has and a block fits.
    pub fn carveout_bytes(self, bytes: u32) -> Self {
        Launch { shape: LaunchShape { carveout_bytes: Some(bytes), ..self.shape }, ..self }
    }

    /// Computes outputs only, which is faster. The report then has no timing.
    pub fn functional(mut self, functional: bool) -> Self {
        self.options.functional = functional;
        self
    }

    /// Times only enough waves of blocks, across the whole grid, to stand for those that are like them.
    pub fn sample(mut self, sample: bool) -> Self {
        self.options.sample = sample;
        self
    }

    /// Gives the time and the counters of a large grid from a share of its blocks. Memory and L2 stay as they were.
    pub fn estimate(mut self, estimate: bool) -> Self {
        self.options.estimate = estimate.then_some(DEFAULT_ESTIMATE_BUDGET);
        self
    }

    /// The same, from blocks of about so many warp instructions in all, and not 5,000,000.
    pub fn estimate_from(mut self, warp_instructions: u64) -> Self {
        self.options.estimate = Some(warp_instructions);
        self
    }

    /// Adds a [`Profile`](crate::report::Profile) to the report's timing, which is slower. Every block is then timed.
    pub fn profile(mut self, profile: bool) -> Self {
        self.options.profile = profile;
        self
    }

    /// Sets the number of host threads. Every count gives the same results.
    pub fn threads(mut self, threads: usize) -> Self {
        self.options.threads = threads.max(1);
        self
    }

    /// Stops the kernel with a fault after this many warp instructions in all. By default there is no limit on the
    /// launch, and it is stopped if one warp would pass 250,000,000.
    pub fn max_instructions(self, limit: u64) -> Self {
        Launch { options: self.options.with_instruction_limit(limit), ..self }
    }

    /// Stops the kernel with a fault if any one warp would pass this many instructions.
    pub fn max_warp_instructions(mut self, limit: u64) -> Self {
        self.options.warp_limit = Some(limit);
        self
    }

    /// Turns faulting accesses into warnings: a load reads zero, and a store is dropped.
    pub fn keep_going(mut self, keep_going: bool) -> Self {
        self.options.keep_going = keep_going;
        self
    }

    /// Also faults on overruns into another variable, races, missing waits for `cp.async`, and uninitialised reads.
    pub fn check(mut self, check: bool) -> Self {
        self.options.check = check;
        self
    }

    /// Lets another thread watch the launch, or cancel it.
    pub fn progress(self, progress: &Progress) -> Self {
        Launch { progress: Some(progress.clone()), ..self }
    }

    pub(crate) fn options(self, options: RunOptions) -> Self {
        Launch { options, ..self }
    }

    /// What to suggest if it will take long.
    pub(crate) fn shortcut(self, shortcut: Shortcut) -> Self {
        Launch { shortcut, ..self }
    }

    pub(crate) fn buffers(&self) -> impl Iterator<Item = Buffer> {
        self.arguments
            .iter()
            .filter_map(|Argument(kind)| if let &Kind::Address(buffer) = kind { Some(buffer) } else { None })
    }

    pub(crate) fn argument_bytes(&self, address_bits: u32) -> Vec<Vec<u8>> {
        let bytes = |Argument(kind): &Argument| match *kind {
            Kind::Bytes(ref bytes) => bytes.clone(),
            // An address that is too wide stays so, and is refused for its size.
            Kind::Address(buffer) => match u32::try_from(buffer.address()) {
                Ok(narrow) if address_bits == 32 => narrow.to_le_bytes().into(),
                _ => buffer.address().to_le_bytes().into(),
            },
        };
        self.arguments.iter().map(bytes).collect()
    }
}

impl From<Buffer> for Argument {
    fn from(buffer: Buffer) -> Self {
        Argument(Kind::Address(buffer))
    }
}

impl From<&[u8]> for Argument {
    fn from(bytes: &[u8]) -> Self {
        Argument(Kind::Bytes(bytes.into()))
    }
}

macro_rules! number_arguments {
    ($($number:ty),*) => {$(
        impl From<$number> for Argument {
            fn from(number: $number) -> Self {
                Argument(Kind::Bytes(number.to_le_bytes().into()))
            }
        }
    )*};
}

number_arguments!(i8, i16, i32, i64, u8, u16, u32, u64, f32, f64);

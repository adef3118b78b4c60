//! Why a device refused to allocate, map, load or reach memory.

use gpusim_arch::rules::Size;
use gpusim_ir::Region;
use gpusim_ir::diagnostic::{Code, Diagnostic};

/// Why a device refused to allocate, map, load or reach memory.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MemoryError {
    /// The simulated card has too little DRAM left.
    #[error(
        "`{name}` needs {}, but only {} of the card's {} of DRAM is free",
        Size(*.bytes).rounded(), Size(*.free).rounded(), Size(*.capacity).rounded()
    )]
    DeviceFull {
        /// The allocation's name.
        name: String,
        /// Its size.
        bytes: u64,
        /// The bytes that are free.
        free: u64,
        /// The card's DRAM.
        capacity: u64,
    },
    /// A module's constants do not fit in constant memory.
    #[error("the module's constants need more than the {limit} bytes of constant memory, from `{name}` on")]
    ConstantsFull {
        /// The first variable that does not fit.
        name: String,
        /// The bytes of constant memory.
        limit: u64,
    },
    /// No free range of the chip's addresses is large enough.
    #[error("the {} of `{name}` do not fit in what is left of the chip's {bits}-bit addresses", Size(*.bytes).rounded())]
    AddressesFull {
        /// The allocation's name.
        name: String,
        /// Its size.
        bytes: u64,
        /// The width of the chip's addresses.
        bits: u32,
    },
    /// The loaded modules have used up the addresses that pointers to functions can hold.
    #[error(
        "the module's {functions} functions do not fit beside those of the loaded modules, which may have {limit} in all"
    )]
    FunctionsFull {
        /// The functions of the module.
        functions: u64,
        /// The most that a device holds.
        limit: u64,
    },
    /// The machine that runs the simulator has too little memory.
    #[error("this machine cannot provide the {} that `{name}` needs", Size(*.bytes).rounded())]
    HostFull {
        /// The allocation's name.
        name: String,
        /// Its size.
        bytes: u64,
    },
    /// A range of addresses is not inside one allocation.
    #[error("the {bytes} bytes at {address:#x} do not lie within one allocation")]
    Unmapped {
        /// The first address.
        address: u64,
        /// The length of the range.
        bytes: u64,
    },
    /// A fixed address is not one of global memory: it lies among the windows of shared, local and constant memory, or
    /// beyond the chip's addresses.
    #[error(
        "`{name}` cannot have the {bytes} bytes at {address:#x}, as global memory runs from {start:#x} to {end:#x}"
    )]
    OutsideGlobalMemory {
        /// The allocation's name.
        name: String,
        /// The address that was asked for.
        address: u64,
        /// The allocation's size.
        bytes: u64,
        /// The lowest address of global memory.
        start: u64,
        /// One past the highest.
        end: u64,
    },
    /// A fixed address is taken.
    #[error(
        "`{name}` cannot have the {bytes} bytes at {address:#x}, as `{}` has the {} at {:#x}",
        .other.name, .other.bytes, .other.address
    )]
    Overlap {
        /// The allocation's name.
        name: String,
        /// The address that was asked for.
        address: u64,
        /// The allocation's size.
        bytes: u64,
        /// What is there already.
        other: Region,
    },
    /// A module's variable or code cannot have the address that was asked for.
    #[error("{name} cannot lie at {address:#x}, which is taken, misaligned or in another space")]
    Misplaced {
        /// What was to lie there.
        name: String,
        /// The address that was asked for.
        address: u64,
    },
    /// Host memory of no length has no address to be mapped at.
    #[error("`{name}` is empty, and so cannot be mapped")]
    EmptyMapping {
        /// The mapping's name.
        name: String,
    },
    /// Mapped memory was to be freed.
    #[error("`{name}` is the host's memory, so it can be unmapped but not freed")]
    FreeOfMapping {
        /// The mapping's name.
        name: String,
    },
    /// The device's own memory was to be unmapped.
    #[error("`{name}` is the device's own memory, so it can be freed but not unmapped")]
    NotAMapping {
        /// The allocation's name.
        name: String,
    },
    /// A module is not on the device.
    #[error("the module is not loaded on this device")]
    NotLoaded,
    /// The heap was to be changed after a launch had used it.
    #[error("the device's heap is in use, so it can no longer be changed")]
    HeapInUse,
    /// Memory that was to become the heap cannot be one.
    #[error("the {bytes} bytes at {address:#x} are not a whole allocation with the alignment and size of a heap")]
    NotAHeap {
        /// The first address.
        address: u64,
        /// The length of the range.
        bytes: u64,
    },
    /// A texture's shape is impossible.
    #[error("a texture needs {need}")]
    BadTexture {
        /// What it lacks.
        need: &'static str,
    },
    /// A handle that was asked for is not free.
    #[error("a texture cannot have the handle {handle:#x}, as its low 32 bits are 0 or those of another texture's")]
    HandleTaken {
        /// The handle.
        handle: u64,
    },
    /// A handle names nothing.
    #[error("{handle:#x} is not a texture or surface object of this device")]
    NoTexture {
        /// The handle.
        handle: u64,
    },
}

impl MemoryError {
    pub fn diagnostic(&self) -> Diagnostic {
        use MemoryError::*;
        let code = match self {
            DeviceFull { .. } | ConstantsFull { .. } | AddressesFull { .. } | FunctionsFull { .. } => {
                Code::DeviceMemoryFull
            }
            HostFull { .. } => Code::HostMemoryFull,
            Unmapped { .. } | OutsideGlobalMemory { .. } | Overlap { .. } | Misplaced { .. } => Code::InvalidAddress,
            EmptyMapping { .. } | FreeOfMapping { .. } | NotAMapping { .. } => Code::InvalidAddress,
            NotAHeap { .. } => Code::InvalidAddress,
            HeapInUse => Code::ConflictingSettings,
            NotLoaded => Code::WrongDevice,
            BadTexture { .. } | HandleTaken { .. } | NoTexture { .. } => Code::Texture,
        };
        code.error(self)
    }
}

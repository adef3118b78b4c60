//! What a workload needs of a device besides buffers: the places of its module, its heap and its stack.

use std::fmt;

use super::{Bindings, BufferId, Location, PlannedBuffer, Value, Workload};
use crate::cooperative::CounterUse;
use crate::{Error, Kernel, LaunchShape, Module, ModuleLayout, Snapshot};

#[derive(Clone, Debug, Default)]
pub(crate) struct Setup {
    /// Of the first module.
    pub layout: ModuleLayout,
    pub movable: Movable,
    /// The buffer that holds the heap's blocks and its allocator's records.
    pub heap: Option<BufferId>,
    pub heap_bytes: Option<u64>,
    pub stack_bytes: Option<u32>,
}

/// Which of a workload's given addresses are only a preference, as no bytes hold them.
///
/// The simulator keeps those too where it can, since they bear on the code and on the caches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[non_exhaustive]
pub enum Movable {
    /// Every address must be kept.
    #[default]
    Nothing,
    /// The module's variables and functions may move, and buffers may not.
    Module,
    /// Buffers may move too.
    Everything,
}

/// What a device is to set aside for a workload's kernels. `None` leaves the device's default.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Reserves {
    /// The room in the heap.
    pub heap_bytes: Option<u64>,
    /// The address of a buffer that is a copy of a simulated [heap](crate::Device::heap), and is to be the heap here.
    pub heap_address: Option<u64>,
    /// Whether that heap has been used, so that a new one cannot stand for it.
    pub is_heap_used: bool,
    /// The stack of each thread.
    pub stack_bytes: Option<u32>,
}

/// A device's whole state just before a launch, caches included, and the module of that launch.
#[derive(Clone)]
pub(crate) struct Resumption {
    pub snapshot: Snapshot,
    pub module: Module,
}

impl fmt::Debug for Resumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.snapshot.fmt(f)
    }
}

impl Workload {
    /// One launch, which starts from a snapshot of the device that has its kernel.
    pub(crate) fn resuming(
        snapshot: Snapshot,
        kernel: &Kernel,
        shape: LaunchShape,
        arguments: &[Vec<u8>],
    ) -> Result<Self, Error> {
        let module = kernel.module().clone();
        let mut workload = Workload { is_one_of_several: true, ..Workload::new(module.ptx()) };
        workload.resumes = Some(Resumption { snapshot, module });
        let arguments = Vec::from_iter(arguments.iter().map(|bytes| vec![Value::from(&bytes[..])]));
        let launch = workload.push_launch(0, kernel.signature(), shape, kernel.options.clone(), &arguments)?;
        launch.is_cooperative = kernel.module().ptx().grid_counter_use(kernel.signature().name()) == CounterUse::Looks;
        Ok(workload)
    }

    pub(super) fn reserves(&self, bindings: &Bindings) -> Reserves {
        let Setup { heap, heap_bytes, stack_bytes, .. } = self.setup;
        Reserves {
            heap_bytes,
            heap_address: heap.map(|id| bindings.address(id)),
            is_heap_used: heap.is_some_and(|id| !self.buffer(id).array.is_untouched()),
            stack_bytes,
        }
    }

    /// One past the highest given address. There is none if buffers or variables overlap, as they may after an edit.
    pub(super) fn end_of_addresses(&self) -> Option<u64> {
        let buffers = self.buffers.iter().filter_map(|PlannedBuffer { location, array, .. }| match *location {
            Location::At(address) => Some((address, array.bytes())),
            _ => None,
        });
        let placed = |(name, bytes): (&str, u64)| Some((*self.setup.layout.variables.get(name)?, bytes));
        let mut all = Vec::from_iter(buffers.chain(self.modules[0].variables().filter_map(placed)));
        all.sort_unstable();
        all.into_iter().try_fold(0, |end, (start, bytes)| (start >= end).then(|| start.saturating_add(bytes.max(1))))
    }

    /// Whether each variable of the first module has a given address, so that none can be put in another's way.
    pub(super) fn places_every_variable(&self) -> bool {
        let mut variables = self.modules[0].ir().variables.iter().filter(|variable| variable.is_in_device_memory());
        variables.all(|variable| self.setup.layout.variables.contains_key(&variable.name))
    }
}

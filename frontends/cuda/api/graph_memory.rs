//! The memory of graphs' allocation nodes. It keeps its address for as long as any graph can allocate it again, and goes
//! back to the device once none can and it has been freed.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use super::Kind;
use crate::cuda::error::Result;
use crate::cuda::process::Process;

/// Every copy of an allocation's node holds it.
pub struct Reservation {
    pub address: u64,
    pub bytes: u64,
}

/// By address.
#[derive(Default)]
pub struct GraphMemory(HashMap<u64, Use>);

struct Use {
    nodes: Weak<Reservation>,
    is_allocated: bool,
}

impl GraphMemory {
    /// A launch has allocated it, or it has been freed.
    pub(super) fn mark(&mut self, address: u64, is_allocated: bool) {
        self.0.entry(address).and_modify(|found| found.is_allocated = is_allocated);
    }
}

impl Process {
    pub(super) fn reserve_for_graph(&mut self, bytes: u64) -> Result<Arc<Reservation>> {
        let address = self.new_device_memory(bytes, Kind::Graph)?;
        let reservation = Arc::new(Reservation { address, bytes });
        self.card.memory.of_graphs.0.insert(address, Use { nodes: Arc::downgrade(&reservation), is_allocated: false });
        Ok(reservation)
    }

    pub(super) fn reclaim_graph_memory(&mut self) -> Result {
        let memory = &mut self.card.memory;
        let ended = memory.of_graphs.0.extract_if(|_, found| !found.is_allocated && found.nodes.strong_count() == 0);
        let mut buffers = ended.filter_map(|(address, _)| memory.allocations.remove(&address)?.buffer);
        Ok(buffers.try_for_each(|buffer| self.card.device.free(buffer))?)
    }

    /// What the graphs' nodes have reserved.
    pub fn graph_memory(&mut self, device: i32, pointer: u64) -> Result {
        self.check_device(device)?;
        self.reclaim_graph_memory()?;
        let of_graphs = self.card.memory.allocations.values().filter(|found| found.kind == Kind::Graph);
        self.give(pointer, of_graphs.map(|found| found.bytes).sum::<u64>())
    }
}

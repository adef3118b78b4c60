//! A copy of one running block, for seeing where it would go.

use crate::exec::state::{Core, Status, Warp};

impl Core {
    /// An SM on which only the block in this slot is left. It is to be called between windows.
    pub fn fork(&self, slot: usize) -> Core {
        let copy = |warp: &Warp| Warp {
            status: if warp.block == slot { warp.status } else { Status::Finished },
            flow: warp.flow.clone(),
            registers: warp.registers.clone(),
            local: warp.local.clone(),
            watch: None,
            playback: None,
            ..*warp
        };
        Core { warps: self.warps.iter().map(copy).collect(), blocks: self.blocks.clone(), ..Core::new(self.id) }
    }
}

//! A machine's state between launches, kept so that it can be returned to.
//!
//! A snapshot has the allocations and L2's tags in common with the machine that it came from. Whichever writes to one
//! first makes its own copy, so a snapshot costs only what changes after it. The SMs' caches are not part of it, as every
//! launch starts with those empty.

use std::sync::Arc;

use gpusim_arch::config::Config;
use gpusim_ir::LoadedModule;

use super::Machine;
use super::modules::check_constants;
use super::reserves::Reserves;
use crate::exec::{MemoryError, Storage};
use crate::memory::MemorySide;

pub struct Snapshot {
    config: Arc<Config>,
    storage: Storage,
    modules: Vec<LoadedModule>,
    memory_side: Option<Arc<MemorySide>>,
    launches: u32,
    grid_workspace: u64,
    reserves: Reserves,
}

impl Snapshot {
    /// Whether it has lines in L2 that a machine of this config would not be given.
    pub fn loses_l2_on(&self, config: &Config) -> bool {
        self.memory_side.is_some() && self.config.l2.is_some() && !self.has_memory_side_of(config)
    }

    /// Compares every part of the configs that a [`MemorySide`] keeps from one launch to the next.
    fn has_memory_side_of(&self, other: &Config) -> bool {
        let own = &self.config;
        (own.sms, &own.interconnect, &own.l2, &own.dram) == (other.sms, &other.interconnect, &other.l2, &other.dram)
    }
}

impl Machine {
    /// Mapped memory is copied at once, as the host may change it unseen.
    pub fn snapshot(&mut self) -> Result<Snapshot, MemoryError> {
        self.storage.share();
        Ok(Snapshot {
            config: self.config.clone(),
            storage: self.storage.duplicate(&self.config)?,
            modules: self.modules.clone(),
            memory_side: self.memory_side.clone(),
            launches: self.launches,
            grid_workspace: self.grid_workspace,
            reserves: self.reserves,
        })
    }

    /// Takes the snapshot's memory, modules and textures, and its caches too if the memory systems are equal. If they
    /// do not fit, nothing changes.
    ///
    /// A mapping that the snapshot also had stays, and the host's memory gets its old contents. Any other ends.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<(), MemoryError> {
        snapshot.modules.iter().try_for_each(|module| check_constants(module.ir(), &self.config))?;
        let old = std::mem::replace(&mut self.storage, snapshot.storage.duplicate(&self.config)?);
        self.storage.keep_mappings_of(old);
        self.modules.clone_from(&snapshot.modules);
        self.memory_side = snapshot.memory_side.clone().filter(|_| snapshot.has_memory_side_of(&self.config));
        (self.launches, self.grid_workspace) = (snapshot.launches, snapshot.grid_workspace);
        self.reserves = snapshot.reserves;
        Ok(())
    }
}

//! Stream-ordered allocation. A pool keeps an account, and takes each allocation straight from the device.

use std::collections::HashMap;

use super::{Kind, Work};
use crate::cuda::error::CudaError::InvalidValue;
use crate::cuda::error::{Result, valid};
use crate::cuda::process::Process;

const DEFAULT_POOL: u64 = 0x17ff_ffff_ffe0;

pub struct Pools {
    all: HashMap<u64, Pool>,
    current: u64,
}

#[derive(Clone, Copy)]
struct Pool {
    /// The three kinds of reuse that are allowed.
    policies: [i32; 3],
    release_threshold: u64,
    used: u64,
    most_used: u64,
}

const NEW_POOL: Pool = Pool { policies: [1; 3], release_threshold: 0, used: 0, most_used: 0 };

impl Default for Pools {
    fn default() -> Self {
        Pools { all: [(DEFAULT_POOL, NEW_POOL)].into(), current: DEFAULT_POOL }
    }
}

impl Pools {
    pub(super) fn give_back(&mut self, pool: u64, bytes: u64) {
        self.all.entry(pool).and_modify(|pool| pool.used -= bytes);
    }
}

impl Process {
    fn pool(&mut self, pool: u64) -> Result<&mut Pool> {
        self.card.memory.pools.all.get_mut(&pool).ok_or(InvalidValue)
    }

    pub fn check_pool(&mut self, pool: u64) -> Result {
        self.pool(pool).map(drop)
    }

    /// From the device's current pool if none is given.
    pub fn allocate_in_stream(&mut self, pointer: u64, bytes: u64, pool: Option<u64>, stream: u64) -> Result {
        let pool = pool.unwrap_or(self.card.memory.pools.current);
        self.check_pool(pool)?;
        valid(pointer != 0)?;
        let (address, work) = if self.is_capturing(stream)? {
            self.reserve_for_graph(bytes).map(|reservation| (reservation.address, Work::Allocate(reservation)))?
        } else {
            let address = self.new_device_memory(bytes, Kind::Pool(pool))?;
            let pool = self.pool(pool)?;
            pool.used += bytes;
            pool.most_used = pool.most_used.max(pool.used);
            (address, Work::Nothing)
        };
        self.submit(stream, work)?;
        self.give(pointer, address)
    }

    pub fn free_in_stream(&mut self, address: u64, stream: u64) -> Result {
        if address == 0 {
            return Ok(());
        }
        let is_captured = self.is_capturing(stream)?;
        let kind = self.card.memory.allocations.get(&address).ok_or(InvalidValue)?.kind;
        valid(kind == Kind::Graph || (!is_captured && matches!(kind, Kind::Device | Kind::Pool(_))))?;
        self.submit(stream, Work::Free(address))
    }

    pub fn device_pool(&mut self, pointer: u64, device: i32, is_default: bool) -> Result {
        self.check_device(device)?;
        self.give(pointer, if is_default { DEFAULT_POOL } else { self.card.memory.pools.current })
    }

    pub fn set_device_pool(&mut self, device: i32, pool: u64) -> Result {
        self.check_device(device)?;
        self.check_pool(pool).map(|()| self.card.memory.pools.current = pool)
    }

    pub fn create_pool(&mut self, pointer: u64, properties: u64) -> Result {
        const ON_DEVICE: u32 = 1;
        if self.read_fields(properties, 16)?.get::<u32>(8) != ON_DEVICE {
            return Err(self.unsupported("a pool of host memory"));
        }
        self.give_handle(pointer).map(|pool| _ = self.card.memory.pools.all.insert(pool, NEW_POOL))
    }

    pub fn destroy_pool(&mut self, pool: u64) -> Result {
        let pools = &mut self.card.memory.pools;
        valid(pool != DEFAULT_POOL && pools.all.remove(&pool).is_some())?;
        pools.current = if pools.current == pool { DEFAULT_POOL } else { pools.current };
        Ok(())
    }

    pub fn pool_attribute(&mut self, pool: u64, attribute: u32, pointer: u64) -> Result {
        let pool = *self.pool(pool)?;
        match attribute {
            1..=3 => self.give(pointer, pool.policies[attribute as usize - 1]),
            4 => self.give(pointer, pool.release_threshold),
            5 | 7 => self.give(pointer, pool.used),
            6 | 8 => self.give(pointer, pool.most_used),
            _ => Err(InvalidValue),
        }
    }

    pub fn set_pool_attribute(&mut self, pool: u64, attribute: u32, pointer: u64) -> Result {
        let value = self.read_fields(pointer, if attribute <= 3 { 4 } else { 8 })?;
        let pool = self.pool(pool)?;
        match attribute {
            1..=3 => pool.policies[attribute as usize - 1] = value.get(0),
            4 => pool.release_threshold = value.get(0),
            6 | 8 if value.get::<u64>(0) == 0 => pool.most_used = pool.used,
            _ => return Err(InvalidValue),
        }
        Ok(())
    }
}

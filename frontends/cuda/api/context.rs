//! The one device, its contexts and its limits.

use std::collections::HashMap;

use crate::cuda::calls::Library;
use crate::cuda::error::CudaError::{ContextIsDestroyed, DeviceUninitialized, InvalidDevice, UnsupportedLimit};
use crate::cuda::error::{Result, require, valid};
use crate::cuda::process::{Card, Process};

pub const DRIVER_VERSION: i32 = 13000;
const PRIMARY: u64 = 0x17ff_ffff_fff0;
const MAP_HOST: u32 = 8;

#[derive(Default)]
pub struct Contexts {
    /// The flags of each that `cuCtxCreate` has made.
    created: HashMap<u64, u32>,
    primary_holders: u32,
    is_held_by_runtime: bool,
    pub primary_flags: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum CardSetting {
    Limit(u32),
    CacheConfig,
}

const STACK_LIMIT: u32 = 0;
const HEAP_LIMIT: u32 = 2;

impl Contexts {
    fn is_primary_active(&self) -> bool {
        self.primary_holders > 0 || self.is_held_by_runtime
    }

    fn is_alive(&self, context: u64) -> bool {
        if context == PRIMARY { self.is_primary_active() } else { self.created.contains_key(&context) }
    }
}

impl Process {
    pub fn check_device(&self, device: i32) -> Result {
        require(device == 0, InvalidDevice)
    }

    pub fn current_context(&mut self) -> u64 {
        self.thread().contexts.last().copied().unwrap_or(0)
    }

    /// The runtime uses the thread's context if it has one, and otherwise takes the primary one.
    pub fn require_context(&mut self) -> Result {
        let current = self.current_context();
        if self.call.library != Library::Driver && [0, PRIMARY].contains(&current) {
            self.use_primary_context();
        } else if !self.contexts.is_alive(current) {
            return Err(if current == 0 { DeviceUninitialized } else { ContextIsDestroyed });
        }
        self.card.sticky_error.map_or(Ok(()), Err)
    }

    fn use_primary_context(&mut self) {
        self.contexts.is_held_by_runtime = true;
        self.thread().contexts.pop();
        self.thread().contexts.push(PRIMARY);
    }

    pub fn set_device(&mut self, device: i32) -> Result {
        self.check_device(device).map(|()| self.use_primary_context())
    }

    pub fn last_error(&mut self, clears: bool) -> u64 {
        let last = &mut self.thread().last_error;
        (if clears { last.take() } else { *last }).map_or(0, |error| error as u64)
    }

    pub fn set_device_flags(&mut self, flags: u32) -> Result {
        valid(flags <= 0xff && (flags & 7).count_ones() <= 1).map(|()| self.contexts.primary_flags = flags)
    }

    pub fn device_flags(&self) -> u32 {
        self.contexts.primary_flags | MAP_HOST
    }

    pub fn create_context(&mut self, pointer: u64, flags: u32, device: i32) -> Result {
        self.check_device(device)?;
        let context = self.give_handle(pointer)?;
        self.contexts.created.insert(context, flags);
        self.push_context(context)
    }

    pub fn destroy_context(&mut self, context: u64) -> Result {
        self.require_no_backlog()?;
        valid(context != 0)?;
        self.contexts.created.remove(&context).ok_or(DeviceUninitialized)?;
        self.thread().contexts.pop_if(|current| *current == context);
        self.reset_if_unused()
    }

    pub fn give_context(&mut self, pointer: u64) -> Result {
        let context = self.current_context();
        self.give(pointer, context)
    }

    pub fn context_flags(&mut self, pointer: u64) -> Result {
        let current = self.current_context();
        self.give(pointer, self.contexts.created.get(&current).copied().unwrap_or(self.contexts.primary_flags))
    }

    pub fn push_context(&mut self, context: u64) -> Result {
        valid(context != 0)?;
        require(context == PRIMARY || self.contexts.is_alive(context), DeviceUninitialized)?;
        self.thread().contexts.push(context);
        Ok(())
    }

    pub fn pop_context(&mut self, pointer: u64) -> Result {
        let context = self.thread().contexts.pop().ok_or(DeviceUninitialized)?;
        self.offer(pointer, context)
    }

    pub fn set_context(&mut self, context: u64) -> Result {
        self.thread().contexts.pop();
        if context == 0 { Ok(()) } else { self.push_context(context) }
    }

    pub fn retain_primary_context(&mut self, pointer: u64, device: i32) -> Result {
        self.check_device(device)?;
        self.give(pointer, PRIMARY).map(|()| self.contexts.primary_holders += 1)
    }

    pub fn release_primary_context(&mut self, device: i32) -> Result {
        self.require_no_backlog()?;
        self.check_device(device)?;
        self.contexts.primary_holders = self.contexts.primary_holders.checked_sub(1).ok_or(DeviceUninitialized)?;
        self.reset_if_unused()
    }

    pub fn primary_context_state(&mut self, device: i32, flags: u64, active: u64) -> Result {
        self.check_device(device)?;
        self.give(flags, self.contexts.primary_flags)?;
        self.give(active, i32::from(self.contexts.is_primary_active()))
    }

    pub fn reset_primary_context(&mut self) -> Result {
        self.require_no_backlog()?;
        self.contexts.is_held_by_runtime = false;
        if self.contexts.created.is_empty() { self.reset_card() } else { Ok(()) }
    }

    fn reset_if_unused(&mut self) -> Result {
        if self.contexts.is_primary_active() || !self.contexts.created.is_empty() { Ok(()) } else { self.reset_card() }
    }

    fn reset_card(&mut self) -> Result {
        self.hand_over_output()?;
        let old = std::mem::replace(&mut self.card, Card::new(&self.shared));
        drop(old.device);
        if let Some(arena) = &mut self.arena {
            old.memory.return_to(arena);
        }
        self.modules.forget_device();
        self.restore_managed_variables();
        Ok(())
    }

    /// The defaults of the limits that mean nothing here are an H100's.
    pub fn limit(&self, limit: u32) -> Result<u64> {
        let default = match limit {
            STACK_LIMIT => self.chip.stack_bytes_per_thread.into(),
            1 => 8_650_752,
            HEAP_LIMIT => self.card.device.heap_bytes(),
            4 => 2048,
            5 => 64,
            6 => 0,
            _ => return Err(UnsupportedLimit),
        };
        Ok(self.card.settings.get(&CardSetting::Limit(limit)).copied().unwrap_or(default))
    }

    pub fn set_limit(&mut self, limit: u32, mut value: u64) -> Result {
        self.limit(limit)?;
        match limit {
            HEAP_LIMIT => return Ok(self.card.device.set_heap_bytes(value)?),
            STACK_LIMIT => {
                valid(value <= 512 << 10)?;
                value = value.next_multiple_of(16);
                self.card.device.set_stack_bytes(value as u32);
            }
            _ => {}
        }
        self.card.settings.insert(CardSetting::Limit(limit), value);
        Ok(())
    }

    pub fn cache_config(&self) -> u32 {
        self.card.settings.get(&CardSetting::CacheConfig).map_or(0, |&config| config as u32)
    }

    pub fn set_cache_config(&mut self, config: u32) -> Result {
        valid(config <= 3).map(|()| _ = self.card.settings.insert(CardSetting::CacheConfig, config.into()))
    }
}

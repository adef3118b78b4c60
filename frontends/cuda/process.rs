//! All that the simulator keeps for one process of the program. Each file of `api` adds the calls of one topic.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use gpusim::diagnostic::{Code, Diagnostic};
use gpusim::{Device, Properties};

use super::api::{Arena, Arrays, Contexts, Graphs, Memory, Modules, Streams};
use super::blas::Blas;
use super::calls::Call;
use super::channel::Channel;
use super::error::{CudaError, Result};
use super::presence::Presence;
use super::server::Shared;

/// Handles, device memory and shared memory each have addresses that Linux gives no process unasked.
pub const FIRST_HANDLE: u64 = 0x1800_0000_0000;
pub const DEVICE_ADDRESSES: Range<u64> = 0x2000_0000_0000..0x3000_0000_0000;

pub struct Process {
    pub channel: Channel,
    pub shared: Arc<Shared>,
    pub id: i32,
    pub presence: Arc<Presence>,
    pub chip: Properties,
    pub call: Call,
    pub is_initialised: bool,
    threads: HashMap<u64, Thread>,
    last_handle: u64,
    pub contexts: Contexts,
    pub modules: Modules,
    pub blas: Blas,
    /// It comes before the arena, so that the device is dropped before the memory that it maps.
    pub card: Card,
    pub arena: Option<Arena>,
}

/// What a reset of the device ends. All of a process's contexts have it in common.
pub struct Card {
    pub device: Device,
    pub memory: Memory,
    pub streams: Streams,
    pub graphs: Graphs,
    pub arrays: Arrays,
    /// The values that have been given to limits and to the cache's configuration.
    pub settings: HashMap<super::api::CardSetting, u64>,
    /// A kernel's fault. The program learns of it when it next waits for the device, as it would from a card.
    pub fault: Option<CudaError>,
    /// The same once it has, after which every call fails with it.
    pub sticky_error: Option<CudaError>,
}

#[derive(Default)]
pub struct Thread {
    pub last_error: Option<CudaError>,
    /// The last is current.
    pub contexts: Vec<u64>,
    pub capture_mode: u32,
}

impl Card {
    pub fn new(shared: &Shared) -> Self {
        let mut device = Device::new(&shared.config);
        device.allocate_within(DEVICE_ADDRESSES);
        Card {
            device,
            memory: Memory::default(),
            streams: Streams::default(),
            graphs: Graphs::default(),
            arrays: Arrays::default(),
            settings: HashMap::new(),
            fault: None,
            sticky_error: None,
        }
    }
}

impl Process {
    pub fn new(channel: Channel, id: i32, presence: Arc<Presence>, shared: Arc<Shared>) -> Self {
        Process {
            channel,
            id,
            presence,
            chip: shared.config.properties(),
            call: Call::default(),
            is_initialised: false,
            threads: HashMap::new(),
            last_handle: FIRST_HANDLE,
            contexts: Contexts::default(),
            modules: Modules::default(),
            blas: Blas::default(),
            card: Card::new(&shared),
            arena: None,
            shared,
        }
    }

    /// Serves calls until the process ends.
    pub fn run(mut self) {
        while let Ok(request) = self.channel.next_request() {
            let result = self.serve(request);
            if self.channel.reply(result, self.is_initialised).is_err() {
                return;
            }
        }
    }

    /// The calling thread.
    pub fn thread(&mut self) -> &mut Thread {
        self.threads.entry(self.call.thread).or_default()
    }

    /// Handles of every kind are different from one another, and none is used twice.
    pub fn new_handle(&mut self) -> u64 {
        self.last_handle += 16;
        self.last_handle
    }

    /// Writes a new handle through a pointer, and returns it.
    pub fn give_handle(&mut self, pointer: u64) -> Result<u64> {
        let handle = self.new_handle();
        self.give(pointer, handle).map(|()| handle)
    }

    /// Names a call, or a form of one, as not supported.
    pub fn unsupported(&self, what: &str) -> CudaError {
        self.shared.with_profiler(|profiler| profiler.unsupported_call(what));
        CudaError::NotSupported
    }

    pub fn say(&self, diagnostic: Diagnostic) {
        self.shared.with_profiler(|profiler| profiler.say(diagnostic));
    }

    /// Explains a mistake that a card would refuse too, as many programs never look at the error.
    pub fn refuse(&self, error: CudaError, why: impl std::fmt::Display) -> CudaError {
        self.say(Code::CudaCall.warning(why));
        error
    }

    /// Explains why code that a card could run cannot be simulated.
    pub fn cannot_run(&self, error: CudaError, problem: Diagnostic) -> CudaError {
        self.shared.cannot_run(problem);
        error
    }

    /// A path as the process would open it.
    pub fn path(&self, bytes: &[u8]) -> PathBuf {
        let path = PathBuf::from(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes));
        std::fs::read_link(format!("/proc/{}/cwd", self.id)).map_or(path.clone(), |folder| folder.join(path))
    }

    /// The executable or the library that holds an address.
    pub fn file_of(&self, address: u64) -> PathBuf {
        let maps = std::fs::read_to_string(format!("/proc/{}/maps", self.id)).unwrap_or_default();
        let holder = |line: &str| range_of(line)?.contains(&address).then_some(PathBuf::from(&line[line.find('/')?..]));
        let executable =
            || std::fs::read_link(format!("/proc/{}/exe", self.id)).unwrap_or_else(|_| "the program".into());
        maps.lines().find_map(holder).unwrap_or_else(executable)
    }

    /// The addresses that the process can read, in order, if Linux tells.
    pub fn readable_ranges(&self) -> Option<Vec<Range<u64>>> {
        let maps = std::fs::read_to_string(format!("/proc/{}/maps", self.id)).ok().filter(|maps| !maps.is_empty())?;
        let is_readable = |line: &&str| line.split(' ').nth(1).is_some_and(|access| access.starts_with('r'));
        Some(maps.lines().filter(is_readable).filter_map(range_of).collect())
    }
}

/// The addresses of a line of `/proc/PID/maps`.
fn range_of(line: &str) -> Option<Range<u64>> {
    let (start, end) = line.split(' ').next()?.split_once('-')?;
    Some(u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?)
}

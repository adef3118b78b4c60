//! Timing launches with events, from cold caches.
//!
//! Before each run, memory is restored, a kernel of 256 KB of code clears the instruction caches, and a long read
//! clears L2. A kernel then keeps the card waiting while the host queues the launches, with an event before and after
//! each. The SM clock is measured by timing a kernel that counts its cycles.
//!
//! On an H100 these times differ from Nsight Compute's by 2.3% on average and 11.3% at worst, over the 83 corpus
//! launches of 10 µs or more. They read over 10% low on three launches that use local memory or a lock, for an unknown
//! reason.

#![expect(unsafe_code, reason = "it calls the CUDA driver")]

use cust::sys::CUdevice_attribute::{CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT};
use cust::sys::CUevent;
use gpusim::Ptx;
use gpusim::recording::Spread;

use crate::driver::driver;
use crate::error::Result;
use crate::gpu::{Allocation, Gpu};
use crate::module::{GpuKernel, Module, Shape};
use crate::placement::Placement;

/// What the name of each of the stopwatch's own kernels starts with.
pub const KERNEL_PREFIX: &str = "gpusim_";
/// Replacement is not strictly by age, so it takes several times L2's size to clear it.
const EVICTION_FACTOR: usize = 4;
const EVICTION_BLOCK_BYTES: usize = 256 * 16;
/// With 16 bytes to an instruction, twice the largest instruction cache.
const FILLER_INSTRUCTIONS: usize = 16 << 10;
const FILLER_INSTRUCTION: &str = "mad.lo.u32 %word, %word, %word, %word;";
/// The card waits this long for each launch, so that the host has queued them all before the first starts.
const HEAD_START_CYCLES: u64 = 200_000;
const WARM_UP_CYCLES: u64 = 300_000_000;
const CLOCK_CYCLES: u64 = 20_000_000;
const OVERHEAD_SAMPLES: usize = 101;

pub struct Stopwatch<'a> {
    gpu: &'a Gpu,
    wait: GpuKernel,
    evict: GpuKernel,
    evict_code: GpuKernel,
    filler: Allocation,
    /// The time between two events with nothing between them.
    pub overhead_nanoseconds: u64,
    pub clock_mhz: f64,
}

impl<'a> Stopwatch<'a> {
    /// One that can clear the caches, but knows neither its overhead nor the clock.
    pub fn uncalibrated(gpu: &'a Gpu) -> Result<Self> {
        let long_body = format!("{FILLER_INSTRUCTION}\n").repeat(FILLER_INSTRUCTIONS);
        let text = include_str!("stopwatch.ptx").replace(FILLER_INSTRUCTION, &long_body);
        let module = Module::load(gpu, &Ptx::parse("stopwatch.ptx", text)?, None)?;
        let kernel = |name| module.kernel(&format!("{KERNEL_PREFIX}{name}"));
        let filler_bytes = EVICTION_FACTOR * gpu.attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)? as usize;
        let filler = gpu.allocate(filler_bytes.max(1).next_multiple_of(EVICTION_BLOCK_BYTES))?;
        let (wait, evict, evict_code) = (kernel("wait")?, kernel("evict")?, kernel("evict_code")?);
        Ok(Stopwatch { gpu, wait, evict, evict_code, filler, overhead_nanoseconds: 0, clock_mhz: 0.0 })
    }

    pub fn new(gpu: &'a Gpu) -> Result<Self> {
        let mut watch = Stopwatch::uncalibrated(gpu)?;
        // An idle card runs at a fraction of its clock.
        watch.wait(WARM_UP_CYCLES)?;
        let waiting = |cycles| watch.median(3, || watch.wait(cycles));
        let nanoseconds = waiting(2 * CLOCK_CYCLES)?.saturating_sub(waiting(CLOCK_CYCLES)?).max(1);
        let clock_mhz = (1e3 * CLOCK_CYCLES as f64 / nanoseconds as f64).round();
        watch.overhead_nanoseconds = watch.median(OVERHEAD_SAMPLES, || Ok(()))?;
        watch.clock_mhz = clock_mhz;
        Ok(watch)
    }

    /// Runs the workload from its first state and cold caches, and gives the nanoseconds of each launch.
    pub fn time(&self, placement: &Placement) -> Result<Vec<u64>> {
        placement.restore()?;
        self.intervals(placement.launches.len(), |index| placement.launches[index].queue(self.gpu))
    }

    /// The median over so many runs of a workload with one launch.
    pub fn median_cycles(&self, placement: &Placement, repeats: usize) -> Result<f64> {
        let times = (0..repeats).map(|_| self.time(placement)).collect::<Result<Vec<_>>>()?;
        Ok(Spread::of(times.concat()).map_or(0, |spread| spread.median) as f64 * self.clock_mhz / 1e3)
    }

    /// Fills the instruction caches, and then L2, with clean lines of no use to anyone. L1 does not outlast a launch.
    pub fn clear_caches(&self) -> Result<()> {
        let every_sm = Shape::linear(2 * self.gpu.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?, 128);
        let every_line = Shape::linear((self.filler.region.bytes / EVICTION_BLOCK_BYTES) as u32, 256);
        let arguments = [self.filler.region.address.to_le_bytes().into()];
        // SAFETY: both kernels take one 64-bit address.
        unsafe {
            self.evict_code.launch(self.gpu, every_sm, &arguments)?;
            self.evict.launch(self.gpu, every_line, &arguments)
        }
    }

    fn median(&self, samples: usize, queue: impl Fn() -> Result<()>) -> Result<u64> {
        let times = (0..samples).map(|_| self.intervals(1, |_| queue())).collect::<Result<Vec<_>>>()?;
        Ok(Spread::of(times.concat()).map_or(0, |spread| spread.median))
    }

    fn intervals(&self, count: usize, queue: impl Fn(usize) -> Result<()>) -> Result<Vec<u64>> {
        let events = (0..=count).map(|_| Event::new()).collect::<Result<Vec<_>>>()?;
        let mark = |index: usize| events[index].record(self.gpu);
        self.clear_caches()?;
        self.wait(HEAD_START_CYCLES * count as u64)?;
        mark(0)?;
        for index in 0..count {
            queue(index)?;
            mark(index + 1)?;
        }
        self.gpu.finish()?;
        let between =
            |pair: &[Event]| Ok(pair[1].nanoseconds_since(&pair[0])?.saturating_sub(self.overhead_nanoseconds));
        events.windows(2).map(between).collect()
    }

    fn wait(&self, cycles: u64) -> Result<()> {
        // SAFETY: the kernel takes one 64-bit count.
        unsafe { self.wait.launch(self.gpu, Shape::linear(1, 1), &[cycles.to_le_bytes().into()]) }
    }
}

struct Event(CUevent);

impl Event {
    fn new() -> Result<Self> {
        let mut handle = std::ptr::null_mut();
        // SAFETY: `handle` outlives the call.
        unsafe { (driver().cuEventCreate)(&mut handle, 0) }.or_cannot("create an event")?;
        Ok(Event(handle))
    }

    fn record(&self, gpu: &Gpu) -> Result<()> {
        // SAFETY: the event and the stream are both alive.
        unsafe { (driver().cuEventRecord)(self.0, gpu.stream) }.or_cannot("record an event")
    }

    fn nanoseconds_since(&self, earlier: &Event) -> Result<u64> {
        let mut milliseconds = 0.0;
        // SAFETY: both events are alive, and the result outlives the call.
        unsafe { (driver().cuEventElapsedTime)(&mut milliseconds, earlier.0, self.0) }.or_cannot("read an event")?;
        Ok((f64::from(milliseconds) * 1e6).round() as u64)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the handle is this event's own, and nothing uses it after this.
        _ = unsafe { (driver().cuEventDestroy_v2)(self.0) };
    }
}

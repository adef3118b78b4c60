//! Launching kernels.

use gpusim::diagnostic::Code;
use gpusim::program::Profiler;
use gpusim::{Error, FaultKind, LaunchShape, demangle};

use super::Work;
use crate::cuda::calls::{Dim3, Library};
use crate::cuda::error::CudaError::{self, CooperativeLaunchTooLarge, CudartUnloading, InvalidValue};
use crate::cuda::error::{Result, valid};
use crate::cuda::process::Process;

const ATTRIBUTE_BYTES: u64 = 72;
/// The most that kernels' output waits for the host to synchronise.
const PRINT_BUFFER_BYTES: usize = 1 << 23;

/// A launch as the program asked for it.
#[derive(Clone, Copy)]
pub struct LaunchRequest {
    function: u64,
    shape: LaunchShape,
    is_cooperative: bool,
    carveout_percent: Option<u32>,
}

/// A launch that has been checked, with its arguments as they were when it was submitted.
#[derive(Clone)]
pub struct KernelLaunch {
    pub function: u64,
    pub shape: LaunchShape,
    pub arguments: Vec<Vec<u8>>,
}

impl LaunchRequest {
    pub fn cooperative(self) -> Self {
        LaunchRequest { is_cooperative: true, ..self }
    }
}

impl Process {
    pub fn launch_request(
        &self,
        function: u64,
        Dim3(grid): Dim3,
        Dim3(block): Dim3,
        shared_bytes: u64,
    ) -> LaunchRequest {
        let shape = LaunchShape { dynamic_shared_bytes: shared_bytes, ..LaunchShape::new(grid, block) };
        LaunchRequest { function, shape, is_cooperative: false, carveout_percent: None }
    }

    /// The arguments are in a list of pointers, or else packed as `extra` says.
    pub fn launch(&mut self, request: LaunchRequest, parameters: u64, extra: u64, stream: u64) -> Result {
        let launch = self.prepare_launch(request, parameters, extra)?;
        self.submit(stream, Work::Launch(launch))
    }

    /// `cudaLaunchConfig_t` and `CUlaunchConfig` differ only in the width of the shared memory's size.
    pub fn launch_with_config(&mut self, config: u64, function: u64, parameters: u64, extra: u64) -> Result {
        let config = self.read_fields(config, 56)?;
        let shared_bytes =
            if self.call.library == Library::Driver { config.get::<u32>(24).into() } else { config.get(24) };
        let mut request = self.launch_request(function, config.dim3(0), config.dim3(12), shared_bytes);
        let (stream, count, mut events) = (config.get(32), u64::from(config.get::<u32>(48)), Vec::new());
        let attributes = self.read_fields(config.get(40), count * ATTRIBUTE_BYTES)?;
        for start in (0..attributes.0.len()).step_by(ATTRIBUTE_BYTES as usize) {
            let value = start + 8;
            match attributes.get::<u32>(start) {
                2 => request.is_cooperative = attributes.get::<u32>(value) != 0,
                4 if attributes.dim3(value).0.iter().any(|&size| size > 1) => {
                    self.shared.with_profiler(Profiler::refused_launch);
                    return Err(self.unsupported("a launch in clusters"));
                }
                7 | 12 => events.push(attributes.get(value)),
                14 => request.carveout_percent = Some(attributes.get(value)),
                // The others are hints, or allow an overlap that does not happen here.
                0..=16 => {}
                _ => return Err(InvalidValue),
            }
        }
        self.launch(request, parameters, extra, stream)?;
        events.into_iter().try_for_each(|event| self.record_event(event, stream, 0))
    }

    pub(super) fn prepare_launch(
        &mut self,
        request: LaunchRequest,
        parameters: u64,
        extra: u64,
    ) -> Result<KernelLaunch> {
        let LaunchRequest { function, shape, is_cooperative, carveout_percent } = request;
        self.function(function).map_err(|_| CudaError::InvalidResourceHandle)?;
        let kernel = self.kernel(function)?;
        let refusal = |process: &Self, error, why: &str| {
            process.shared.with_profiler(Profiler::refused_launch);
            process.refuse(error, format!("a launch of {} is refused: {why}", demangle(kernel.signature().name())))
        };
        let (asked, allowed) = (shape.dynamic_shared_bytes, self.max_dynamic_shared_bytes(function)?);
        if asked > allowed {
            let why = format!(
                "it asks for {asked} bytes of dynamic shared memory, but may have {allowed}; \
                 cudaFuncAttributeMaxDynamicSharedMemorySize can raise that as far as the chip allows"
            );
            return Err(refusal(self, InvalidValue, &why));
        }
        let shape = LaunchShape { carveout_bytes: self.carveout_bytes(function, carveout_percent)?, ..shape };
        let tuned = self.shared.with_profiler(|profiler| profiler.shape_for(&kernel, shape)).ok_or(CudartUnloading)?;
        let occupancy = self.card.device.check_launch(&kernel, &tuned).map_err(|error| {
            let is_12 = self.call.library == Library::Runtime(12);
            let code = if error.code() == Code::LaunchShape && !is_12 { InvalidValue } else { (&error).into() };
            refusal(self, code, &error.diagnostic().message)
        })?;
        let (blocks, slots) = (shape.blocks(), occupancy.blocks_per_sm * self.chip.sms);
        if is_cooperative && blocks > slots.into() {
            return Err(refusal(
                self,
                CooperativeLaunchTooLarge,
                &format!("it has {blocks} blocks, but the chip holds {slots} at once"),
            ));
        }
        let ranges = kernel.signature().parameter_ranges();
        let arguments = if extra == 0 {
            let pointers = self.read_array(parameters, ranges.len() as u64)?;
            self.channel
                .gather(&Vec::from_iter(pointers.into_iter().zip(ranges.iter().map(|range| range.len() as u64))))?
        } else {
            valid(parameters == 0)?;
            let packed = self.packed_arguments(extra)?;
            ranges
                .into_iter()
                .map(|range| packed.get(range).map(Vec::from).ok_or(InvalidValue))
                .collect::<Result<_>>()?
        };
        Ok(KernelLaunch { function, shape, arguments })
    }

    /// `extra` is a list of keys and values: 1 for the buffer, 2 for a pointer to its size, and 0 to end.
    fn packed_arguments(&mut self, mut extra: u64) -> Result<Vec<u8>> {
        let (mut buffer, mut bytes) = (0, 0);
        loop {
            match self.read_fields(extra, 8)?.get::<u64>(0) {
                0 => return self.channel.read(buffer, bytes),
                1 => buffer = self.read_fields(extra + 8, 8)?.get(0),
                2 => bytes = self.read_fields(extra + 8, 8).and_then(|size| self.read_fields(size.get(0), 8))?.get(0),
                _ => return Err(InvalidValue),
            }
            extra += 16;
        }
    }

    /// Returns its time, unless it faulted.
    pub(super) fn perform_launch(&mut self, launch: &KernelLaunch, stream: u64) -> Result<Option<f64>> {
        let (kernel, device) = (self.kernel(launch.function)?, &mut self.card.device);
        let outcome = self.shared.with_profiler(|profiler| {
            let run = || profiler.launch(device, &kernel, launch.shape, &launch.arguments, stream);
            self.presence.launch(&self.shared.progress, run)
        });
        // The program may be about to print.
        crate::progress::without_bar(|| ());
        let (microseconds, printed) = match outcome.flatten().ok_or(CudartUnloading)? {
            Ok(launched) => (Some(launched.microseconds), launched.printed),
            Err(error) => {
                self.card.fault = Some(CudaError::from(&error));
                match error {
                    Error::Fault(fault) if fault.fault.kind != FaultKind::Unsupported => {
                        self.note_on_fault(&fault.fault.kind).into_iter().for_each(|note| self.say(note));
                        (None, fault.printed)
                    }
                    Error::Cancelled => return Err(CudartUnloading),
                    _ => {
                        self.shared.mark_could_not_run();
                        (None, String::new())
                    }
                }
            }
        };
        self.card.streams.printed += &printed;
        if self.card.streams.printed.len() > PRINT_BUFFER_BYTES {
            self.hand_over_output()?;
        }
        Ok(microseconds)
    }
}

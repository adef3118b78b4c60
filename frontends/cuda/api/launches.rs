//! Launching kernels.

use gpusim::diagnostic::Code;
use gpusim::program::Profiler;
use gpusim::workload::Dimensions;
use gpusim::{Error, FaultKind, LaunchShape, demangle};

use super::Work;
use super::clusters::{BadCluster, if_set};
use crate::cuda::calls::{Dim3, Library};
use crate::cuda::error::CudaError::{
    self, CooperativeLaunchTooLarge, CudartUnloading, InvalidClusterSize, InvalidValue,
};
use crate::cuda::error::{Result, valid};
use crate::cuda::process::Process;

const ATTRIBUTE_BYTES: u64 = 72;
/// By the numbers of `CUlaunchAttributeID`.
const COOPERATIVE: u32 = 2;
const CLUSTER_DIMENSION: u32 = 4;
const CARVEOUT: u32 = 14;
/// The most that kernels' output waits for the host to synchronise.
const PRINT_BUFFER_BYTES: usize = 1 << 23;

/// A launch as the program asked for it.
#[derive(Clone, Copy)]
pub struct LaunchRequest {
    pub(super) function: u64,
    pub(super) shape: LaunchShape,
    pub(super) is_cooperative: bool,
    pub(super) carveout_percent: Option<u32>,
}

/// What a `CUlaunchConfig` says.
pub(super) struct LaunchConfig {
    pub request: LaunchRequest,
    stream: u64,
    /// To record once the launch has run.
    events: Vec<u64>,
}

/// A launch that has been checked, with its arguments as they were when it was submitted.
#[derive(Clone)]
pub struct KernelLaunch {
    pub request: LaunchRequest,
    pub shape: LaunchShape,
    pub needs_clusters: bool,
    pub arguments: Vec<Vec<u8>>,
}

impl LaunchRequest {
    pub fn cooperative(self) -> Self {
        LaunchRequest { is_cooperative: true, ..self }
    }

    /// The same launch, with another's attributes.
    pub(super) fn with_attributes_of(self, other: LaunchRequest) -> Self {
        LaunchRequest {
            function: self.function,
            shape: LaunchShape { cluster: other.shape.cluster, ..self.shape },
            ..other
        }
    }

    /// `value` is the start of a `CUlaunchAttributeValue`.
    pub(super) fn set_attribute(&mut self, attribute: u32, value: [u32; 3]) -> Result {
        match attribute {
            COOPERATIVE => self.is_cooperative = value[0] != 0,
            CLUSTER_DIMENSION => self.shape.cluster = if_set(value),
            CARVEOUT => self.carveout_percent = Some(value[0]),
            // The others are hints, or allow an overlap that does not happen here.
            0..=16 => {}
            _ => return Err(InvalidValue),
        }
        Ok(())
    }

    /// `None` for a hint, which is not kept.
    pub(super) fn attribute(&self, attribute: u32) -> Option<[u32; 3]> {
        match attribute {
            COOPERATIVE => Some([self.is_cooperative.into(), 0, 0]),
            CLUSTER_DIMENSION => Some(self.shape.cluster.unwrap_or_default()),
            _ => None,
        }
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
        let launch = self.prepare_launch(request, [parameters, extra], false)?;
        self.submit(stream, Work::Launch(launch))
    }

    pub fn launch_with_config(&mut self, config: u64, function: u64, parameters: u64, extra: u64) -> Result {
        let LaunchConfig { request, stream, events } = self.read_launch_config(config, function)?;
        self.launch(request, parameters, extra, stream)?;
        events.into_iter().try_for_each(|event| self.record_event(event, stream, 0))
    }

    /// `cudaLaunchConfig_t` and `CUlaunchConfig` differ only in the width of the shared memory's size.
    pub(super) fn read_launch_config(&mut self, config: u64, function: u64) -> Result<LaunchConfig> {
        let config = self.read_fields(config, 56)?;
        let shared_bytes =
            if self.call.library == Library::Driver { config.get::<u32>(24).into() } else { config.get(24) };
        let mut request = self.launch_request(function, config.dim3(0), config.dim3(12), shared_bytes);
        let (stream, count, mut events) = (config.get(32), u64::from(config.get::<u32>(48)), Vec::new());
        let attributes = self.read_fields(config.get(40), count * ATTRIBUTE_BYTES)?;
        for start in (0..attributes.0.len()).step_by(ATTRIBUTE_BYTES as usize) {
            match attributes.get::<u32>(start) {
                7 | 12 => events.push(attributes.get(start + 8)),
                other => request.set_attribute(other, attributes.array(start + 8))?,
            }
        }
        Ok(LaunchConfig { request, stream, events })
    }

    /// The shape with which the launch will run, unless the driver would refuse it. That of a graph's node may
    /// still lack the clusters that its kernel needs.
    pub(super) fn settle(&mut self, request: LaunchRequest, is_node: bool) -> Result<LaunchShape> {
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
        let (mut shape, rules) = (self.in_blocks(function, shape)?, self.cluster_rules(function)?);
        shape.carveout_bytes = self.carveout_bytes(function, carveout_percent)?;
        let mut tuned = self.tuned(function, shape)?;
        (shape.cluster, tuned.cluster) = match rules.cluster_of(&shape) {
            Ok(cluster) => (cluster, cluster),
            Err(BadCluster::Missing) if is_node => (None, Some([1; 3])),
            Err(why) => return Err(refusal(self, InvalidClusterSize, &why.to_string())),
        };
        let cluster_blocks = shape.cluster.map_or(1, |cluster| Dimensions(cluster).count());
        let occupancy = self.card.device.check_launch(&kernel, &tuned).map_err(|error| {
            let code = match error.code() {
                Code::LaunchShape if cluster_blocks > rules.most_blocks.into() => InvalidClusterSize,
                Code::LaunchShape if self.call.library != Library::Runtime(12) => InvalidValue,
                _ => (&error).into(),
            };
            refusal(self, code, &error.diagnostic().message)
        })?;
        if is_cooperative {
            let in_clusters = self.card.device.resident_clusters(&kernel, &tuned);
            let slots = in_clusters.map_or(occupancy.blocks_per_sm * self.chip.sms, |all| all * cluster_blocks as u32);
            if shape.blocks() > slots.into() {
                let why = format!("it has {} blocks, but the chip holds {slots} at once", shape.blocks());
                return Err(refusal(self, CooperativeLaunchTooLarge, &why));
            }
        }
        Ok(shape)
    }

    pub(super) fn prepare_launch(
        &mut self,
        request: LaunchRequest,
        [parameters, extra]: [u64; 2],
        is_node: bool,
    ) -> Result<KernelLaunch> {
        let (shape, kernel) = (self.settle(request, is_node)?, self.kernel(request.function)?);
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
        let needs_clusters = self.card.device.attributes(&kernel).needs_clusters;
        Ok(KernelLaunch { request, shape, needs_clusters, arguments })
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
        let (kernel, device) = (self.kernel(launch.request.function)?, &mut self.card.device);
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

//! CUDA's error codes. The build also makes the stand-in libraries' names and descriptions from this list.

use gpusim::FaultKind;
use gpusim::diagnostic::Code;

pub type Result<T = ()> = std::result::Result<T, CudaError>;

macro_rules! errors {
    ($($code:literal $name:ident $text:literal $($driver_name:ident $($driver_text:literal)?)?;)*) => {
        /// By the runtime's numbers, which the driver shares where it has the error.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(dead_code, reason = "programs may ask for the name of an error that no call here returns")]
        pub enum CudaError {
            $($name = $code,)*
        }
    };
}

errors! {
    0 Success "no error" SUCCESS;
    1 InvalidValue "invalid argument" INVALID_VALUE;
    2 MemoryAllocation "out of memory" OUT_OF_MEMORY;
    3 InitializationError "initialization error" NOT_INITIALIZED;
    4 CudartUnloading "driver shutting down" DEINITIALIZED;
    9 InvalidConfiguration "invalid configuration argument";
    12 InvalidPitchValue "invalid pitch argument";
    13 InvalidSymbol "invalid device symbol";
    17 InvalidDevicePointer "invalid device pointer";
    20 InvalidChannelDescriptor "invalid channel descriptor";
    21 InvalidMemcpyDirection "invalid copy direction for memcpy";
    26 InvalidFilterSetting "linear filtering not supported for non-float type";
    27 InvalidNormSetting "read as normalized float not supported for data type";
    35 InsufficientDriver "CUDA driver version is insufficient for CUDA runtime version";
    98 InvalidDeviceFunction "invalid device function";
    100 NoDevice "no CUDA-capable device is detected" NO_DEVICE;
    101 InvalidDevice "invalid device ordinal" INVALID_DEVICE;
    200 InvalidKernelImage "device kernel image is invalid" INVALID_IMAGE;
    201 DeviceUninitialized "invalid device context" INVALID_CONTEXT;
    209 NoKernelImageForDevice "no kernel image is available for execution on the device" NO_BINARY_FOR_GPU;
    215 UnsupportedLimit "limit is not supported on this architecture" UNSUPPORTED_LIMIT;
    217 PeerAccessUnsupported "peer access is not supported between these two devices" PEER_ACCESS_UNSUPPORTED;
    218 InvalidPtx "a PTX JIT compilation failed" INVALID_PTX;
    301 FileNotFound "file not found" FILE_NOT_FOUND;
    400 InvalidResourceHandle "invalid resource handle" INVALID_HANDLE;
    401 IllegalState "the operation cannot be performed in the present state" ILLEGAL_STATE;
    500 SymbolNotFound "named symbol not found" NOT_FOUND;
    600 NotReady "device not ready" NOT_READY;
    700 IllegalAddress "an illegal memory access was encountered" ILLEGAL_ADDRESS;
    701 LaunchOutOfResources "too many resources requested for launch" LAUNCH_OUT_OF_RESOURCES;
    702 LaunchTimeout "the launch timed out and was terminated" LAUNCH_TIMEOUT;
    704 PeerAccessAlreadyEnabled "peer access is already enabled" PEER_ACCESS_ALREADY_ENABLED;
    705 PeerAccessNotEnabled "peer access has not been enabled" PEER_ACCESS_NOT_ENABLED;
    709 ContextIsDestroyed "context is destroyed" CONTEXT_IS_DESTROYED;
    710 Assert "device-side assert triggered" ASSERT;
    712 HostMemoryAlreadyRegistered "part or all of the requested memory range is already mapped" HOST_MEMORY_ALREADY_REGISTERED;
    713 HostMemoryNotRegistered "pointer does not correspond to a registered memory region" HOST_MEMORY_NOT_REGISTERED;
    714 HardwareStackError "hardware stack error" HARDWARE_STACK_ERROR;
    715 IllegalInstruction "an illegal instruction was encountered" ILLEGAL_INSTRUCTION;
    716 MisalignedAddress "misaligned address" MISALIGNED_ADDRESS;
    717 InvalidAddressSpace "operation not supported on global/shared address space" INVALID_ADDRESS_SPACE;
    718 InvalidPc "invalid program counter" INVALID_PC;
    719 LaunchFailure "unspecified launch failure" LAUNCH_FAILED;
    720 CooperativeLaunchTooLarge "too many blocks in cooperative launch" COOPERATIVE_LAUNCH_TOO_LARGE;
    800 NotPermitted "operation not permitted" NOT_PERMITTED;
    801 NotSupported "operation not supported" NOT_SUPPORTED;
    900 StreamCaptureUnsupported "operation not permitted when stream is capturing" STREAM_CAPTURE_UNSUPPORTED;
    901 StreamCaptureInvalidated "operation failed due to a previous error during capture" STREAM_CAPTURE_INVALIDATED;
    902 StreamCaptureMerge "operation would result in a merge of separate capture sequences" STREAM_CAPTURE_MERGE;
    903 StreamCaptureUnmatched "capture was not ended in the same stream as it began" STREAM_CAPTURE_UNMATCHED;
    904 StreamCaptureUnjoined "capturing stream has unjoined work" STREAM_CAPTURE_UNJOINED;
    905 StreamCaptureIsolation "dependency created on uncaptured work in another stream" STREAM_CAPTURE_ISOLATION;
    906 StreamCaptureImplicit "operation would make the legacy stream depend on a capturing blocking stream" STREAM_CAPTURE_IMPLICIT;
    907 CapturedEvent "operation not permitted on an event last recorded in a capturing stream" CAPTURED_EVENT;
    908 StreamCaptureWrongThread "attempt to terminate a thread-local capture sequence from another thread" STREAM_CAPTURE_WRONG_THREAD;
    910 GraphExecUpdateFailure "the graph update was not performed because it included changes which violated constraints specific to instantiated graph update" GRAPH_EXEC_UPDATE_FAILURE;
    912 InvalidClusterSize "a kernel launch error has occurred due to cluster misconfiguration" INVALID_CLUSTER_SIZE;
    999 Unknown "unknown error" UNKNOWN;
}

impl CudaError {
    /// The driver's error for the same mistake.
    pub fn for_driver(self) -> Self {
        use CudaError::*;
        match self {
            InvalidSymbol => SymbolNotFound,
            InvalidDeviceFunction => InvalidResourceHandle,
            _ if (InvalidConfiguration as u32..InsufficientDriver as u32).contains(&(self as u32)) => InvalidValue,
            _ => self,
        }
    }
}

impl From<gpusim::Error> for CudaError {
    fn from(error: gpusim::Error) -> Self {
        CudaError::from(&error)
    }
}

impl From<&gpusim::Error> for CudaError {
    fn from(error: &gpusim::Error) -> Self {
        use CudaError::*;
        if let gpusim::Error::Fault(fault) = error {
            return match fault.fault.kind {
                FaultKind::OutOfBounds { .. } | FaultKind::StackOverflow => IllegalAddress,
                FaultKind::Misaligned => MisalignedAddress,
                FaultKind::WrongSpace => InvalidAddressSpace,
                FaultKind::BadOperand => InvalidPc,
                FaultKind::BadTensorMap => IllegalInstruction,
                FaultKind::Assertion => Assert,
                FaultKind::Unsupported => NotSupported,
                FaultKind::Deadlock | FaultKind::NoProgress | FaultKind::InstructionLimit => LaunchTimeout,
                _ => LaunchFailure,
            };
        }
        match error.code() {
            Code::DeviceMemoryFull | Code::HostMemoryFull => MemoryAllocation,
            Code::InvalidAddress | Code::Texture | Code::InvalidValue | Code::Arguments | Code::ConflictingSettings => {
                InvalidValue
            }
            Code::InvalidPtx | Code::Link => InvalidPtx,
            Code::NoSuchKernel | Code::AmbiguousKernel => SymbolNotFound,
            Code::LaunchShape => InvalidConfiguration,
            Code::LaunchResources => LaunchOutOfResources,
            Code::Cancelled => CudartUnloading,
            _ => NotSupported,
        }
    }
}

/// Fails with the error unless the condition holds.
pub fn require(holds: bool, error: CudaError) -> Result {
    if holds { Ok(()) } else { Err(error) }
}

/// The same with the commonest error.
pub fn valid(holds: bool) -> Result {
    require(holds, CudaError::InvalidValue)
}

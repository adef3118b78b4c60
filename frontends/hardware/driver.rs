//! The CUDA driver's functions, with cust's types.
//!
//! They are looked up when first needed, so the program starts on a machine with no driver. They return integers,
//! since a newer driver has codes that cust's enum lacks, and an enum that holds one is undefined behaviour.

#![expect(unsafe_code, reason = "it calls the CUDA driver")]

use std::ffi::{CStr, c_char, c_int, c_uchar, c_uint, c_ulonglong, c_void};
use std::fmt;
use std::sync::OnceLock;

use cust::sys::{self, *};
use libloading::Library;

const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

static DRIVER: OnceLock<Driver> = OnceLock::new();

/// A `CUresult`, with any value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
#[must_use]
pub struct Code(pub c_uint);

macro_rules! functions {
    ($($name:ident($($parameter:ty),*);)*) => {
        #[expect(non_snake_case, reason = "these are the driver's names")]
        pub struct Driver {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> Code,)*
            cuGetErrorName: unsafe extern "C" fn(Code, *mut *const c_char) -> Code,
            library: Library,
        }

        // The compiler holds each list of parameters to cust's binding. Nothing is linked for this.
        $(const _: unsafe extern "C" fn($($parameter),*) -> CUresult = sys::$name;)*

        impl Driver {
            fn open() -> Result<Self, libloading::Error> {
                // SAFETY: the driver's library may be loaded at any time, its functions have these types, and it
                // stays loaded for as long as the pointers to them are kept.
                unsafe {
                    let library = Library::new(LIBRARY)?;
                    Ok(Driver {
                        $($name: *library.get(stringify!($name).as_bytes())?,)*
                        cuGetErrorName: *library.get(b"cuGetErrorName")?,
                        library,
                    })
                }
            }
        }
    };
}

functions! {
    cuInit(c_uint);
    cuDriverGetVersion(*mut c_int);
    cuDeviceGet(*mut CUdevice, c_int);
    cuDeviceGetName(*mut c_char, c_int, CUdevice);
    cuDeviceGetAttribute(*mut c_int, CUdevice_attribute, CUdevice);
    cuDeviceTotalMem_v2(*mut usize, CUdevice);
    cuDevicePrimaryCtxRetain(*mut CUcontext, CUdevice);
    cuDevicePrimaryCtxRelease_v2(CUdevice);
    cuCtxSetCurrent(CUcontext);
    cuCtxGetLimit(*mut usize, CUlimit);
    cuCtxSetLimit(CUlimit, usize);

    cuStreamCreate(*mut CUstream, c_uint);
    cuStreamSynchronize(CUstream);
    cuStreamDestroy_v2(CUstream);
    cuEventCreate(*mut CUevent, c_uint);
    cuEventRecord(CUevent, CUstream);
    cuEventElapsedTime(*mut f32, CUevent, CUevent);
    cuEventDestroy_v2(CUevent);

    cuMemAlloc_v2(*mut CUdeviceptr, usize);
    cuMemFree_v2(CUdeviceptr);
    cuMemGetAllocationGranularity(*mut usize, *const CUmemAllocationProp, CUmemAllocationGranularity_flags);
    cuMemAddressReserve(*mut CUdeviceptr, usize, usize, CUdeviceptr, c_ulonglong);
    cuMemAddressFree(CUdeviceptr, usize);
    cuMemCreate(*mut CUmemGenericAllocationHandle, usize, *const CUmemAllocationProp, c_ulonglong);
    cuMemRelease(CUmemGenericAllocationHandle);
    cuMemMap(CUdeviceptr, usize, usize, CUmemGenericAllocationHandle, c_ulonglong);
    cuMemUnmap(CUdeviceptr, usize);
    cuMemSetAccess(CUdeviceptr, usize, *const CUmemAccessDesc, usize);
    cuMemsetD8_v2(CUdeviceptr, c_uchar, usize);
    cuMemcpyHtoD_v2(CUdeviceptr, *const c_void, usize);
    cuMemcpyDtoH_v2(*mut c_void, CUdeviceptr, usize);
    cuMemcpyDtoD_v2(CUdeviceptr, CUdeviceptr, usize);
    cuTexObjectCreate(
        *mut CUtexObject, *const CUDA_RESOURCE_DESC, *const CUDA_TEXTURE_DESC, *const CUDA_RESOURCE_VIEW_DESC
    );
    cuTexObjectDestroy(CUtexObject);

    cuModuleLoadDataEx(*mut CUmodule, *const c_void, c_uint, *mut CUjit_option, *mut *mut c_void);
    cuModuleGetGlobal_v2(*mut CUdeviceptr, *mut usize, CUmodule, *const c_char);
    cuModuleGetFunction(*mut CUfunction, CUmodule, *const c_char);
    cuModuleUnload(CUmodule);
    cuFuncGetAttribute(*mut c_int, CUfunction_attribute, CUfunction);
    cuFuncSetAttribute(CUfunction, CUfunction_attribute, c_int);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(*mut c_int, CUfunction, c_int, usize);
    cuLaunchKernel(
        CUfunction, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, CUstream, *mut *mut c_void, *mut *mut c_void
    );
    cuLaunchCooperativeKernel(
        CUfunction, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, CUstream, *mut *mut c_void
    );
}

impl Driver {
    /// A function that older drivers lack.
    ///
    /// # Safety
    /// `F` is its type.
    pub unsafe fn later_function<F: Copy>(&self, name: &str) -> Option<F> {
        // SAFETY: the caller vouches for the type, and the library is never unloaded.
        unsafe { self.library.get(name.as_bytes()) }.ok().map(|function| *function)
    }
}

pub fn load() -> Result<&'static Driver, libloading::Error> {
    Driver::open().map(|driver| DRIVER.get_or_init(|| driver))
}

/// For whoever has a [`Gpu`](crate::gpu::Gpu), or anything that came from one.
pub fn driver() -> &'static Driver {
    DRIVER.get().expect("opening the card loads the driver")
}

impl Code {
    pub const SUCCESS: Code = Code(0);
    pub const STUB_LIBRARY: Code = Code(34);
    pub const NO_DEVICE: Code = Code(100);
    pub const NOT_FOUND: Code = Code(500);

    /// Whether a kernel did something wrong: an illegal address (700), a time-out (702), an assertion (710), a bad stack,
    /// instruction, alignment, space or PC (714 to 718), any other exception (719), or leaked tensor memory (721).
    pub fn is_fault(self) -> bool {
        matches!(self.0, 700 | 702 | 710 | 714..=719 | 721)
    }

    /// As the driver knows it.
    fn name(self) -> Option<&'static CStr> {
        let mut name = std::ptr::null();
        // SAFETY: the call takes any code, and gives null or a string that lasts as long as the library.
        unsafe {
            let is_known = (DRIVER.get()?.cuGetErrorName)(self, &mut name) == Code::SUCCESS && !name.is_null();
            is_known.then(|| CStr::from_ptr(name))
        }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => write!(f, "{}, code {}", name.to_string_lossy(), self.0),
            None => write!(f, "code {}", self.0),
        }
    }
}

//! The card, its attributes and its memory.

#![expect(unsafe_code, reason = "it calls the CUDA driver")]

use std::ffi::CStr;
use std::ptr;

use cust::sys::{CUdevice, CUdevice_attribute, CUdevice_attribute::*, CUlimit, CUstream};
use gpusim::recording::Card;

use crate::driver::{self, Code, driver};
use crate::error::{Error, Result};

pub struct Gpu {
    /// Every launch goes here. It waits for copies, and they wait for it.
    pub stream: CUstream,
    pub device: CUdevice,
}

/// A range of device memory that something else owns.
#[derive(Clone, Copy)]
pub struct Region {
    pub address: u64,
    pub bytes: usize,
}

pub struct Allocation {
    pub region: Region,
}

impl Gpu {
    pub fn open() -> Result<Self> {
        let no_driver = |cause: String| {
            Error::Refused(format!(
                "there is no working NVIDIA driver ({cause}); measuring needs a card, while `gpusim` simulates one"
            ))
        };
        let driver = driver::load().map_err(|error| no_driver(error.to_string()))?;
        // SAFETY: the call takes no pointer, and may be made at any time.
        match unsafe { (driver.cuInit)(0) } {
            Code::SUCCESS => {}
            Code::NO_DEVICE => return Err(Error::Refused("the NVIDIA driver finds no card".into())),
            Code::STUB_LIBRARY => return Err(no_driver("the library that was found is the toolkit's stub".into())),
            code => return Err(no_driver(code.to_string())),
        }
        let (mut device, mut context, mut stream) = (0, ptr::null_mut(), ptr::null_mut());
        // SAFETY: each result outlives its call, and is used only once that has succeeded.
        unsafe {
            (driver.cuDeviceGet)(&mut device, 0).or_cannot("find a card")?;
            (driver.cuDevicePrimaryCtxRetain)(&mut context, device).or_cannot("use the card")?;
            (driver.cuCtxSetCurrent)(context).or_cannot("use the card")?;
            (driver.cuStreamCreate)(&mut stream, 0).or_cannot("create a stream")?;
        }
        Ok(Gpu { stream, device })
    }

    pub fn attribute(&self, attribute: CUdevice_attribute) -> Result<u32> {
        let mut value = 0;
        // SAFETY: `value` outlives the call.
        unsafe { (driver().cuDeviceGetAttribute)(&mut value, attribute, self.device) }
            .or_cannot(format_args!("read {attribute:?}"))?;
        Ok(value as u32)
    }

    pub fn memory_bytes(&self) -> Result<usize> {
        let mut bytes = 0;
        // SAFETY: `bytes` outlives the call.
        unsafe { (driver().cuDeviceTotalMem_v2)(&mut bytes, self.device) }
            .or_cannot("read the size of the card's memory")?;
        Ok(bytes)
    }

    pub fn describe(&self, sm_clock_mhz: f64) -> Result<Card> {
        let (mut version, mut name) = (0, [0u8; 256]);
        // SAFETY: both results outlive their calls, and the name has the room that the call is told of.
        unsafe {
            (driver().cuDriverGetVersion)(&mut version).or_cannot("read the driver's version")?;
            (driver().cuDeviceGetName)(name.as_mut_ptr().cast(), name.len() as i32, self.device)
                .or_cannot("read the card's name")?;
        }
        Ok(Card {
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into(),
            compute_capability: 10 * self.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
                + self.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            sms: self.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            driver: format!("{}.{}", version / 1000, version % 1000 / 10),
            sm_clock_mhz,
            memory_clock_mhz: f64::from(self.attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)?) / 1e3,
        })
    }

    /// Zeroed. An empty allocation has an address too, as in the simulator.
    pub fn allocate(&self, bytes: usize) -> Result<Allocation> {
        let mut address = 0;
        // SAFETY: `address` outlives the call.
        unsafe { (driver().cuMemAlloc_v2)(&mut address, bytes.max(1)) }
            .or_cannot(format_args!("allocate {bytes} bytes"))?;
        let allocation = Allocation { region: Region { address, bytes } };
        // SAFETY: no host memory is involved, and the driver checks the range.
        unsafe { (driver().cuMemsetD8_v2)(address, 0, bytes.max(1)) }.or_cannot("clear an allocation")?;
        Ok(allocation)
    }

    /// Sets a limit, unless it has that value. The heap's cannot change once a kernel has used it.
    pub fn set_limit(&self, limit: CUlimit, bytes: u64) -> Result<()> {
        let mut present = 0;
        // SAFETY: `present` outlives the first call, and the second takes no pointer.
        unsafe {
            (driver().cuCtxGetLimit)(&mut present, limit).or_cannot(format_args!("read {limit:?}"))?;
            if present as u64 == bytes {
                return Ok(());
            }
            (driver().cuCtxSetLimit)(limit, bytes as usize).or_cannot(format_args!("set {limit:?} to {bytes} bytes"))
        }
    }

    pub fn finish(&self) -> Result<()> {
        // SAFETY: the stream is this card's own.
        unsafe { (driver().cuStreamSynchronize)(self.stream) }.or_cannot("finish the launch")
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // SAFETY: the stream and the hold on the context are this card's own, and nothing uses them after this.
        unsafe {
            _ = (driver().cuStreamDestroy_v2)(self.stream);
            _ = (driver().cuDevicePrimaryCtxRelease_v2)(self.device);
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: the address is this allocation's own, and the driver checks any later use of it.
        _ = unsafe { (driver().cuMemFree_v2)(self.region.address) };
    }
}

impl Region {
    /// Copies to its start.
    pub fn write(self, bytes: &[u8]) -> Result<()> {
        // SAFETY: the host's bytes are valid for their length, and the driver checks the device's range.
        unsafe { (driver().cuMemcpyHtoD_v2)(self.address, bytes.as_ptr().cast(), bytes.len()) }
            .or_cannot("copy to the card")
    }

    pub fn read(self) -> Result<Vec<u8>> {
        let mut bytes = vec![0u8; self.bytes];
        // SAFETY: as for `write`; the copy is complete when the call returns.
        unsafe { (driver().cuMemcpyDtoH_v2)(bytes.as_mut_ptr().cast(), self.address, bytes.len()) }
            .or_cannot("copy from the card")?;
        Ok(bytes)
    }

    pub fn copy_from(self, source: Region) -> Result<()> {
        // SAFETY: no host memory is involved, and the driver checks both ranges.
        unsafe { (driver().cuMemcpyDtoD_v2)(self.address, source.address, source.bytes) }
            .or_cannot("copy within the card")
    }
}

//! Launches in clusters, which cust's bindings and drivers before CUDA 11.8 lack.

#![expect(unsafe_code, reason = "it calls the CUDA driver")]

use std::ffi::{c_int, c_uint, c_void};
use std::ptr;

use cust::sys::{CUfunction, CUstream};
use gpusim::workload::Dimensions;

use crate::driver::{Code, driver};
use crate::error::{Error, Result};
use crate::module::Shape;

const COOPERATIVE: c_uint = 2;
const CLUSTER_DIMENSION: c_uint = 4;
const NON_PORTABLE_CLUSTER_SIZE_ALLOWED: c_uint = 14;
const PORTABLE_BLOCKS: u64 = 8;

/// A `CUlaunchAttribute`.
#[repr(C, align(8))]
struct Attribute {
    id: c_uint,
    padding: c_uint,
    value: [c_uint; 16],
}

/// A `CUlaunchConfig`.
#[repr(C)]
struct LaunchConfig {
    grid: [c_uint; 3],
    block: [c_uint; 3],
    shared_bytes: c_uint,
    stream: CUstream,
    attributes: *const Attribute,
    count: c_uint,
}

type SetAttribute = unsafe extern "C" fn(CUfunction, c_uint, c_int) -> Code;
type Launch = unsafe extern "C" fn(*const LaunchConfig, CUfunction, *mut *mut c_void, *mut *mut c_void) -> Code;
type CountClusters = unsafe extern "C" fn(*mut c_int, CUfunction, *const LaunchConfig) -> Code;

/// One launch of a kernel in clusters.
pub struct ClusterLaunch {
    kernel: CUfunction,
    shape: Shape,
    attributes: [Attribute; 2],
}

impl Attribute {
    fn new(id: c_uint, words: &[c_uint]) -> Self {
        Attribute { id, padding: 0, value: std::array::from_fn(|index| words.get(index).copied().unwrap_or(0)) }
    }
}

impl ClusterLaunch {
    /// Opts the kernel in to the size, if that is needed.
    ///
    /// # Safety
    /// The kernel's module stays loaded for as long as the result is used.
    pub unsafe fn new(kernel: CUfunction, shape: Shape, cluster: [u32; 3]) -> Result<Self> {
        if Dimensions(cluster).count() > PORTABLE_BLOCKS {
            // SAFETY: that is the function's type, the caller vouches for the kernel, and the call takes no pointer.
            unsafe { function::<SetAttribute>("cuFuncSetAttribute")?(kernel, NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1) }
                .or_cannot(format_args!("allow clusters of over {PORTABLE_BLOCKS} blocks"))?;
        }
        let attributes =
            [Attribute::new(CLUSTER_DIMENSION, &cluster), Attribute::new(COOPERATIVE, &[shape.is_cooperative.into()])];
        Ok(ClusterLaunch { kernel, shape, attributes })
    }

    /// How many of its clusters the card holds at once.
    pub fn resident_clusters(&self) -> Result<u32> {
        let (mut clusters, config) = (0, self.config(ptr::null_mut()));
        // SAFETY: that is the function's type, and the config, its attributes and the result outlive the call.
        unsafe { function::<CountClusters>("cuOccupancyMaxActiveClusters")?(&mut clusters, self.kernel, &config) }
            .or_cannot(format_args!("fit clusters of {:?} to a grid of {:?}", self.size(), self.shape.grid))?;
        Ok(clusters as u32)
    }

    /// # Safety
    /// `arguments` has a pointer for each of the kernel's parameters, to a value of that parameter's size.
    pub unsafe fn queue(&self, stream: CUstream, arguments: *mut *mut c_void) -> Result<()> {
        let (config, Shape { grid, block, .. }) = (self.config(stream), self.shape);
        // SAFETY: that is the function's type, and the driver reads the config and the arguments only during the call.
        unsafe { function::<Launch>("cuLaunchKernelEx")?(&config, self.kernel, arguments, ptr::null_mut()) }.or_cannot(
            format_args!("launch a grid of {grid:?} with blocks of {block:?} in clusters of {:?}", self.size()),
        )
    }

    fn size(&self) -> &[c_uint] {
        &self.attributes[0].value[..3]
    }

    fn config(&self, stream: CUstream) -> LaunchConfig {
        let (Shape { grid, block, shared_bytes, .. }, count) = (self.shape, self.attributes.len() as c_uint);
        LaunchConfig { grid, block, shared_bytes, stream, attributes: self.attributes.as_ptr(), count }
    }
}

/// # Safety
/// `F` is the function's type.
unsafe fn function<F: Copy>(name: &str) -> Result<F> {
    // SAFETY: the caller vouches for the type.
    let found = unsafe { driver().later_function(name) };
    found.ok_or_else(|| Error::Refused(format!("the driver has no {name}; clusters need CUDA 11.8 or later")))
}

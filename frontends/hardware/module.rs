//! Modules and kernels on the card.

#![expect(unsafe_code, reason = "it calls the CUDA driver")]

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_void};
use std::ptr;
use std::rc::Rc;

use cust::sys::{self, CUfunction_attribute, CUfunction_attribute::*, CUjit_option::*};
use gpusim::{Ptx, Signature};

use crate::clusters::ClusterLaunch;
use crate::driver::{Code, driver};
use crate::error::{Error, Result};
use crate::gpu::{Gpu, Region};

const LOG_BYTES: usize = 4096;

pub struct Module {
    handle: sys::CUmodule,
    /// Each `.global` and `.const` variable that the compiler kept, with its first contents.
    variables: HashMap<String, (Region, Vec<u8>)>,
}

/// Compiles each text once for each register cap.
#[derive(Default)]
pub struct Modules(HashMap<(String, Option<u32>), Rc<Module>>);

pub struct GpuKernel {
    handle: sys::CUfunction,
    _module: Rc<Module>,
}

impl Modules {
    pub fn load(&mut self, gpu: &Gpu, ptx: &Ptx, max_registers: Option<u32>) -> Result<Rc<Module>> {
        let key = (ptx.text(), max_registers);
        if let Some(module) = self.0.get(&key) {
            return Ok(module.clone());
        }
        let module = Module::load(gpu, ptx, max_registers)?;
        self.0.insert(key, module.clone());
        Ok(module)
    }
}

impl Module {
    pub fn load(_gpu: &Gpu, ptx: &Ptx, max_registers: Option<u32>) -> Result<Rc<Self>> {
        if ptx.address_bits() != 64 {
            return Err(Error::Refused("a card runs only modules with `.address_size 64`".into()));
        }
        let module = Module::compile(ptx, &ptx.text(), max_registers)?;
        let Some(cap) = max_registers else { return Ok(module) };
        // The driver's option gives way to a kernel's own bounds. A directive would not, but it would also replace
        // bounds that are stricter than the cap, so only the kernels that went over get one.
        let mut over = Vec::new();
        for name in ptx.kernels().iter().map(Signature::name) {
            if module.kernel(name)?.attribute(CU_FUNC_ATTRIBUTE_NUM_REGS)? > cap {
                over.push(name);
            }
        }
        if over.is_empty() {
            return Ok(module);
        }
        Module::compile(ptx, &ptx.text_with_register_cap(&over, cap), max_registers)
    }

    fn compile(ptx: &Ptx, text: &str, max_registers: Option<u32>) -> Result<Rc<Self>> {
        let text =
            ptx.cubin().map_or_else(|| c_string(text).map(CString::into_bytes_with_nul), |cubin| Ok(cubin.into()))?;
        let mut log = [0u8; LOG_BYTES];
        let mut options = vec![CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values: Vec<*mut c_void> = vec![log.as_mut_ptr().cast(), ptr::without_provenance_mut(LOG_BYTES)];
        if let Some(cap) = max_registers {
            options.push(CU_JIT_MAX_REGISTERS);
            values.push(ptr::without_provenance_mut(cap as usize));
        }
        let (mut handle, count) = (ptr::null_mut(), options.len() as u32);
        // SAFETY: the text is a whole cubin or ends in NUL, both lists have `count` entries, and the log has the size that they state.
        let outcome = unsafe {
            (driver().cuModuleLoadDataEx)(
                &mut handle,
                text.as_ptr().cast(),
                count,
                options.as_mut_ptr(),
                values.as_mut_ptr(),
            )
        };
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        outcome
            .or_cannot("compile the PTX")
            .map_err(|error| Error::Refused(format!("{error}\n{log}").trim().into()))?;

        let mut module = Module { handle, variables: HashMap::new() };
        for (variable, _) in ptx.variables() {
            let (name, mut region) = (c_string(variable)?, Region { address: 0, bytes: 0 });
            // SAFETY: the module is loaded, and the name and both results outlive the call.
            match unsafe {
                (driver().cuModuleGetGlobal_v2)(&mut region.address, &mut region.bytes, handle, name.as_ptr())
            } {
                Code::NOT_FOUND => continue,
                outcome => outcome.or_cannot(format_args!("find `{variable}`"))?,
            }
            module.variables.insert(variable.into(), (region, region.read()?));
        }
        Ok(Rc::new(module))
    }

    pub fn variable(&self, name: &str) -> Option<Region> {
        self.variables.get(name).map(|(region, _)| *region)
    }

    pub fn has_variables(&self) -> bool {
        !self.variables.is_empty()
    }

    pub fn reset_variables(&self) -> Result<()> {
        self.variables.values().try_for_each(|(region, first)| region.write(first))
    }

    pub fn kernel(self: &Rc<Self>, name: &str) -> Result<GpuKernel> {
        let (mut handle, text) = (ptr::null_mut(), c_string(name)?);
        // SAFETY: the module is loaded, and the name and the result outlive the call.
        unsafe { (driver().cuModuleGetFunction)(&mut handle, self.handle, text.as_ptr()) }
            .or_cannot(format_args!("find the kernel `{name}`"))?;
        Ok(GpuKernel { handle, _module: self.clone() })
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: kernels keep their module alive, so nothing uses the handle after this.
        _ = unsafe { (driver().cuModuleUnload)(self.handle) };
    }
}

/// A launch's grid, block, cluster and dynamic shared memory, and whether its blocks may wait for one another.
#[derive(Clone, Copy)]
pub struct Shape {
    /// As the driver counts it: in clusters for a kernel with `.blocksareclusters`.
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub cluster: Option<[u32; 3]>,
    pub shared_bytes: u32,
    pub is_cooperative: bool,
}

impl Shape {
    pub fn linear(blocks: u32, threads: u32) -> Self {
        Shape { grid: [blocks, 1, 1], block: [threads, 1, 1], cluster: None, shared_bytes: 0, is_cooperative: false }
    }
}

impl GpuKernel {
    pub fn attribute(&self, attribute: CUfunction_attribute) -> Result<u32> {
        let mut value = 0;
        // SAFETY: the kernel's module is loaded, and `value` outlives the call.
        unsafe { (driver().cuFuncGetAttribute)(&mut value, attribute, self.handle) }
            .or_cannot(format_args!("read {attribute:?}"))?;
        Ok(value as u32)
    }

    /// Allows this much dynamic shared memory, and asks for a carve-out as a percentage of the largest.
    pub fn request_shared_memory(&self, dynamic_bytes: u32, carveout_percent: Option<u32>) -> Result<()> {
        // SAFETY: the kernel's module is loaded, and the call takes no pointer.
        let set = |attribute, value| unsafe { (driver().cuFuncSetAttribute)(self.handle, attribute, value) };
        if dynamic_bytes > self.attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)? {
            set(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, dynamic_bytes as i32)
                .or_cannot(format_args!("give a block {dynamic_bytes} bytes of dynamic shared memory"))?;
        }
        set(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, carveout_percent.map_or(-1, |percent| percent as i32))
            .or_cannot("set the carve-out")
    }

    pub fn blocks_per_sm(&self, shape: Shape) -> Result<u32> {
        let (mut blocks, threads) = (0, shape.block.into_iter().fold(1, u32::saturating_mul) as i32);
        // SAFETY: the kernel's module is loaded, and `blocks` outlives the call.
        unsafe {
            (driver().cuOccupancyMaxActiveBlocksPerMultiprocessor)(
                &mut blocks,
                self.handle,
                threads,
                shape.shared_bytes as _,
            )
        }
        .or_cannot("read the occupancy")?;
        Ok(blocks as u32)
    }

    /// How many blocks the card holds at once in clusters, if the launch has them.
    pub fn blocks_in_clusters(&self, shape: Shape) -> Result<Option<u32>> {
        let Some(cluster) = shape.cluster else { return Ok(None) };
        // SAFETY: the kernel keeps its module loaded.
        let clusters = unsafe { ClusterLaunch::new(self.handle, shape, cluster) }?.resident_clusters()?;
        Ok(Some(cluster.into_iter().fold(clusters, u32::saturating_mul)))
    }

    /// Queues a launch.
    ///
    /// # Safety
    /// There is one argument for each of the kernel's parameters, and it has that parameter's size.
    pub unsafe fn launch(&self, gpu: &Gpu, shape: Shape, arguments: &[Vec<u8>]) -> Result<()> {
        let mut pointers: Vec<*mut c_void> = arguments.iter().map(|bytes| bytes.as_ptr().cast_mut().cast()).collect();
        let Shape { grid: [gx, gy, gz], block: [bx, by, bz], cluster, shared_bytes, is_cooperative } = shape;
        let (stream, list) = (gpu.stream, pointers.as_mut_ptr());
        if let Some(cluster) = cluster {
            // SAFETY: the kernel keeps its module loaded, and the caller vouches for the arguments.
            return unsafe { ClusterLaunch::new(self.handle, shape, cluster)?.queue(stream, list) };
        }
        // SAFETY: the driver only reads the arguments, during the call, and the caller vouches for their sizes.
        let outcome = unsafe {
            if is_cooperative {
                (driver().cuLaunchCooperativeKernel)(self.handle, gx, gy, gz, bx, by, bz, shared_bytes, stream, list)
            } else {
                (driver().cuLaunchKernel)(
                    self.handle,
                    gx,
                    gy,
                    gz,
                    bx,
                    by,
                    bz,
                    shared_bytes,
                    stream,
                    list,
                    ptr::null_mut(),
                )
            }
        };
        outcome.or_cannot(format_args!("launch a grid of {:?} with blocks of {:?}", shape.grid, shape.block))
    }
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::Refused("the PTX holds a NUL character".into()))
}

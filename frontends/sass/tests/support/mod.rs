//! Reading every kernel of a listing as of a cubin that came with no PTX, and what must hold of the result.

use std::sync::Arc;

use gpusim_ir::address_map::{CODE_START, CONST_START};
use gpusim_ir::machine::{Assembly, Class};
use gpusim_ir::{FunctionId, LoadedModule, ModuleAddresses};
use gpusim_sass::{Listing, Request};

/// The first variable is at `CONST_START`, and each of the others so much further on.
pub const VARIABLE_STRIDE: u64 = 1 << 16;

pub fn read(text: &str) -> Result<Vec<Assembly>, Box<dyn std::error::Error>> {
    let listing = Listing::new(text)?;
    let ir = Arc::new(gpusim_ptx::parse(listing.declarations()?.as_bytes()).map_err(|error| error.to_string())?);
    let mut places = (CONST_START..).step_by(VARIABLE_STRIDE as usize);
    let variables =
        ir.variables.iter().map(|variable| variable.is_in_device_memory().then(|| places.next().unwrap())).collect();
    let addresses = ModuleAddresses { variables, first_function: CODE_START, first_texture: 0 };
    let module = LoadedModule::new(ir.clone(), addresses);
    let kernels = (0..ir.functions.len() as u32).map(FunctionId).filter(|&id| ir.function(id).is_kernel);
    let request =
        |kernel| Request { module: &module, kernel, has_ptx: false, spill_store_bytes: None, warps_per_sm: 64 };
    let assemblies = kernels.map(|kernel| listing.kernel(request(kernel))).collect::<Result<Vec<_>, _>>()?;
    assemblies.iter().for_each(check);
    Ok(assemblies)
}

/// The engine indexes by all of these.
fn check(assembly: &Assembly) {
    let (length, registers) = (assembly.code.len(), assembly.general_registers + assembly.uniform_registers);
    assert!(assembly.routines.iter().all(|routine| (routine.entry as usize) < length));
    assert!(!assembly.code[length - 1].0.may_fall_through());
    for (instr, targets) in &assembly.code {
        assert!(targets.iter().all(|&target| (target as usize) < length), "{instr:?}");
        let mut numbered = instr.registers().filter(|reg| !reg.is_discarded() && reg.class() != Class::Predicate);
        assert!(numbered.all(|reg| reg.number() < registers), "{instr:?}");
    }
}

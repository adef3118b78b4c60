//! Joining separately compiled modules into one, as nvlink does.
//!
//! Linking takes three steps. First, one definition is chosen for each exported name. Next, every function and variable
//! gets its number in the linked module: a declaration, or a definition that was not chosen, takes the number of the
//! chosen one. Last, what remains is copied with those numbers. Lines are numbered on from one module to the next, as if
//! the texts had been joined, so a line's number says which module it came from.

mod error;
mod parts;
mod renumber;
mod resolve;

pub use error::{LinkError, LinkPlace, Mismatch};
pub use parts::Parts;
use renumber::Renumbering;
use resolve::Resolution;

use crate::Module;

/// Resolves each module's `.extern` functions and variables against the definitions that the others export.
///
/// A name that is local to its module gets a suffix such as `$1` if another module has that name too. Texture references
/// are bound by name, so those of one name become one. The result is a debug build if any module is. The caller knows
/// the names of the modules, and fills in [`Module::parts`].
pub fn link(modules: &[&Module]) -> Result<Module, LinkError> {
    let mut linked = shared_settings(modules)?;
    let resolution = Resolution::new(modules)?;
    Renumbering::new(modules, &resolution).copy_into(&mut linked);
    linked.address_taken = linked.find_address_taken();
    Ok(linked)
}

/// An empty module with the version, the target and the options that hold for all the modules.
fn shared_settings(modules: &[&Module]) -> Result<Module, LinkError> {
    let first = modules.first().ok_or(LinkError::NoModules)?;
    let differing = |setting: fn(&Module) -> u32| modules.iter().position(|module| setting(module) != setting(first));
    if let Some(module) = differing(|module| module.address_bits) {
        return Err(LinkError::AddressSize { module });
    }
    if let Some(module) = differing(|module| module.maps_f64_to_f32.into()) {
        return Err(LinkError::DoublePrecision { module });
    }
    let architecture = |target: &&String| target.trim_matches(|c: char| !c.is_ascii_digit()).parse::<u32>().ok();
    let targets = modules.iter().filter_map(|module| module.target.as_ref());
    Ok(Module {
        version: modules.iter().filter_map(|module| module.version).max(),
        target: targets.max_by_key(|target| (architecture(target), target.len())).cloned(),
        maps_f64_to_f32: first.maps_f64_to_f32,
        is_debug_build: modules.iter().any(|module| module.is_debug_build),
        address_bits: first.address_bits,
        register_flag: first.register_flag.filter(|&cap| modules.iter().all(|other| other.register_flag == Some(cap))),
        ..Module::default()
    })
}

//! Arguments that clearly contradict what the kernel does with them, and constants and sizes that nothing sets.

use std::collections::{HashMap, HashSet};

use crate::Space;
use crate::diagnostic::{Code, Diagnostic, Setting};
use crate::workload::{Array, Contents, Element, Location, PlannedBuffer, PlannedLaunch, Workload};
use gpusim_ir::Variable;

use super::flow::Flow;
use super::meaning::Meaning;
use super::usage::{self, Field, Pointee, Role};

/// A warning for each, once however many launches repeat it.
pub fn mismatches(workload: &Workload) -> Vec<Diagnostic> {
    let (mut kernels, mut warnings) = (HashMap::new(), Vec::new());
    let suspect = |problem: String| Code::SuspectArgument.warning(problem);
    for launch in workload.launches.iter().filter(|launch| workload.module_of(launch).cubin().is_none()) {
        let (ptx, id) = (workload.module_of(launch), launch.kernel.id());
        let (fields, sized_at_launch) = kernels.entry((launch.module, id)).or_insert_with(|| {
            let flow = Flow::of(ptx.ir(), id);
            warnings
                .extend(flow.variables.iter().filter_map(|&id| unset(ptx.ir().variable(id), workload)).map(suspect));
            let spaces = [Space::Block, Space::Local].into_iter();
            let sized_at_launch: Vec<_> = spaces.filter(|&space| flow.is_sized_at_launch(ptx.ir(), space)).collect();
            (usage::fields(ptx.ir(), id, &flow), sized_at_launch)
        });
        let sizes = [
            (Space::Block, launch.shape.dynamic_block_bytes, Setting::BlockMemory),
            (Space::Local, launch.shape.dynamic_local_bytes, Setting::Local),
        ];
        let missing = sizes.into_iter().filter(|(space, bytes, _)| *bytes == 0 && sized_at_launch.contains(space));
        warnings.extend(missing.map(|(space, _, setting)| {
            Code::MissingSetting
                .warning(format!("the kernel uses {space} memory that is sized at launch, but has none"))
                .hint(setting, "no {} was given")
        }));
        let parameters = fields.iter().filter(|field| field.parent.is_none());
        warnings.extend(parameters.filter_map(|field| mismatch(field, launch, workload)).map(suspect));
    }
    let mut seen = HashSet::new();
    warnings.retain(|warning| seen.insert(warning.clone()));
    warnings
}

fn unset(variable: &Variable, workload: &Workload) -> Option<String> {
    let Variable { name, space, initial, relocations, .. } = variable;
    let is_named = || workload.buffers.iter().any(|buffer| buffer.is_variable() && buffer.name == *name);
    (*space == Space::Const && initial.is_empty() && relocations.is_empty() && !is_named())
        .then(|| format!("nothing sets the constant `{name}`, so it is zero; a launch file's `variables` can"))
}

fn mismatch(field: &Field, launch: &PlannedLaunch, workload: &Workload) -> Option<String> {
    let &Field { parameter, offset, ty, ref role, computed_as, .. } = field;
    let value = &launch.arguments[parameter];
    let (given, parameter) = (value.given_bytes(), launch.kernel.describe_parameter(parameter));
    match role {
        Role::Zero(_) | Role::Texture { .. } => None,
        _ if offset >= given => Some(format!(
            "the kernel reads a field at byte {offset} of {parameter}, but the given fields end at byte {given}"
        )),
        Role::Pointer(pointee) => {
            let PlannedBuffer { name, array, location, .. } = workload.buffer(value.buffer_at(offset)?);
            // What has a given address is a program's own memory, whose bytes have no type.
            let used = contradiction(pointee, computed_as, array).filter(|_| !matches!(location, Location::At(_)))?;
            Some(format!("`{name}` holds {}, but the kernel uses it as {used}", array.number_type()))
        }
        Role::Float(_) => {
            let (used, given) = (computed_as?, value.scalar_type()?);
            // The workload has warned of that.
            let is_declared = ty.is_float() && !given.is_float();
            (used.is_float() && is_other_float(used, given) && !is_declared)
                .then(|| format!("{parameter} is used as an {used}, but was given an {given}"))
        }
        // A count is only what is left when nothing is known, which a float that is merely passed on is too.
        Role::Integer(_, Meaning::Count | Meaning::Key) if computed_as.is_none() => None,
        Role::Integer(..) => {
            let float = value.scalar_type().filter(|element| element.is_float())?;
            Some(format!("{parameter} is used as an integer, but was given an {float}"))
        }
    }
}

/// Integers stand in for the floats that NumPy lacks.
fn is_other_float(used: Element, given: Element) -> bool {
    used != given && (used.bytes() >= 4 || given.is_float())
}

/// What the kernel takes a buffer for, where that cannot be its type.
fn contradiction(pointee: &Pointee, computed_as: Option<Element>, array: &Array) -> Option<String> {
    let held = array.number_type();
    let is_record = array.item_bytes != held.bytes() as u64;
    if pointee.table.is_some() || held.bytes() == 1 && (is_record || array.contents == Contents::Untouched) {
        return None;
    }
    match (computed_as, pointee.moved_as) {
        (Some(used), _) if used.is_float() => is_other_float(used, held).then(|| used.to_string()),
        // Narrow elements are often moved as wider ones.
        (None, Some(used)) if held.bytes() < 4 && held.bytes() != used.bytes() => None,
        (None, Some(used)) => is_other_float(used, held).then(|| used.to_string()),
        _ if (2..held.bytes()).contains(&(pointee.access_bytes as usize)) => {
            Some(format!("{}-bit values", 8 * pointee.access_bytes))
        }
        (Some(used), _) => {
            (held.is_float() || held.bytes() != used.bytes()).then(|| format!("{}-bit integers", 8 * used.bytes()))
        }
        (None, None) => None,
    }
}

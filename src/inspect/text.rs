//! An inspection as text for a terminal.

use std::collections::{BTreeMap, BTreeSet};

use super::{Compilation, Inspection, Resources, Scope, Variable};
use crate::render::{counted, limiter, machine_code, size, table};
use crate::workload::Dimensions;

/// A longer signature gets a line of its own, under the table.
const WIDEST_SIGNATURE: usize = 56;

impl Inspection {
    /// A table of the kernels, and then their remarks and variables.
    pub fn text(&self) -> String {
        text(self)
    }
}

fn text(inspection: &Inspection) -> String {
    let heading =
        ["Kernel", "Registers", "Spill st/ld", "Shared", "Local", "Threads", "Blocks/SM", "Occupancy", "Limited by"];
    let (mut rows, mut remarks) = (vec![heading.map(String::from).to_vec()], String::new());
    let mut contents = String::new();
    let mut noted: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for (number, kernel) in (1..).zip(&inspection.kernels) {
        let mut row = vec![kernel.signature.clone()];
        let mut name = kernel.demangled_name.clone();
        if kernel.signature.len() > WIDEST_SIGNATURE {
            name = format!("[{number}]");
            row[0] = format!("{:.1$}... {name}", kernel.signature, WIDEST_SIGNATURE - 4 - name.len());
            remarks += &format!("{name} {}\n", kernel.signature);
        }
        match &kernel.compilation {
            Compilation::Compiled(resources) => {
                row.extend(cells(resources));
                remarks.extend(resources.cluster.zip(resources.resident_clusters).map(|(cluster, resident)| {
                    format!(
                        "{name}: the chip holds {} of size {}\n",
                        counted(resident.into(), "cluster"),
                        Dimensions(cluster)
                    )
                }));
                contents += &variables(&name, resources);
                resources.notes.iter().for_each(|note| noted.entry(note).or_default().push(name.clone()));
                remarks.extend(resources.warnings.iter().map(|warning| format!("{name}: warning: {warning}\n")));
            }
            Compilation::Refused { error, .. } => {
                row.push("-".into());
                remarks += &format!("{name} cannot run: {error}\n");
            }
        }
        rows.push(row);
    }
    remarks.extend(noted.iter().map(|(note, names)| format!("{}: {note}\n", names.join(", "))));
    let gap = if remarks.is_empty() { "" } else { "\n" };
    let compilers = inspection.kernels.iter().filter_map(|kernel| match &kernel.compilation {
        Compilation::Compiled(resources) => resources.compiler.as_ref().map(machine_code),
        Compilation::Refused { .. } => None,
    });
    let compilers = Vec::from_iter(BTreeSet::from_iter(compilers)).join(" and ");
    let code = if compilers.is_empty() { compilers } else { format!(", with code {compilers}") };
    format!(
        "{} ({}){code}\n\n{}{gap}{remarks}{contents}",
        inspection.config,
        inspection.board,
        table(&rows, "<>>>>>>><")
    )
}

fn cells(resources: &Resources) -> [String; 8] {
    let Resources { registers, occupancy, .. } = resources;
    [
        registers.per_thread.to_string(),
        format!("{}/{} B", registers.spill_store_bytes, registers.spill_load_bytes),
        size(resources.static_shared_bytes) + if resources.uses_dynamic_shared { " + dynamic" } else { "" },
        size(resources.local_bytes),
        Dimensions(resources.block).to_string(),
        occupancy.blocks_per_sm.to_string(),
        format!("{:.0}%", occupancy.percent),
        limiter(occupancy.limiter).into(),
    ]
}

/// What a placement can name. The registers that one line spills share a row.
fn variables(kernel: &str, Resources { placeables, block_memory, .. }: &Resources) -> String {
    let why = |variable: &Variable| variable.why_local.as_ref().map(|reason| reason.text.clone());
    let row = |variable: &Variable| {
        let held = variable.held_by.as_ref().map(|held| format!("cannot move: {}", held.text));
        vec![
            format!("  {}", variable.name),
            variable.bytes.map_or("sized at launch".into(), size),
            if variable.scope == Scope::Thread { "per thread" } else { "per block" }.into(),
            variable.home.to_string(),
            why(variable).or(held).unwrap_or_default(),
        ]
    };
    let mut text =
        table(&Vec::from_iter(placeables.iter().filter(|variable| !variable.is_spilled()).map(row)), "<><<<");
    let mut spilled: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for variable in placeables.iter().filter(|variable| variable.is_spilled()) {
        spilled.entry(why(variable).unwrap_or_default()).or_default().push(&variable.name);
    }
    text.extend(spilled.iter().map(|(reason, names)| format!("  spilled, for {reason}: {}\n", names.join(" "))));
    text.extend(block_memory.iter().map(|memory| {
        format!(
            "  block memory: {} in each of {}\n",
            size(memory.bytes_per_block),
            counted(memory.slots.into(), "slot")
        )
    }));
    if text.is_empty() { text } else { format!("\n{kernel}\n{text}") }
}

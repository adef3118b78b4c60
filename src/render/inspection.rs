//! The table of `gpusim inspect`.

use std::collections::BTreeMap;

use crate::workload::Dimensions;
use gpusim_compiler::{Cause, Owner, Placeable};

use gpusim_ir::Module;

use super::{counted, limiter, size, table};
use crate::inspect::{Inspection, Outcome, Resources};

/// A longer signature gets a line of its own, under the table.
const WIDEST_SIGNATURE: usize = 56;

pub fn inspection(inspection: &Inspection, module: &Module) -> String {
    let heading =
        ["Kernel", "Registers", "Spill st/ld", "Shared", "Local", "Threads", "Blocks/SM", "Occupancy", "Limited by"];
    let (mut rows, mut remarks) = (vec![heading.map(String::from).to_vec()], String::new());
    let (mut contents, sources) = (String::new(), source_lines(module));
    let mut noted: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for (number, kernel) in (1..).zip(&inspection.kernels) {
        let mut row = vec![kernel.signature.clone()];
        let mut name = kernel.demangled_name.clone();
        if kernel.signature.len() > WIDEST_SIGNATURE {
            name = format!("[{number}]");
            row[0] = format!("{:.1$}... {name}", kernel.signature, WIDEST_SIGNATURE - 4 - name.len());
            remarks += &format!("{name} {}\n", kernel.signature);
        }
        match &kernel.outcome {
            Outcome::Compiled(resources) => {
                row.extend(cells(resources));
                contents += &variables(&name, resources, &sources);
                resources.notes.iter().for_each(|note| noted.entry(note).or_default().push(name.clone()));
                remarks.extend(resources.warnings.iter().map(|warning| format!("{name}: warning: {warning}\n")));
            }
            Outcome::Refused { error } => {
                row.push("-".into());
                remarks += &format!("{name} cannot run: {error}\n");
            }
        }
        rows.push(row);
    }
    remarks.extend(noted.iter().map(|(note, names)| format!("{}: {note}\n", names.join(", "))));
    let gap = if remarks.is_empty() { "" } else { "\n" };
    format!("{} ({})\n\n{}{gap}{remarks}{contents}", inspection.config, inspection.board, table(&rows, "<>>>>>>><"))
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

/// What `--place` can name. The registers that one line spills share a row.
fn variables(
    kernel: &str,
    Resources { placeables, block_memory, .. }: &Resources,
    sources: &BTreeMap<u32, String>,
) -> String {
    let located = |text: String, line: u32| text + sources.get(&line).map_or("", String::as_str);
    let why = |placeable: &Placeable| placeable.why_local.map(|reason| located(reason.to_string(), reason.ptx_line));
    let is_spilled = |placeable: &&Placeable| placeable.why_local.is_some_and(|reason| reason.cause == Cause::Pressure);
    let row = |placeable: &Placeable| {
        let owner = if placeable.scope == Owner::Thread { "thread" } else { "block" };
        let held = placeable.held_by.map(|held| {
            located(format!("cannot move: {} at PTX line {}", held.hindrance.describe(), held.line), held.line)
        });
        vec![
            format!("  {}", placeable.name),
            placeable.bytes.map_or("sized at launch".into(), size),
            format!("per {owner}"),
            placeable.home.to_string(),
            why(placeable).or(held).unwrap_or_default(),
        ]
    };
    let mut text =
        table(&placeables.iter().filter(|placeable| !is_spilled(placeable)).map(row).collect::<Vec<_>>(), "<><<<");
    let mut spilled: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for placeable in placeables.iter().filter(is_spilled) {
        spilled.entry(why(placeable).unwrap_or_default()).or_default().push(&placeable.name);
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

/// By PTX line, as it is appended to a remark.
fn source_lines(module: &Module) -> BTreeMap<u32, String> {
    let instructions = module.functions.iter().flat_map(|function| &function.body).flat_map(|body| &body.instructions);
    let positions =
        instructions.filter_map(|instruction| Some((instruction.position.line, instruction.position.source?)));
    positions
        .filter_map(|(line, source)| {
            Some((line, format!(" ({}:{})", module.source_files.get(&source.file)?, source.line)))
        })
        .collect()
}

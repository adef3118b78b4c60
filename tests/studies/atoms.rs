use std::fs;

use serde_json::Value;

use crate::support::{Study, within};

const SHAPES: [&str; 4] = ["1x1024", "2x512", "4x256", "8x128"];

#[test]
fn dynamic_arrays_cost_little_unless_their_pointers_are_in_shared_memory() {
    let study = Study::run("atoms/atoms.ron", 0);
    for shape in SHAPES {
        let [fixed, dynamic, pointers] =
            ["static", "dynamic", "pointers"].map(|form| study.side(&format!("{form}_{shape}")));

        // In each of 63 steps, 32 warps load 3 ints, and load and store 3 long longs of 2 passes each. Those 15 passes
        // take 30,240 cycles and the launch 4,332, whatever the shape. The rest is the wait for DRAM and at barriers.
        within(fixed.cycles(), 34_572.0..34_572.0 * 1.2);

        // Five arrays start at an offset that is not a constant. That takes additions, but no more passes and, on an
        // H100, no more registers: both forms have 30, and the pointers take two more.
        let registers = [fixed, dynamic, pointers].map(|side| side.count("registers.per_thread"));
        registers.into_iter().zip([30, 30, 32]).for_each(|(found, card)| within(found, card - 2..=card + 2));
        within(registers[1], ..=registers[0]);
        within(dynamic.count("warp_instructions") - fixed.count("warp_instructions"), 1..=32 * 65 * 6);
        within(dynamic.against(fixed), 0.98..1.1);

        // Loading those five pointers makes 20 passes of 15, which with the launch is 1.29 times the cycles.
        within(registers[2], registers[1] + 1..);
        within(pointers.against(fixed), 1.15..1.45);
    }
}

/// The cycles that an H100 took with this load on every SM.
fn measured(form: &str, shape: &str) -> f64 {
    let path = format!("{}/traces/h100/atoms/{form}_{shape}.recording.json", env!("CARGO_MANIFEST_DIR"));
    let recording: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    recording["launches"][0]["profile"]["cycles"]["median"].as_f64().unwrap()
}

#[test]
fn an_h100_takes_about_as_long() {
    let study = Study::run("atoms/atoms.ron", 0);
    for shape in SHAPES {
        for form in ["static", "dynamic", "pointers"] {
            // Close enough to tell 15 passes from 20: half of the 29% between them.
            within(study.side(&format!("{form}_{shape}")).cycles() / measured(form, shape), 0.86..1.14);
        }
    }
}

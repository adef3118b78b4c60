//! A kernel with 72 live values under every kind of register cap.

use crate::support::{Arg, Gpu, Outcome, SPACES, assert_near, floats, line, zeros};

const ROUNDS: u32 = 2;

fn input(index: u32) -> f32 {
    0.8 + (index % 97) as f32 / 1300.0
}

/// Runs one block of `pressure` with these directives, and checks its outputs.
fn pressure(config: &str, directives: &str, max_registers: Option<u32>, threads: u32, shared_bytes: u64) -> Outcome {
    let body = SPACES.find(".entry pressure(").and_then(|entry| Some(entry + SPACES[entry..].find('{')?)).unwrap();
    let mut gpu = Gpu::new(config, &[], &format!("{}{directives}\n{}", &SPACES[..body], &SPACES[body..]));
    gpu.options = gpusim::CompileOptions::default().max_registers(max_registers);
    let args = [floats(72 * threads, input), zeros(72 * threads), Arg::Scalar(ROUNDS)];
    let outcome = gpu.run("pressure", line(1, threads).shared_bytes(shared_bytes), &args);
    for thread in 0..threads {
        let mut values: Vec<_> = (0..72).map(|i| input(i * threads + thread)).collect();
        for i in (0..ROUNDS).flat_map(|_| 0..72) {
            values[i] = values[(i + 7) % 72] * values[(i + 31) % 72] + 0.125 * values[i];
        }
        for (&found, expected) in outcome.buffers[1].iter().skip(thread as usize).step_by(threads as usize).zip(values)
        {
            assert_near(f32::from_bits(found).into(), expected.into(), 0.01, "an output");
        }
    }
    outcome
}

#[test]
fn fermi_spills_what_hopper_keeps_and_computes_the_same() {
    let [fermi, hopper] = ["sm_20", "sm_90"].map(|config| pressure(config, "", None, 128, 0));
    assert!(fermi.buffers == hopper.buffers);
    assert!(fermi.buffers == pressure("sm_20", "", Some(32), 128, 0).buffers);

    let (registers, local) = (fermi.report.registers, fermi.report.timing.unwrap().local);
    assert!(registers.per_thread <= 63 && registers.spill_store_bytes >= 4 * (72 - 63), "{registers:?}");
    assert!(local.spills.load.transactions > 0 && local.spills.store.transactions > 0);
    let (registers, local) = (hopper.report.registers, hopper.report.timing.unwrap().local);
    assert!(registers.per_thread >= 72, "{registers:?}");
    assert_eq!((registers.spill_store_bytes, local.store.requests), (0, 0));
}

#[test]
fn launch_bounds_cap_the_registers() {
    // The file's registers over the resident threads, rounded down to the chip's unit of 2 or 8 a thread.
    for (config, directives, flag, cap) in [
        ("sm_20", ".maxntid 1024", None, 32),
        ("sm_20", ".maxntid 256 .minnctapersm 3", None, 42),
        ("sm_20", ".maxnreg 40", None, 40),
        ("sm_90", ".maxntid 32, 32", None, 64),
        ("sm_90", ".maxntid 256 .minnctapersm 5", None, 48),
        ("sm_90", ".maxnreg 56", None, 56),
        ("sm_90", "", Some(40), 40),
        // As ptxas 13.0 has it: `.maxnreg` wins over a block size, but not over a count of blocks.
        ("sm_90", ".maxntid 1024 .maxnreg 70", None, 70),
        ("sm_90", ".maxntid 1024 .minnctapersm 1 .maxnreg 70", None, 64),
        ("sm_90", ".maxntid 1024 .minnctapersm 3 .maxnreg 70", None, 70),
        ("sm_90", ".maxntid 128", Some(32), 32),
    ] {
        let registers = pressure(config, directives, flag, 32, 0).report.registers;
        assert_eq!(registers.cap, cap, "{directives} on {config}");
        assert!(registers.per_thread <= cap && registers.spill_store_bytes > 0, "{directives}: {registers:?}");
    }
}

#[test]
fn a_cap_that_nvcc_would_ignore_comes_with_the_bounds_that_give_it() {
    // 65,536 registers over 16 blocks of 128 threads are 32 each, and over 12 they round down to 40.
    for (directives, flag, attribute) in [
        (".maxntid 128", 32, Some("__launch_bounds__(128, 16)")),
        (".reqntid 32, 4", 40, Some("__launch_bounds__(128, 12)")),
        (".maxntid 128", 36, Some("__maxnreg__(36)")),
        (".maxnreg 64", 48, Some("__maxnreg__(48)")),
        (".maxnreg 40", 48, None),
        ("", 32, None),
    ] {
        let ptx = format!(".version 8.0 .target sm_90 .entry k() {directives} {{ ret; }}");
        let mut gpu = Gpu::new("sm_90", &[], &ptx).with(gpusim::CompileOptions::default().max_registers(Some(flag)));
        let notes = gpu.launch("k", &gpusim::Launch::new([1; 3], [32, 4, 1])).notes;
        let note = notes.iter().find(|note| note.contains("-maxrregcount"));
        assert_eq!(note.and_then(|note| Some(note.rsplit_once("with ")?.1)), attribute, "{directives}");
    }
}

#[test]
fn the_report_says_when_spilling_bought_no_occupancy() {
    for (config, cap, shared_bytes, is_noted, why) in [
        ("sm_90", Some(64), 100 << 10, true, "shared memory allows two blocks either way"),
        ("sm_90", Some(64), 0, false, "8 blocks fit at 64 registers, and at most 7 at 72"),
        ("sm_90", None, 100 << 10, false, "nothing is spilled"),
        ("sm_20", None, 40 << 10, false, "no thread can have 72 registers"),
    ] {
        let notes = pressure(config, "", cap, 128, shared_bytes).report.notes;
        assert_eq!(notes.iter().any(|note| note.contains("bought no occupancy")), is_noted, "{why}");
    }
}

#[test]
fn tiled_products_take_about_what_ptxas_gives_them() {
    let registers = |config, kernel, threads| {
        let args = [zeros(1 << 14), zeros(1 << 14), zeros(1 << 14), Arg::Scalar(1)];
        let args = if kernel == "tile" { &args[..] } else { &args[1..] };
        Gpu::new(config, &[], include_str!("data/tiles.ptx")).run(kernel, line(1, threads), args).report.registers
    };
    // In the order of its PTX, this one holds over 200 values.
    assert_near(registers("sm_90", "tile", 256).per_thread.into(), 56.0, 15.0, "registers");
    // For sm_86, ptxas unrolls the inner loop and spills in each copy: 3,312 bytes of stores and 3,164 of loads.
    let wide = registers("sm_86", "wide", 128);
    assert_near((wide.spill_store_bytes + wide.spill_load_bytes).into(), 6476.0, 30.0, "spill bytes");
}

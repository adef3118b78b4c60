//! Advice on workloads that are built from bytes, with no source files.

use std::sync::{Arc, OnceLock};

use gpusim::advise::{Advice, Problem, ProblemKind, advise};
use gpusim::diagnostic::{Code, Setting};
use gpusim::workload::BufferId;
use gpusim::{CompileOptions, Config, Error, LaunchShape, Progress, Ptx, RunOptions, Unfit, Workload};

use crate::support::{config, saxpy};

/// A kernel `name`, with `t` for its thread's number in the grid and `a` for its one buffer.
fn module(name: &str, body: &str) -> Ptx {
    let text = format!(
        ".version 8.0\n.target sm_90\n.address_size 64\n.entry {name}(.param .u64 buffer) {{
        .reg .b32 t, b, n, v<50>; .reg .b64 a, d; ld.param.u64 a, [buffer];
        mov.u32 t, %tid.x; mov.u32 b, %ctaid.x; mov.u32 n, %ntid.x; mad.lo.u32 t, b, n, t;
        {body}\nret; }}"
    );
    Ptx::parse(name, text).unwrap()
}

/// Each thread stores one word, this many bytes after its neighbour's.
fn strided(name: &str, stride: u32) -> Ptx {
    module(name, &format!("mad.wide.u32 d, t, {stride}, a;\nst.global.u32 [d], t;"))
}

/// Each thread holds 50 values at once.
fn crowded() -> Ptx {
    let loads: String = (0..50).map(|i| format!("ld.volatile.global.u32 v{i}, [d+{}];\n", 128 * i)).collect();
    let stores: String = (0..50).rev().map(|i| format!("st.volatile.global.u32 [d+{}], v{i};\n", 128 * i)).collect();
    module("crowded", &format!("mad.wide.u32 d, t, 4, a;\n{loads}{stores}"))
}

fn with_buffer(ptx: Ptx) -> (Workload, BufferId) {
    let mut workload = Workload::new(ptx);
    let buffer = workload.add_buffer("data", "zeros:u32:256K".parse().unwrap()).unwrap();
    (workload, buffer)
}

fn line(blocks: u32, threads: u32) -> LaunchShape {
    LaunchShape::new([blocks, 1, 1], [threads, 1, 1])
}

fn one_sm() -> Config {
    Config::load_with("sm_90", &["sms=1"]).unwrap()
}

fn problem(advice: &Advice, kind: ProblemKind) -> &Problem {
    let kernel = advice.kernels.last().unwrap();
    kernel.advice.iter().chain(&kernel.others).find(|problem| problem.kind == kind).unwrap()
}

fn last_cycles(workload: &Workload, config: &Config, options: &RunOptions) -> u64 {
    gpusim::run(workload, config, options).unwrap().reports.pop().unwrap().timing.unwrap().cycles
}

/// Launches of `crowded` with these shapes, under a cap that makes it spill.
fn spilling(shapes: &[LaunchShape]) -> Workload {
    let (mut workload, data) = with_buffer(crowded());
    for &shape in shapes {
        workload.add_launch("crowded", shape, [data.into()]).unwrap().compile =
            CompileOptions::default().max_registers(24);
    }
    workload
}

#[test]
fn kernels_of_one_name_in_two_modules_each_get_advice_on_their_longest_launch() {
    let (mut workload, data) = with_buffer(strided("k", 4));
    workload.add_launch("k", line(32, 256), [data.into()]).unwrap();
    workload.add_module(strided("k", 128));
    for blocks in [1, 32, 2] {
        workload.add_launch("k", line(blocks, 256), [data.into()]).unwrap();
    }
    let advice = advise(&workload, &one_sm(), &RunOptions::default()).unwrap();
    assert_eq!(Vec::from_iter(advice.kernels.iter().map(|kernel| kernel.launch)), [0, 2]);
    assert_eq!(advice.kernels[0].advice, []);
    let top = &advice.kernels[1].advice[0];
    assert_eq!((top.kind, top.variable.as_deref()), (ProblemKind::Uncoalesced, Some("data")));
    assert!(advice.text(Setting::spell).contains("PTX 8 | st.global.u32 [d], t;"));
}

#[test]
fn a_remedy_carries_the_setting_that_gives_its_cycles() {
    let (config, mut options) = (one_sm(), RunOptions::default());
    for warm in [false, true] {
        options.warm = warm;
        let mut workload = spilling(&[line(1, 128), line(8, 128)]);
        let advice = advise(&workload, &config, &options).unwrap();
        let spills = problem(&advice, ProblemKind::Spills);
        let [given] = &spills.hint.as_ref().unwrap().settings[..] else { panic!("{spills:?}") };
        let cap: u32 = given.value.as_ref().unwrap().parse().unwrap();
        assert!(spills.remedy.contains(&format!("`max_registers={cap}`")), "{spills:?}");
        workload.launches_mut()[1].compile = CompileOptions::default().max_registers(cap);
        assert_eq!(spills.saving.unwrap().cycles, last_cycles(&workload, &config, &options));
    }
}

#[test]
fn saved_advice_gives_the_same_text_in_any_spelling() {
    let advice = advise(&spilling(&[line(8, 128)]), &one_sm(), &RunOptions::default()).unwrap();
    let mut spelled = advice.clone();
    spelled.spell(|setting, _| setting.name().to_uppercase());
    let saved: Advice = serde_json::from_str(&serde_json::to_string(&spelled).unwrap()).unwrap();
    assert!(problem(&saved, ProblemKind::Spills).remedy.contains("`MAX_REGISTERS`"));
    assert_eq!(saved.text(Setting::spell), advice.text(Setting::spell));
}

/// A cap is tried on a kernel that is bound to the advised launch's block, which the earlier launch's block exceeds.
#[test]
fn earlier_launches_are_not_run_again() {
    let advice = advise(&spilling(&[line(1, 256), line(16, 128)]), &one_sm(), &RunOptions::default()).unwrap();
    assert_eq!(advice.kernels[0].launch, 1);
    assert!(problem(&advice, ProblemKind::Spills).saving.is_some());
}

#[test]
fn a_remedy_on_another_config_finds_in_l2_what_earlier_launches_left() {
    let (mut workload, data) = with_buffer(strided("write", 4));
    workload.add_launch("write", line(32, 256), [data.into()]).unwrap();
    let body = "mad.wide.u32 d, t, 4, a; ld.global.u32 t, [d]; st.global.u32 [d], t;";
    workload.add_module(module("read", body));
    workload.add_launch("read", line(256, 32), [data.into()]).unwrap();
    let (config, options) = (one_sm(), RunOptions::default());
    let advice = advise(&workload, &config, &options).unwrap();
    let small_blocks = problem(&advice, ProblemKind::Occupancy);
    let [given] = &small_blocks.hint.as_ref().unwrap().settings[..] else { panic!("{small_blocks:?}") };
    // The SM's 64 warp slots would hold 64 blocks of one warp.
    assert_eq!(*given, Setting::Set.with("limits.blocks_per_sm=64"));
    let changed = config.changed(&["limits.blocks_per_sm=64"]).unwrap();
    assert_eq!(small_blocks.saving.unwrap().cycles, last_cycles(&workload, &changed, &options));
}

#[test]
fn a_run_that_went_past_faults_gets_no_advice_and_one_that_stopped_is_an_error() {
    let ((mut workload, y), mut options) = (saxpy(1), RunOptions::default());
    workload.add_launch("saxpy", line(1, 32), [32.into(), 1f32.into(), 8u64.into(), y.into()]).unwrap();
    assert_eq!(advise(&workload, &config(), &options).unwrap_err().code(), Code::Fault);
    options.keep_going = true;
    let advice = advise(&workload, &config(), &options).unwrap();
    assert_eq!((advice.unfit, advice.kernels.len()), (Some(Unfit::Faulted), 0));
    assert!(advice.diagnostics.iter().any(|warning| warning.message.contains("thread (0")), "{advice:?}");
}

#[test]
fn a_run_with_no_timing_is_refused() {
    let mut options = RunOptions::default();
    options.functional = true;
    assert_eq!(advise(&saxpy(1).0, &config(), &options).unwrap_err().code(), Code::ConflictingSettings);
}

/// The warning of an unsupported instruction, which no thread reaches, comes after the launch and before any remedy.
#[test]
fn cancelling_a_remedy_is_an_error_and_not_advice() {
    let body = "mad.wide.u32 d, t, 128, a; st.global.u32 [d], t;
        .reg .pred p; setp.ne.u32 p, n, 0; @p ret; tcgen05.fence::before_thread_sync;";
    let (mut workload, data) = with_buffer(module("k", body));
    workload.add_launch("k", line(32, 256), [data.into()]).unwrap();
    let handle = Arc::new(OnceLock::<Progress>::new());
    let (mut options, heard) = (RunOptions::default(), handle.clone());
    options.progress = Progress::with_listener(move |_| heard.get().unwrap().cancel());
    handle.set(options.progress.clone()).unwrap();
    assert!(matches!(advise(&workload, &one_sm(), &options), Err(Error::Cancelled)));
}

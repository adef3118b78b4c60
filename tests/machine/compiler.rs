//! Corners of compilation and execution, on one warp.

use crate::support::{Arg, Gpu, Outcome, assert_near, line, zeros};

/// Runs one warp. `body` starts with `%lane`, the argument in `%n` and the lane's own word's address in `%mine`;
/// what it leaves in `%x` is stored there.
fn run_with(changes: &[&str], functions: &str, body: &str, n: u32) -> Outcome {
    let ptx = format!(
        ".version 8.0 .target sm_80 .address_size 64
        {functions}
        .entry k(.param .u64 out, .param .u32 n) {{
            .reg .pred %p, %q; .reg .b32 %lane, %n, %x, %r<4>; .reg .b64 %out, %mine, %d; .reg .f32 %f<3>;
            .shared .align 16 .b8 tile[1024];
            ld.param.u64 %out, [out]; ld.param.u32 %n, [n]; mov.u32 %lane, %tid.x; mov.u32 %x, 0;
            mad.wide.u32 %mine, %lane, 4, %out;
            {body}
            st.global.u32 [%mine], %x;
            ret;
        }}"
    );
    Gpu::new("sm_90", changes, &ptx).run("k", line(1, 32), &[zeros(1024), Arg::Scalar(n)])
}

fn run(body: &str, n: u32) -> Outcome {
    run_with(&[], "", body, n)
}

#[test]
fn unrolling_keeps_lanes_with_equal_trip_counts_together() {
    // Each lane turns four times.
    for (start, step, test, n) in
        [("0", 32, "le", 127), ("0", 32, "lt", 128), ("96", -32, "ge", 0), ("97", -32, "gt", 0)]
    {
        let body = format!(
            "add.s32 %r0, %lane, {start};
            again: mad.wide.s32 %d, %r0, 4, %out; ld.global.u32 %r1, [%d+1024]; add.u32 %x, %x, %r1; add.u32 %x, %x, 1;
            add.s32 %r0, %r0, {step}; setp.{test}.s32 %p, %r0, %n; @%p bra again;"
        );
        let outcome = run(&body, n);
        assert_eq!(outcome.buffers[0][..32], [4; 32], "{test}");
        assert_eq!(outcome.report.timing.unwrap().global.load.requests, 4, "{test}");
    }
}

#[test]
fn lanes_meet_after_a_loop_although_its_early_return_is_longer() {
    let error_path = "st.global.u32 [%mine+512], %x; st.global.u32 [%mine+1024], %x; st.global.u32 [%mine+2048], %x;";
    let body = format!(
        "again: setp.ne.u32 %p, %x, %n; @%p bra fine; {error_path} ret;
        fine: add.u32 %x, %x, 1; setp.le.u32 %p, %x, %lane; @%p bra again;"
    );
    let outcome = run(&body, 1000);
    assert_eq!(outcome.buffers[0][..32], Vec::from_iter(1..=32));
    assert_eq!(outcome.report.timing.unwrap().global.store.requests, 1);
}

#[test]
fn a_comparison_of_constants_may_overwrite_its_own_guard() {
    let body = "setp.eq.u32 %p, %n, 1; setp.eq.u32 %q, %n, 5; @%p setp.lt.s32 %p|%q, 2, 1; selp.u32 %x, 1, 0, %q;";
    assert_eq!(run(body, 1).buffers[0][0], 1);
}

#[test]
fn a_called_functions_variables_are_aligned_as_declared() {
    let callee = ".func (.reg .b64 address) f() { .local .align 64 .b8 own[64]; mov.u64 address, own; ret; }";
    let body = ".local .b8 first[4]; st.local.u8 [first], %lane; mov.u64 %d, f;
        prototype: .callprototype (.reg .b64 address) _ (); call (%d), %d, (), prototype; cvt.u32.u64 %x, %d;";
    let address = run_with(&[], callee, body, 0).buffers[0][0];
    assert!(address >= 4 && address.is_multiple_of(64), "{address}");
}

#[test]
fn fusion_does_not_depend_on_the_chip() {
    let body = ".local .align 4 .b8 kept[4]; mov.b32 %f0, %n; mul.f32 %f1, %f0, %f0; st.local.f32 [kept], %f1;
        ld.local.f32 %f1, [kept]; add.f32 %f2, %f1, 0fBF801000; st.f32 [%out+512], %f2;";
    let value = f32::from_bits(0x3f80_0801);
    for changes in [&[][..], &["capabilities.generic_addressing=false"]] {
        assert_eq!(
            run_with(changes, "", body, value.to_bits()).buffers[0][128],
            (value * value + f32::from_bits(0xbf80_1000)).to_bits()
        );
    }
}

#[test]
fn a_loop_that_polls_behind_a_fence_gives_way_to_the_lane_that_it_waits_for() {
    let body = "setp.eq.u32 %p, %lane, 0; @%p bra set;
        again: membar.gl; ld.global.u32 %x, [%out+512]; setp.eq.u32 %p, %x, 0; @%p bra again; bra done;
        set: st.volatile.global.u32 [%out+512], 7;
        done:";
    assert_eq!(run(body, 0).buffers[0][1..32], [7; 31]);
}

#[test]
fn a_polling_loop_that_an_indexed_branch_closes_gives_way_too() {
    let body = "setp.eq.u32 %p, %lane, 0; @!%p bra again; st.volatile.global.u32 [%out+512], 1; bra done;
        targets: .branchtargets again, done;
        again: ld.volatile.global.u32 %x, [%out+512]; brx.idx %x, targets;
        done:";
    assert_eq!(run(body, 0).buffers[0][1..32], [1; 31]);
}

#[test]
fn a_count_that_moves_from_lane_to_lane_is_not_a_spin() {
    let body = "setp.eq.u32 %p, %lane, 0; selp.u32 %r0, 1, 0, %p; add.u32 %r1, %lane, 1; and.b32 %r1, %r1, 31;
        again: shfl.sync.idx.b32 %r0, %r0, %r1, 31, -1; setp.ne.u32 %p, %r0, 0; @%p add.u32 %r0, %r0, 1;
        setp.ge.u32 %p, %r0, %n; vote.sync.any.pred %q, %p, -1; @!%q bra again; mov.u32 %x, %r0;";
    assert_eq!(run(body, 50_000).buffers[0].iter().max(), Some(&50_000));
}

#[test]
fn a_copy_sees_the_threads_own_earlier_atomic() {
    let body = "red.global.add.u32 [%mine], 7; mov.u32 %r0, tile; mad.lo.u32 %r0, %lane, 4, %r0;
        cp.async.ca.shared.global [%r0], [%mine], 4; cp.async.wait_all; ld.shared.u32 %x, [%r0]; add.u32 %x, %x, 1;";
    assert_eq!(run(body, 0).buffers[0][..32], [8; 32]);
}

#[test]
fn an_array_with_constant_indices_needs_no_local_memory() {
    let body = |index| {
        format!(
            ".local .align 8 .b8 pair[8]; st.local.u32 [pair], %n; st.local.u32 [pair+4], %lane;
            mov.u32 %r0, pair; add.u32 %r0, %r0, {index}; ld.local.u32 %x, [%r0];"
        )
    };
    for (index, stack_bytes) in [("4", 0), ("%n", 8)] {
        let outcome = run_with(&["instruction_set.indexed_array_words=0"], "", &body(index), 4);
        assert_eq!((outcome.report.registers.stack_bytes, outcome.buffers[0][9]), (stack_bytes, 9));
    }
}

#[test]
fn a_small_array_stays_in_registers_although_it_is_indexed() {
    // ptxas 13.0 gives these frames. Word n holds n, but for the lane's own, which holds 1000.
    for (words, stack_bytes) in [(32, 0), (64, 0), (128, 512)] {
        let fill: String = (0..words).map(|word| format!("st.local.u32 [array+{}], {word};", 4 * word)).collect();
        let body = format!(
            ".local .align 4 .b32 array[{words}]; {fill} mov.u32 %r0, array;
            mad.lo.u32 %r1, %lane, 4, %r0; st.local.u32 [%r1], 1000; mad.lo.u32 %r1, %n, 4, %r0; ld.local.u32 %x, [%r1];"
        );
        let Outcome { report, buffers } = run(&body, 7);
        assert_eq!(buffers[0][..32], Vec::from_iter((0..32).map(|lane| if lane == 7 { 1000 } else { 7 })));
        assert_eq!(report.registers.stack_bytes, stack_bytes);
        assert_eq!(report.timing.unwrap().local.load.requests, u64::from(stack_bytes > 0));
    }
}

#[test]
fn neighbouring_shared_words_merge_only_where_they_are_known_to_be_aligned() {
    let body = |stride: u32| {
        let stores: String = (0..4).map(|word| format!("st.shared.u32 [%r0+{}], %lane;", 4 * word)).collect();
        let loads: String =
            (0..4).map(|word| format!("ld.shared.u32 %r1, [%r0+{}]; add.u32 %x, %x, %r1;", 4 * word)).collect();
        format!("mov.u32 %r0, tile; mad.lo.u32 %r0, %lane, {stride}, %r0; {stores} bar.sync 0; {loads}")
    };
    for (stride, requests) in [(16, 1), (24, 2), (20, 4)] {
        let outcome = run(&body(stride), 0);
        let shared = outcome.report.timing.unwrap().shared;
        assert_eq!((shared.store.requests, shared.load.requests, outcome.buffers[0][5]), (requests, requests, 20));
    }
}

#[test]
fn a_broadcast_uses_its_bytes_once() {
    let timing = run("ld.shared.u32 %x, [tile];", 0).report.timing.unwrap();
    assert_eq!((timing.shared.load.bytes_moved, timing.shared.load.bytes_used), (128, 4));
}

#[test]
fn a_constant_may_be_added_to_a_register_in_any_source_operand() {
    // What lane 1 stores, with 5 in `%n`.
    for (body, expected) in [
        ("mov.u32 %x, %lane + 41;", 42),
        ("mad.lo.u32 %x, %n+1, %n+-2, %laneid+2*5;", 29),
        ("st.shared.u32 [tile], %n+0x100000001; ld.shared.u32 %x, [tile];", 6),
        ("shfl.sync.idx.b32 %x, %lane+10, %lane+2, 31, -1;", 13),
        ("setp.eq.u32 %p, %n+1, 7; @%p mov.u32 %x, %n+1;", 0),
        ("{ .reg .b8 %b; cvt.u8.u32 %b, %n; cvt.u32.u8 %x, %b+253; }", 2),
        ("st.global.u32 [%out+516], 9; cvta.global.u64 %d, %out+516; ld.u32 %x, [%d];", 9),
    ] {
        assert_eq!(run(body, 5).buffers[0][1], expected, "{body}");
    }
    for operands in ["%r+1, %r, 1", "%r, %r-1, 1", "%r, %r+%r, 1", "%r, %r+1.0, 1", "%r, %p+1, 1", "%r, %d+1, 1"] {
        let ptx = format!(".entry k() {{ .reg .b32 %r; .reg .b64 %d; .reg .pred %p; add.u32 {operands}; }}");
        assert!(gpusim::Ptx::parse("k.ptx", ptx).is_err(), "{operands}");
    }
}

#[test]
fn a_register_may_index_an_array() {
    let arrays = ".const .u32 squares[8] = {0, 1, 4, 9, 16, 25, 36, 49}; .shared .u32 row[64];";
    for (body, expected) in [
        ("ld.const.u32 %x, squares[%n+1];", 36),
        ("st.u32 row[%lane+3], %lane; bar.sync 0; ld.shared.u32 %x, row[%n];", 2),
        ("mov.u64 %d, squares[%n]; ld.const.u32 %x, [%d];", 25),
    ] {
        assert_eq!(run_with(&[], arrays, body, 5).buffers[0][1], expected, "{body}");
    }
}

#[test]
fn an_extern_array_with_a_size_has_storage_of_its_own() {
    for (space, is_warned_of) in [("shared", false), ("global", true)] {
        let arrays = format!(".extern .{space} .align 4 .b8 left[64]; .extern .{space} .align 4 .b8 right[64];");
        let body =
            format!("st.{space}.u32 [left], 11; st.{space}.u32 [right], 22; bar.sync 0; ld.{space}.u32 %x, [left];");
        let outcome = run_with(&[], &arrays, &body, 0);
        assert_eq!(outcome.buffers[0][0], 11);
        assert_eq!(outcome.report.warnings.iter().any(|warning| warning.contains("`left`, `right`")), is_warned_of);
    }
}

#[test]
fn what_cannot_run_stops_only_a_launch_that_reaches_it() {
    for (declaration, statement, cause) in [
        (".extern .func (.reg .b64 to) calloc(.reg .b64 bytes);", "call (%d), calloc, (%d);", "`calloc`"),
        (".extern .func vprintf(.reg .b32 format);", "call vprintf, (%n);", "`vprintf`"),
        (".extern .global .b32 elsewhere[];", "ld.global.u32 %n, [elsewhere];", "`elsewhere`"),
        ("", "mov.u32 %n, %pm3;", "`%pm3`"),
    ] {
        let ptx = format!(
            ".version 8.0 .target sm_90 .address_size 64 {declaration}
            .entry k(.param .u32 n) {{ .reg .b32 %n; .reg .b64 %d; .reg .pred %p;
                ld.param.u32 %n, [n]; setp.le.u32 %p, %n, 512; @%p bra done;
                {statement}
                done: ret;
            }}"
        );
        let mut gpu = Gpu::new("sm_90", &[], &ptx);
        gpu.launch("k", &line(1, 1).arg(16u32));
        let error = gpu.try_launch("k", &line(1, 1).arg(513u32)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_vector_load_keeps_only_what_ptxas_keeps_of_it() {
    // The requests and the bytes of each lane, as in the output of ptxas 13.0.
    for (used, requests, bytes) in
        [(&[0, 1][..], 1, 8), (&[2, 3], 1, 8), (&[1], 1, 4), (&[1, 2], 2, 8), (&[0, 1, 2], 1, 16)]
    {
        let sums: String = used.iter().map(|element| format!("add.u32 %x, %x, %r{element};")).collect();
        let body = format!(
            "mad.wide.u32 %d, %lane, 16, %out; st.global.v4.u32 [%d+512], {{1, 2, 4, 8}};
            ld.global.v4.u32 {{%r0, %r1, %r2, %r3}}, [%d+512]; {sums}"
        );
        let outcome = run(&body, 0);
        assert_eq!(outcome.buffers[0][7], used.iter().map(|element| 1 << element).sum::<u32>());
        let load = outcome.report.timing.unwrap().global.load;
        assert_eq!((load.requests, load.bytes_used), (requests, 32 * bytes), "{used:?}");
    }
}

#[test]
fn a_loop_of_a_few_known_turns_is_unrolled_whole_so_that_its_loads_merge() {
    for (start, step, test, turns, requests) in [(0, 1, "ne.u32 %p, %r1, 8", 8, 2), (9, -3, "ge.s32 %p, %r1, 0", 4, 1)]
    {
        let body = format!(
            "mov.u32 %r0, tile; mad.lo.u32 %r1, %lane, 4, %r0; st.shared.u32 [%r1], %lane; bar.sync 0;
            and.b32 %r1, %lane, 32; add.u32 %r0, %r0, %r1; mov.u32 %r1, {start};
            again: ld.shared.u32 %r2, [%r0]; add.u32 %x, %x, %r2; add.u32 %r0, %r0, 4;
            add.s32 %r1, %r1, {step}; setp.{test}; @%p bra again;"
        );
        let outcome = run(&body, 0);
        assert_eq!(outcome.buffers[0][0], (0..turns).sum::<u32>());
        assert_eq!(outcome.report.timing.unwrap().shared.load.requests, requests);
    }
}

/// Leaves in `%r0` the address of a lane's word or words of the tile, which is cleared.
fn in_tile(stride: u32) -> String {
    format!(
        "mov.u32 %r0, tile; mad.lo.u32 %r0, %lane, {stride}, %r0; st.shared.u32 [%r0], 0; st.shared.u32 [%r0+4], 0; bar.sync 0;"
    )
}

#[test]
fn counting_in_shared_memory_takes_one_pass_for_each_word_of_a_bank() {
    // The passes on an H100. Only the addition of 1 with an unused result is done at once.
    for (atomic, stride, passes) in [
        ("red.shared.add.u32 [%r0], 1;", 0, 1),
        ("red.shared.add.u32 [%r0], 1;", 32, 8),
        ("red.shared.add.u32 [%r0], 2;", 0, 32),
        ("atom.shared.add.u32 %x, [%r0], 1;", 0, 32),
    ] {
        let body = format!("{} mad.lo.u32 %r0, %lane, %n, %r0; {atomic}", in_tile(stride));
        assert_eq!(run(&body, 0).report.timing.unwrap().shared.atomic.transactions, passes, "{atomic}");
    }
}

#[test]
fn a_shared_atomic_that_the_chip_lacks_turns_once_for_each_lane_of_a_bank() {
    // As on an H100, where the halves of a warp reach 64-bit words in turn.
    for (atomic, stride, turns) in [
        ("red.shared.add.f32 [%r0], 1.0;", 4, 1),
        ("red.shared.add.f32 [%r0], 1.0;", 0, 32),
        ("red.shared.add.f32 [%r0], 1.0;", 32, 8),
        ("red.shared.add.f64 [%r0], 1.0;", 8, 1),
        ("red.shared.add.u64 [%r0], 5;", 32, 4),
        ("red.shared.add.u32 [%r0], 5;", 0, 1),
    ] {
        let body = format!("{} mad.lo.u32 %r0, %lane, %n, %r0; {atomic}", in_tile(stride));
        assert_eq!(run(&body, 0).report.timing.unwrap().shared.atomic.requests, turns, "{atomic}");
    }
}

#[test]
fn an_emulated_atomic_gives_each_lane_the_value_before_its_own() {
    for atomic in [
        "mov.f32 %f0, 99.0; @%p atom.shared.add.f32 %f0, [%r0], 1.0; cvt.rzi.u32.f32 %x, %f0;",
        "mov.u64 %d, 99; @%p atom.shared.add.u64 %d, [%r0], 0x100000001; cvt.u32.u64 %x, %d;",
        "{ .reg .b16 %h, %one; mov.b16 %h, 0x5630; mov.b16 %one, 0x3c00;
            @%p atom.shared.add.noftz.f16 %h, [%r0+2], %one; cvt.rzi.u32.f16 %x, %h; }",
    ] {
        let body = format!("{} mad.lo.u32 %r0, %lane, %n, %r0; setp.lt.u32 %p, %lane, 20; {atomic}", in_tile(0));
        let outcome = run(&body, 0);
        let mut seen = outcome.buffers[0][..32].to_vec();
        seen[..20].sort_unstable();
        assert_eq!(seen, Vec::from_iter((0..20).chain([99; 12])), "{atomic}");
        assert_eq!(outcome.report.timing.unwrap().global.store.requests, 1, "the lanes meet again");
    }
}

#[test]
fn shared_float_atomics_on_one_word_take_as_long_as_on_an_h100() {
    let mut gpu = Gpu::new("sm_90", &[], include_str!("data/shared_atomics.ptx"));
    let args = [zeros(256), zeros(256), Arg::Scalar(3f32.to_bits()), Arg::Scalar(256)];
    let Outcome { report, buffers } = gpu.run("with_float", line(1, 256), &args);
    assert_eq!(buffers[0], [768f32.to_bits(); 256]);
    assert_near(report.warp_instructions as f64, 461_505.0, 25.0, "instructions");
    assert_near(report.timing.unwrap().cycles as f64, 1_120_695.0, 25.0, "cycles");
}

/// Applies `instruction`, whose operands are `%a` and any `%b`, to each pair of values of this many bits.
fn each_pair(instruction: &str, bits: usize, pairs: &[[u64; 2]]) -> Vec<u64> {
    let ptx = format!(
        ".version 8.0 .target sm_80 .address_size 64
        .entry k(.param .u64 pairs) {{
            .reg .b32 %r<2>; .reg .b64 %at; .reg .b{bits} %a, %b;
            mov.u32 %r0, %ctaid.x; mov.u32 %r1, %tid.x; mad.lo.u32 %r0, %r0, 32, %r1;
            ld.param.u64 %at, [pairs]; mad.wide.u32 %at, %r0, 16, %at;
            ld.global.b{bits} %a, [%at]; ld.global.b{bits} %b, [%at+8]; {instruction}; st.global.b{bits} [%at], %a;
            ret;
        }}"
    );
    let words = pairs.as_flattened().iter().flat_map(|&value| [value as u32, (value >> 32) as u32]).collect();
    let outcome = Gpu::new("sm_90", &[], &ptx).run("k", line(pairs.len() as u32 / 32, 32), &[Arg::Words(words)]);
    outcome.buffers[0].chunks(4).map(|words| u64::from(words[1]) << 32 | u64::from(words[0])).collect()
}

/// Every pair of values whose top `exponent_bits` and whose other bits are at or near their limits, or scattered.
fn awkward_pairs(bits: u32, exponent_bits: u32) -> Vec<[u64; 2]> {
    let fraction_bits = bits - 1 - exponent_bits;
    let (top, ones) = ((1_u64 << exponent_bits) - 1, (1_u64 << fraction_bits) - 1);
    let exponents =
        [0, 1, 2, 24, 26, 53, 54, top / 4, top / 2, top / 2 + 1, top * 3 / 4, top - 3, top - 2, top - 1, top];
    let mut values = Vec::new();
    for (turn, exponent) in (1_u64..).zip(exponents.into_iter().chain([top + 1, top + 1 + top / 2, 2 * top + 1])) {
        let scattered = [turn, turn + 32, turn + 64].map(|seed| seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 7 & ones);
        let fractions = [0, 1, 3, ones - 1, ones].into_iter().chain(scattered);
        values.extend(fractions.map(|fraction| exponent << fraction_bits | fraction));
    }
    values.iter().flat_map(|&a| values.iter().map(move |&b| [a, b])).collect()
}

#[test]
fn the_sequences_for_integer_division_are_exact() {
    let pairs = awkward_pairs(32, 8);
    let check = |instruction: &str, exact: fn(i64, i64) -> Option<i64>, widen: fn(u64) -> i64| {
        let found = each_pair(&format!("{instruction} %a, %a, %b"), 32, &pairs);
        for (&[a, b], found) in pairs.iter().zip(found) {
            // An H100 sets every bit where the divisor is 0.
            assert_eq!(found as u32, exact(widen(a), widen(b)).unwrap_or(-1) as u32, "{instruction} of {a:#x}, {b:#x}");
        }
    };
    check("div.u32", i64::checked_div, |bits| bits as i64);
    check("rem.u32", i64::checked_rem, |bits| bits as i64);
    check("div.s32", i64::checked_div, |bits| (bits as i32).into());
    check("rem.s32", i64::checked_rem, |bits| (bits as i32).into());
}

#[test]
fn the_sequences_for_quotients_and_roots_round_as_ieee_754_says() {
    type OnHost = fn(f64, f64) -> f64;
    let forms: [(&str, &str, OnHost); 3] =
        [("div", ", %b", |a, b| a / b), ("rcp", "", |a, _| 1.0 / a), ("sqrt", "", |a, _| a.sqrt())];
    for (opcode, second, exact) in forms {
        for (bits, exponent_bits) in [(32, 8), (64, 11)] {
            let value = |raw: u64| if bits == 32 { f32::from_bits(raw as u32).into() } else { f64::from_bits(raw) };
            let pairs = awkward_pairs(bits, exponent_bits);
            let found = each_pair(&format!("{opcode}.rn.f{bits} %a, %a{second}"), bits as usize, &pairs);
            for (&[a, b], found) in pairs.iter().zip(found) {
                // A double has enough digits for its quotients and roots to round to the right float.
                let wanted = exact(value(a), value(b));
                let (found, wanted) = (value(found), if bits == 32 { (wanted as f32).into() } else { wanted });
                let is_same = found.to_bits() == wanted.to_bits() || found.is_nan() && wanted.is_nan();
                assert!(is_same, "{opcode}.f{bits} of {a:#x}, {b:#x} gave {found:e} and not {wanted:e}");
            }
        }
    }
}

const DEBUG_BUILD: &str = include_str!("data/debug_build.ptx");

#[test]
fn a_debug_build_takes_as_long_as_on_an_h100() {
    for (kernel, instructions, cycles) in
        [("chain", 1297, 25_182), ("gather", 2370, 84_320), ("calls", 1939, 36_942), ("array", 10_218, 167_498)]
    {
        let mut gpu = Gpu::new("sm_90", &[], DEBUG_BUILD);
        let launch = line(1, 32).arg(gpu.allocate(1 << 16)).arg(gpu.allocate(128)).arg(64u32);
        let report = gpu.launch(kernel, &launch);
        assert!(report.notes.iter().any(|note| note.contains("debug build")));
        assert_near(report.warp_instructions as f64, instructions.into(), 20.0, kernel);
        assert_near(report.timing.unwrap().cycles as f64, cycles.into(), 20.0, kernel);
    }
}

#[test]
fn a_debug_build_rounds_a_product_before_adding_it() {
    let value = f32::from_bits(0x3f80_0801);
    let args = [Arg::Words(vec![value.to_bits()]), zeros(1), Arg::Scalar(1)];
    let result = |ptx: &str| Gpu::new("sm_90", &[], ptx).run("calls", line(1, 1), &args).buffers[1][0];
    let subtracting = DEBUG_BUILD.replace("0f3DCCCCCD", "0fBF800000");
    assert_eq!(result(&subtracting), (value * value - 1.0).to_bits());
    assert_eq!(result(&subtracting.replace(", debug", "")), value.mul_add(value, -1.0).to_bits());
}

//! What instructions become. Expected values follow the PTX ISA manual and the IR's documented operand orders.

#[path = "support/text.rs"]
mod text;

use gpusim_ir::*;
use text::{MODERN, kernel};

const OLD: &str = ".version 1.2 .target sm_10";

fn op(header: &str, instruction: &str) -> Op {
    kernel(header, instruction).body.unwrap().instructions.pop().unwrap().op
}

fn arithmetic(header: &str, instruction: &str) -> Arithmetic {
    match op(header, instruction) {
        Op::Arithmetic(form) => form,
        other => panic!("{instruction} gave {other:?}"),
    }
}

/// Each instruction as `results = operands`, with immediates in hexadecimal.
fn flow(body: &str) -> Vec<String> {
    let function = kernel(MODERN, body);
    let name = |id: RegisterId| function.registers[id.index()].name.clone();
    let operand = |operand: &Operand| match *operand {
        Operand::Register(id) => name(id),
        Operand::Not(id) => format!("!{}", name(id)),
        Operand::Immediate(bits) => format!("{bits:x}"),
        other => format!("{other:?}"),
    };
    let describe = |instruction: &Instruction| {
        let results = instruction.results.iter().map(|result| result.map_or("_".to_owned(), name));
        results.chain(["=".to_owned()]).chain(instruction.operands.iter().map(operand)).collect::<Vec<_>>().join(" ")
    };
    function.body.as_ref().unwrap().instructions.iter().map(describe).collect()
}

#[test]
fn immediates_take_the_bits_of_the_type_read() {
    assert_eq!(flow("mad.wide.s16 r0, h0, -2, -2;"), ["r0 = h0 fffe fffffffe"]);
    assert_eq!(flow("fma.rn.f32 r0, 1.5, -0f3F800000, 0f7F800001;"), ["r0 = 3fc00000 bf800000 7f800001"]);
    assert_eq!(flow("add.f64 d0, 0f3F800000, -2.0;"), ["d0 = 3ff0000000000000 c000000000000000"]);
    assert_eq!(flow("cvt.rn.f64.s8 d0, -1; mov.pred p0, -1;"), ["d0 = ff", "p0 = 1"]);
}

#[test]
fn constant_expressions_follow_c_in_64_bits() {
    for (expression, value) in [
        ("1 + 2 * 3 - 010 + 0b11", 2),
        ("10 - 4 - 3", 3),
        ("WARP_SZ << 1 | 1", 65),
        ("-8 >> 1", -4),
        ("(.u64)-8 >> 60", 15),
        ("-7 / 2", -3),
        ("-1 < 0", 1),
        ("-1 < 0U", 0),
        ("0 ? 1 : 2 > 1 && !0 ? 7 % 4 : 5", 3),
        ("1.5 * 2.0 == 3.0", 1),
        ("~0 ^ 0xF", -16i64),
    ] {
        assert_eq!(flow(&format!("mov.b64 d0, {expression};")), [format!("d0 = {value:x}")], "{expression}");
    }
}

#[test]
fn the_carry_flag_is_one_register() {
    let function = kernel(MODERN, "add.cc.u32 r0, r0, 1; subc.cc.u32 r0, r0, 1;");
    assert_eq!(function.registers.iter().filter(|register| register.ty == Type::Pred).count(), 1);
    let chain = flow("add.cc.u32 r0, r0, 1; madc.hi.cc.u32 r1, r1, r2, 0; addc.u32 r2, 0, 0;");
    assert_eq!(chain, ["r0 CC.CF = r0 1", "r1 CC.CF = r1 r2 0 CC.CF", "r2 = 0 0 CC.CF"]);
}

#[test]
fn operands_that_are_left_out_are_filled_in() {
    for (instruction, expected) in [
        ("shfl.up.b32 r0, r1, 1, 0;", "r0 _ = r1 1 0 0"),
        ("bar.sync 3;", "= 3 0"),
        ("bar.red.and.pred p0, 1, !p1;", "p0 = 1 0 !p1"),
        ("bar.red.and.pred p0, 1, 64, p1;", "p0 = 1 40 p1"),
        ("red.add.u32 [d0], 1;", "_ = d0 1"),
        ("cp.async.ca.shared.global.L2::cache_hint [r0], [d0], 8, d1;", "= r0 d0 8"),
        ("cp.async.ca.shared.global.L2::cache_hint [r0], [d0], 8, r1, d1;", "= r0 d0 r1"),
        ("mbarrier.arrive.b64 d1, [d0];", "d1 = d0 1"),
        ("cvt.pack.sat.s16.s32 r0, r1, r2;", "r0 = r1 r2 0"),
        ("wmma.load.b.sync.aligned.row.m32n8k16.s8 {r0}, [d0];", "r0 = d0 8"),
        ("wmma.store.d.sync.aligned.col.m8n32k16.f16 [d0], {r0, r1, r2, r3};", "= d0 8 r0 r1 r2 r3"),
        ("tex.1d.v4.s32.s32 {r0, r1, r2, r3}, [d0, {r4, r5, r6, r7}];", "r0 r1 r2 r3 = d0 r4"),
    ] {
        assert_eq!(flow(instruction), [expected]);
    }
}

#[test]
fn vectors_become_scalars() {
    assert_eq!(flow(".reg .v2 .b32 v; ld.v2.b32 v, [d0]; mov.b64 d0, v;"), ["v.x v.y = d0", "d0 = v.x v.y"]);
    assert_eq!(flow(".reg .v4 .b32 v; add.u32 v.r, v.b, v.w;"), ["v.x = v.z v.w"]);
    assert_eq!(flow(".reg .b128 q; mov.b128 {r0, r1, r2, _}, q;"), ["r0 r1 = q.x", "r2 _ = q.y"]);
    assert_eq!(flow("mov.v2.b32 {r0, r1}, {r1, r0};"), ["saved element = r0", "r0 = r1", "r1 = saved element"]);
}

#[test]
fn lop3_with_a_predicate_tests_its_result() {
    assert_eq!(flow("lop3.and.b32 r0|p0, r1, r2, r3, 0x80, p1;"), ["r0 = r1 r2 r3", "p0 = r0 0 p1"]);
}

#[test]
fn accesses_keep_their_order_scope_hint_and_offset() {
    let plain = Access::plain(Space::Global, Type::U32);
    for (instruction, access) in [
        ("ld.global.nc.u32 r0, [d0+-4];", Access { cache: CacheHint::ReadOnly, offset: -4, ..plain }),
        ("ld.global.cg.nc.u32 r0, [d0];", Access { cache: CacheHint::L2Only, ..plain }),
        ("ld.global.cta.acquire.u32 r0, [d0];", Access { order: Order::Acquire, scope: Scope::Block, ..plain }),
        ("ld.shared::cta.v2.u32 {r0, r1}, [r2];", Access { space: Space::Shared, elements: 2, ..plain }),
        (".local .u32 a[4]; ld.local.u32 r0, a[3];", Access { space: Space::Local, offset: 12, ..plain }),
    ] {
        assert_eq!(op(MODERN, instruction), Op::Load(access), "{instruction}");
    }
}

#[test]
fn video_selectors_count_lanes_from_the_right() {
    let form = |instruction| match arithmetic(MODERN, instruction).opcode {
        Opcode::Video(video) => video.form,
        other => panic!("{other:?}"),
    };
    assert_eq!(
        form("vadd4.u32.u32.u32 r0.b31, r1.b7012, r2, r3;"),
        VideoForm::Simd { lanes: 4, a: [2, 1, 0, 7], b: [4, 5, 6, 7], mask: 0b1010, accumulates: false }
    );
    assert_eq!(
        form("vmin2.s32.s32.s32.add r0, r1, r2.h03, r3;"),
        VideoForm::Simd { lanes: 2, a: [0, 1, 0, 0], b: [3, 0, 0, 0], mask: 0b11, accumulates: true }
    );
}

#[test]
fn the_old_dialect_is_made_explicit() {
    let meaning = |header, instruction| {
        let form = arithmetic(header, instruction);
        (form.rounding, form.modifiers.ftz)
    };
    assert_eq!(meaning(OLD, "div.f32 r0, r1, r2;"), (Some(Rounding::Approximate), true));
    assert_eq!(meaning("", "sin.f32 r0, r1;"), (Some(Rounding::Approximate), true));
    assert_eq!(meaning(OLD, "sqrt.f64 d0, d1;"), (Some(Rounding::Nearest), false));
    assert_eq!(meaning(OLD, "add.f32 r0, r1, r2;"), (None, true));
    assert_eq!(meaning(OLD, "setp.lt.f32 p0, r1, r2;"), (None, true));
    assert_eq!(meaning(OLD, "cvt.rzi.s32.f32 r0, r1;"), (Some(Rounding::Zero), true));
    assert_eq!(meaning(OLD, "cvt.f64.f32 d0, r1;"), (None, false));
    assert_eq!(meaning(".version 9.0 .target sm_100", "add.f32 r0, r1, r2;"), (None, false));
    assert_eq!(arithmetic(OLD, "mad.f32 r0, r1, r2, r3;").opcode, Opcode::TruncatedMad);
    assert_eq!(arithmetic(MODERN, "mad.rn.f32 r0, r1, r2, r3;").opcode, Opcode::Fma);
}

#[test]
fn combinations_that_the_isa_lacks_are_unsupported() {
    let names = "sin.s32 popc.f32 add.b32 add.sat.u32 add.ftz.f64 add.rz.f16 div.f32 mul.s32 mul.wide.u64 abs.u32 \
        and.u32 setp.lt.b32 setp.ltu.s32 cvt.f32.s32 cvt.rn.s32.f32 cvt.sat.s32.s16 cvt.rn.e4m3x2.f32 atom.inc.s32 \
        red.exch.b32 add.rn.rn.f32 add.f32.f32 ld.v4.b64 st.const.u32 \
        ld.shared.nc.u32 ld.acquire.u32 ld.volatile.cg.u32 frobnicate.u32";
    for name in names.split_whitespace() {
        assert_eq!(op(MODERN, &format!("{name} r0, r1, r2;")), Op::Unsupported(name.to_owned()));
    }
}

//! The PTX of generated kernels.
//!
//! Every index is masked to its array. What is loaded is never written and holds zeros, which the compiler cannot know,
//! so an address may depend on a load and still be the same on every run.

use std::fmt::Write;

use super::kernel::{Access, Kernel, Pattern, Step};

/// Of the half of shared memory that is read, and of the half that is written.
const SHARED_BYTES: u32 = 6 << 10;
const ROW_BYTES: u32 = 8 << 10;
/// From a thread's element to each neighbour, in a volume of 256 × 256 planes.
const NEIGHBOURS: [i32; 7] = [0, 1, -1, 256, -256, 65536, -65536];

const HEAD: &str = "\
.version 7.0
.target sm_80
.address_size 64
.const .align 4 .u32 table[256];
// It could call itself, so the compiler cannot inline it.
.func (.param .u32 result) callee(.param .u32 value)
{
.reg .u32 %x;
.reg .pred %q;
ld.param.u32 %x, [value]; setp.ne.u32 %q, %x, 0x9e3779b1; @%q bra last;
{ .param .u32 down; .param .u32 up; st.param.u32 [down], 0; call (up), callee, (down); ld.param.u32 %x, [up]; }
last:
mad.lo.u32 %x, %x, %x, 3; st.param.u32 [result], %x;
ret;
}
";

const START: &str = "\
.reg .b32 %t, %u, %at, %thread, %lane, %id, %all, %round, %rounds, %zero, %link, %x<8>, %y<8>, %w<4>, %a<4>, %b<2>, %m<32>;
.reg .b64 %in, %out, %address, %wide, %three, %d<8>, %e;
.reg .b16 %h;
.reg .pred %q;
ld.param.u64 %in, [in]; ld.param.u64 %out, [out]; ld.param.u32 %rounds, [rounds]; ld.param.u32 %zero, [zero];
cvta.to.global.u64 %in, %in; cvta.to.global.u64 %out, %out;
mov.u32 %thread, %tid.x; mov.u32 %t, %ctaid.x; mov.u32 %u, %ntid.x; mad.lo.u32 %id, %t, %u, %thread;
mov.u32 %all, %nctaid.x; mul.lo.u32 %all, %all, %u; and.b32 %lane, %thread, 31; mov.u32 %round, 0;
and.b32 %link, %thread, %zero; mov.b64 %e, {%thread, %id}; or.b32 %t, %link, 0x40080000; mov.b64 %three, {%link, %t};
";

/// The kernels are named by [`name`].
pub fn module(kernels: &[&Kernel]) -> String {
    let entries = kernels.iter().enumerate().map(|(index, kernel)| Writer::entry(&name(index), kernel));
    entries.fold(HEAD.into(), |text, entry| text + &entry)
}

pub fn name(index: usize) -> String {
    format!("generated_{index}")
}

struct Writer<'a> {
    kernel: &'a Kernel,
    text: String,
    /// How many steps have been written. It picks their chains, and names their labels.
    taken: u32,
}

macro_rules! put {
    ($writer:expr, $($text:tt)*) => { _ = writeln!($writer.text, $($text)*) };
}

impl Writer<'_> {
    fn entry(name: &str, kernel: &Kernel) -> String {
        let mut body = Writer { kernel, text: String::new(), taken: 0 };
        for copy in 0..kernel.unroll {
            let mut starts = [0_u64; 2];
            for &(step, count) in &kernel.steps {
                (0..count).for_each(|index| body.step(step, Turn { copy, index, count }, starts));
                if let Step::Global { access, footprint_bytes, .. } = step {
                    starts[usize::from(access.writes())] += u64::from(footprint_bytes);
                }
            }
        }
        let (body, mut whole) = (body.text, Writer { kernel, text: String::new(), taken: 0 });
        let parameters = ".param .u64 in, .param .u64 out, .param .u32 rounds, .param .u32 zero";
        put!(whole, ".visible .entry {name}({parameters}) .maxntid {}\n{{\n{START}", kernel.threads);
        whole.prepare(&body);
        put!(whole, "again:\n.pragma \"nounroll\";\n{body}");
        put!(whole, "add.u32 %round, %round, 1; setp.lt.u32 %q, %round, %rounds; @%q bra again;");
        whole.keep_results(&body);
        whole.text + "ret;\n}\n"
    }

    fn prepare(&mut self, body: &str) {
        for chain in 0..self.kernel.chains {
            put!(self, "add.u32 %x{chain}, %id, {chain}; mov.b64 %d{chain}, {{%x{chain}, %id}};");
        }
        // Each costs the compiler two instructions to make again, so it keeps them.
        let operands = [("y", 8), ("a", 4), ("b", 2), ("m", 32)];
        for (salt, (name, index)) in (3..).zip(operands.iter().flat_map(|&(name, n)| (0..n).map(move |i| (name, i)))) {
            put!(self, "mad.lo.u32 %{name}{index}, %id, {salt}, %all; xor.b32 %{name}{index}, %{name}{index}, %id;");
        }
        if body.contains("tile") {
            put!(self, ".shared .align 16 .b8 tile[{}];", 2 * SHARED_BYTES);
        }
        if self.kernel.steps.iter().any(|step| matches!(step.0, Step::Shared { access: Access::DependentLoad, .. })) {
            put!(self, "mov.u32 %u, tile;");
            for first in (0..SHARED_BYTES / 16).step_by(self.kernel.threads as usize) {
                put!(self, "add.u32 %t, %thread, {first}; min.u32 %t, %t, {};", SHARED_BYTES / 16 - 1);
                put!(self, "mad.lo.u32 %t, %t, 16, %u; st.shared.v4.u32 [%t], {{0, 0, 0, 0}};");
            }
            put!(self, "bar.sync 0;");
        }
        if body.contains("array") {
            // Without a store and a load that it cannot place, the compiler would drop the others.
            put!(self, ".local .align 4 .u32 array[256];\n.reg .u32 %own;");
            put!(self, "mov.u32 %t, array; add.u32 %own, %t, %link; st.local.u32 [%own], %id;");
        }
    }

    /// By a store that never happens.
    fn keep_results(&mut self, body: &str) {
        if body.contains("cp.async") {
            put!(self, "cp.async.wait_all;");
        }
        put!(self, "setp.eq.u32 %q, %zero, 0; @%q bra done;\nmov.u32 %u, %link;");
        for chain in 0..self.kernel.chains {
            put!(self, "xor.b32 %u, %u, %x{chain};");
        }
        let wide = (0..self.kernel.chains).map(|chain| format!("%d{chain}")).chain(["%three".into()]);
        for name in wide.filter(|name| body.contains(name)) {
            put!(self, "mov.b64 {{%w0, %w1}}, {name}; xor.b32 %u, %u, %w0; xor.b32 %u, %u, %w1;");
        }
        for sum in (0..4 * self.kernel.chains).filter(|_| body.contains("mma")) {
            put!(self, "xor.b32 %u, %u, %m{sum};");
        }
        if body.contains("array") {
            put!(self, "add.u32 %t, %own, %zero; ld.local.u32 %t, [%t]; xor.b32 %u, %u, %t;");
        }
        put!(self, "st.global.u32 [%out], %u;\ndone:");
    }

    /// `starts` are those of its footprint in the buffers that are read and written.
    fn step(&mut self, step: Step, turn: Turn, starts: [u64; 2]) {
        let (label, chain) = (self.taken, self.taken % self.kernel.chains);
        let (x, other) = (format!("%x{chain}"), (self.taken / self.kernel.chains + chain + 1) % 4 + 4);
        self.taken += 1;
        let arm =
            |length: u32, operand: u32| format!("fma.rn.f32 {x}, {x}, %y{operand}, %y3;\n").repeat(length as usize);
        let chooser = |diverges| {
            if diverges { "add.u32 %t, %lane, %round;" } else { "shr.u32 %t, %id, 5; add.u32 %t, %t, %round;" }
        };
        match step {
            Step::Compute(form) => {
                let sums =
                    format!("{{%m{}, %m{}, %m{}, %m{}}}", 4 * chain, 4 * chain + 1, 4 * chain + 2, 4 * chain + 3);
                let (y, z, d) = (format!("%y{}", chain % 4), format!("%y{other}"), format!("%d{chain}"));
                let names = [("$x", x.as_str()), ("$y", &y), ("$z", &z), ("$d", &d), ("$e", "%e"), ("$m", &sums)];
                put!(self, "{}", names.iter().fold(form.ptx().to_owned(), |text, (from, to)| text.replace(from, to)));
            }
            Step::Barrier => put!(self, "bar.sync 0;"),
            Step::Fence => put!(self, "membar.gl;"),
            Step::Call => {
                put!(self, "{{ .param .u32 value; .param .u32 result; st.param.u32 [value], {x};");
                put!(self, "call.uni (result), callee, (value); ld.param.u32 {x}, [result]; }}");
            }
            Step::Branch { length, diverges } => {
                put!(self, "{} and.b32 %t, %t, 1; setp.eq.u32 %q, %t, 0; @%q bra else_{label};", chooser(diverges));
                put!(self, "{}bra end_{label};\nelse_{label}:\n{}end_{label}:", arm(length, 0), arm(length, 1));
            }
            Step::InnerLoop { length, diverges } => {
                put!(self, "{} and.b32 %t, %t, 3;\ninner_{label}:\n.pragma \"nounroll\";", chooser(diverges));
                put!(self, "{}sub.u32 %t, %t, 1; setp.ge.s32 %q, %t, 0; @%q bra inner_{label};", arm(length, 0));
            }
            Step::Shared { access, width, stride, sharers } => {
                put!(self, "shr.u32 %at, %lane, {}; mul.lo.u32 %at, %at, {};", sharers.ilog2(), stride * width);
                let offset = self.tile_offset(access.writes());
                self.wait_for_link(access, width);
                self.access(access, "shared", &format!("%at+{offset}"), width, &x);
            }
            Step::MatrixLoad(matrices) => {
                put!(self, "shl.b32 %at, %lane, 4;");
                let (offset, words) = (self.tile_offset(false), words(matrices));
                put!(self, "ldmatrix.sync.aligned.m8n8.x{matrices}.shared.b16 {words}, [%at+{offset}];");
                self.consume(matrices, &x);
            }
            Step::Constant(addresses) => {
                put!(self, "add.u32 %at, %round, %link; and.b32 %at, %at, 63; and.b32 %t, %lane, {};", addresses - 1);
                put!(self, "add.u32 %at, %at, %t; mov.u64 %address, table; mad.wide.u32 %address, %at, 4, %address;");
                self.access(Access::Load, "const", &format!("%address+{}", label % 128 * 4), 4, &x);
            }
            Step::Local { access, words, diverges } => {
                self.number(turn);
                put!(
                    self,
                    "add.u32 %at, %at, {}; and.b32 %at, %at, {};",
                    if diverges { "%lane" } else { "0" },
                    words - 1
                );
                put!(self, "mov.u32 %t, array; mad.lo.u32 %at, %at, 4, %t;");
                self.access(access, "local", "%at", 4, &x);
            }
            Step::Global { access, width, pattern, footprint_bytes } => {
                self.element(pattern, turn, width);
                put!(self, "mul.lo.u32 %at, %at, {width};");
                self.wait_for_link(access, width);
                let buffer = if access.writes() { "%out" } else { "%in" };
                put!(self, "and.b32 %at, %at, {}; cvt.u64.u32 %address, %at;", footprint_bytes - 1);
                put!(self, "add.u64 %address, %address, {buffer};");
                self.access(access, "global", &format!("%address+{}", starts[usize::from(access.writes())]), width, &x);
                if access == Access::Copy && turn.index + 1 == turn.count {
                    put!(self, "cp.async.commit_group; cp.async.wait_group 1;");
                }
            }
        }
    }

    /// Makes `%at` an address in shared memory that seems to change with the round, and returns an offset of its own.
    fn tile_offset(&mut self, writes: bool) -> u32 {
        put!(self, "and.b32 %t, %round, %zero; mad.lo.u32 %at, %t, 16, %at; mov.u32 %t, tile; add.u32 %at, %at, %t;");
        u32::from(writes) * SHARED_BYTES + self.taken % 16 * 128
    }

    fn wait_for_link(&mut self, access: Access, width: u32) {
        if access == Access::DependentLoad {
            put!(self, "mad.lo.u32 %at, %link, {width}, %at;");
        }
    }

    /// Leaves in `%at` how many times the thread has taken the step.
    fn number(&mut self, Turn { copy, index, count }: Turn) {
        put!(self, "mad.lo.u32 %at, %round, {}, {};", self.kernel.unroll * count, copy * count + index);
    }

    /// Leaves in `%at` the index of the thread's element.
    fn element(&mut self, pattern: Pattern, turn: Turn, width: u32) {
        self.number(if pattern == Pattern::Stencil { Turn { index: 0, count: 1, ..turn } } else { turn });
        match pattern {
            Pattern::Strided(stride) => put!(self, "mad.lo.u32 %at, %at, %all, %id; mul.lo.u32 %at, %at, {stride};"),
            Pattern::Common => put!(self, "mad.lo.u32 %at, %at, {}, %thread;", self.kernel.threads),
            Pattern::Broadcast => put!(self, "mad.lo.u32 %at, %at, %all, %id; shr.u32 %at, %at, 5;"),
            Pattern::Random(lanes) => {
                let (shift, mask) = (lanes.ilog2(), lanes - 1);
                put!(
                    self,
                    "mad.lo.u32 %at, %at, %all, %id; shr.u32 %at, %at, {shift}; mul.lo.u32 %at, %at, 0x9e3779b1;"
                );
                put!(self, "shr.u32 %t, %at, 15; xor.b32 %at, %at, %t; mul.lo.u32 %at, %at, 0x85ebca6b;");
                put!(self, "shr.u32 %at, %at, 5; and.b32 %t, %id, {mask}; mad.lo.u32 %at, %at, {lanes}, %t;");
            }
            Pattern::Rows(lanes) => {
                let (shift, mask) = (lanes.ilog2(), lanes - 1);
                put!(self, "and.b32 %t, %id, {mask}; mad.lo.u32 %at, %at, {lanes}, %t; shr.u32 %t, %id, {shift};");
                put!(self, "mad.lo.u32 %at, %t, {}, %at;", ROW_BYTES / width);
            }
            Pattern::Stencil => {
                let neighbour = NEIGHBOURS[turn.index as usize % NEIGHBOURS.len()];
                put!(self, "mad.lo.u32 %at, %at, %all, %id; add.s32 %at, %at, {neighbour};");
            }
        }
    }

    fn access(&mut self, access: Access, space: &str, address: &str, width: u32, x: &str) {
        let count = width.div_ceil(4);
        let ty = if count > 1 { format!("v{count}.u32") } else { format!("u{}", 8 * width) };
        match access {
            Access::Load | Access::DependentLoad => {
                put!(self, "ld.{space}.{ty} {}, [{address}];", if count > 1 { words(count) } else { "%w0".into() });
                self.consume(count, x);
                if access == Access::DependentLoad {
                    put!(self, "mov.u32 %link, %w0;");
                }
            }
            Access::Store => {
                let value =
                    if count > 1 { format!("{{{x}{}}}", ", %round".repeat(count as usize - 1)) } else { x.into() };
                put!(self, "st.{space}.{ty} [{address}], {value};");
            }
            Access::Atomic => put!(self, "red.{space}.add.u32 [{address}], {x};"),
            Access::Copy => {
                put!(self, "mul.lo.u32 %at, %thread, {width}; and.b32 %at, %at, 4095;");
                let (offset, level) = (self.tile_offset(true), if width == 16 { "cg" } else { "ca" });
                put!(self, "cp.async.{level}.shared.global [%at+{offset}], [{address}], {width};");
            }
        }
    }

    fn consume(&mut self, words: u32, x: &str) {
        (0..words).for_each(|word| put!(self, "xor.b32 {x}, {x}, %w{word};"));
    }
}

/// Which instance of a step it is within the loop's body.
#[derive(Clone, Copy)]
struct Turn {
    copy: u32,
    index: u32,
    count: u32,
}

fn words(count: u32) -> String {
    format!("{{{}}}", Vec::from_iter((0..count).map(|word| format!("%w{word}"))).join(", "))
}

//! Which kernels need a cooperative launch.

use std::collections::{BTreeSet, HashSet};

use gpusim_ir::{Op, Operand, Special};

use crate::Ptx;

/// What a kernel does with the address of the grid's counter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CounterUse {
    None,
    /// As `this_grid().is_valid()` does. Only its launch can tell it from an OpenCL kernel that reads its offsets.
    Looks,
    Counts,
}

impl Ptx {
    /// Whether the kernel of this PTX name, with the functions that it names, uses the counter behind `this_grid().sync()`. The driver passes
    /// its address in `%envreg1` and `%envreg2`, and only to a cooperative launch. The simulator goes by the same signs.
    pub fn needs_cooperative_launch(&self, kernel: &str) -> bool {
        self.grid_counter_use(kernel) == CounterUse::Counts
    }

    pub(crate) fn grid_counter_use(&self, kernel: &str) -> CounterUse {
        let module = self.ir();
        let mut pending =
            Vec::from_iter(module.kernels().filter(|(_, function)| function.name == kernel).map(|(id, _)| id));
        let (mut seen, mut registers, mut has_atomic) = (HashSet::new(), BTreeSet::new(), false);
        while let Some(id) = pending.pop() {
            for instruction in module.function(id).body.iter().flat_map(|body| &body.instructions) {
                has_atomic |= matches!(instruction.op, Op::Atomic(..));
                for operand in &instruction.operands {
                    match *operand {
                        Operand::Special(Special::Environment(number)) => _ = registers.insert(number),
                        Operand::Function(callee) if seen.insert(callee.index()) => pending.push(callee),
                        _ => {}
                    }
                }
            }
        }
        match (registers.into_iter().eq([1, 2]), has_atomic) {
            (false, _) => CounterUse::None,
            (true, false) => CounterUse::Looks,
            (true, true) => CounterUse::Counts,
        }
    }
}

#[test]
fn only_a_kernel_that_reaches_the_grids_counter_is_cooperative() {
    let locate = ".reg .b32 r<2>; .reg .b64 a; mov.u32 r0, %envreg2; mov.u32 r1, %envreg1; mov.b64 a, {r0, r1};";
    let arrive = "atom.add.u32 r0, [a+4], 1;";
    let text = format!(
        ".version 8.0\n.target sm_90\n.address_size 64
        .func wait() {{ {locate} {arrive} call wait; ret; }}
        .entry direct() {{ {locate} {arrive} ret; }}
        .entry calling() {{ call wait; ret; }}
        .entry looking() {{ {locate} ret; }}
        .entry opencl() {{ {locate} {arrive} mov.u32 r0, %envreg0; ret; }}"
    );
    let ptx = Ptx::parse("k.ptx", text).unwrap();
    let needs = ["direct", "calling", "looking", "opencl"].map(|kernel| ptx.needs_cooperative_launch(kernel));
    assert_eq!(needs, [true, true, false, false]);
}

//! What the assembler's instructions cost, by opcode form.

use serde::{Deserialize, Serialize};

use super::{Config, Cost, Pipe};

/// Costs of ptxas's instructions, which win over `operations`.
///
/// So a change to an operation does not reach the forms that have a row. Memory accesses take no row. A row is written
/// as `(form: "HMUL2", pipe: Multiply, passes: 1, latency_cycles: 6)`, and `gpusim-hardware calibrate` measures them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OpcodeCost {
    /// An opcode and modifiers, such as `MUFU.TANH`. The closest match counts.
    ///
    /// It is as nvdisasm prints it. A row covers every instruction with that opcode and at least those modifiers, and
    /// of several rows the one with most modifiers counts.
    pub form: String,
    /// Where it runs.
    pub pipe: Pipe,
    /// As in a `Cost`.
    pub passes: u32,
    /// As in a `Cost`.
    pub latency_cycles: u32,
}

impl OpcodeCost {
    fn covers(&self, form: &str) -> bool {
        let (mut wanted, mut parts) = (self.form.split('.'), form.split('.'));
        wanted.next() == parts.next() && wanted.all(|modifier| parts.clone().any(|part| part == modifier))
    }
}

impl Config {
    /// By the row of `opcodes` that has most of the form's modifiers, and otherwise as its operation.
    pub fn cost_of_form(&self, form: &str, of_operation: Cost) -> Cost {
        match self.opcodes.iter().filter(|row| row.covers(form)).max_by_key(|row| row.form.matches('.').count()) {
            Some(&OpcodeCost { pipe, passes, latency_cycles, .. }) => {
                Cost { pipe, passes, latency_cycles, ..of_operation }
            }
            None => of_operation,
        }
    }
}

#[test]
fn the_row_with_most_of_a_forms_modifiers_counts() {
    let mut config = super::samples::shipped("sm_90");
    let row =
        |(form, passes): (&str, u32)| OpcodeCost { form: form.into(), pipe: Pipe::Special, passes, latency_cycles: 9 };
    config.opcodes = [("I2F.F64", 3), ("I2F", 2)].map(row).into();
    let passes = |form| config.cost_of_form(form, Cost { passes: 1, ..config.operations.convert }).passes;
    assert_eq!(["I2F.RP", "I2F.U32.F64", "I2FP.F32", "F2I.F64"].map(passes), [2, 3, 1, 1]);
}

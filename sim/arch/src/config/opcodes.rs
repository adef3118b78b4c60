//! What the assembler's instructions cost, by opcode form.

use serde::{Deserialize, Serialize};

use super::{Config, Cost, Pipe};

/// The cost of the instructions that have an opcode and some modifiers, where it is not that of their operation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OpcodeCost {
    /// As nvdisasm prints it, such as `MUFU.TANH`. An instruction may have more modifiers.
    pub form: String,
    pub pipe: Pipe,
    /// How many times it goes through the pipe.
    pub passes: u32,
    /// From issue until a dependent instruction can issue.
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

//! The reuse cache, which spares an instruction the reading of a register that an earlier one has read.
//!
//! It has an entry for each of three operand positions in each of the two banks. Every read there replaces the entry:
//! with its register if the operand says `.reuse`, and otherwise with nothing.

use crate::operand::{Operand, Term};
use gpusim_ir::machine::{Class, Reg};

#[derive(Default)]
pub struct ReuseCache([[Option<Reg>; 2]; 3]);

impl ReuseCache {
    /// Takes an instruction's operands, results included, and returns those that hit, each as its first register.
    pub fn read<'a>(&mut self, operands: impl Iterator<Item = &'a Operand<'a>>) -> Vec<Reg> {
        let sources = operands.skip(1).filter(|operand| !matches!(operand.term, Term::Predicate(_) | Term::True));
        let hit = |(entries, operand): (&mut [Option<Reg>; 2], &Operand)| match operand.term {
            Term::Register(reg) if reg.class() == Class::General => {
                let held = std::mem::replace(&mut entries[reg.number() % 2], operand.is_kept.then_some(reg));
                held.filter(|&held| held == reg)
            }
            _ => None,
        };
        self.0.iter_mut().zip(sources).filter_map(hit).collect()
    }
}

#[test]
fn a_register_hits_in_the_position_that_kept_it_until_its_bank_is_read_there() {
    let mut cache = ReuseCache::default();
    let mut hits = |text: &str| {
        let operands: Option<Vec<_>> = crate::operand::operands(text).collect();
        Vec::from_iter(cache.read(operands.unwrap().iter()).into_iter().map(Reg::number))
    };
    assert!(hits("R0, R2.reuse, R5.reuse, R0").is_empty());
    assert_eq!(hits("R1, R2, R4, R5"), [2]);
    assert_eq!(hits("P0, PT, R2, R5.reuse, PT"), [5]);
    assert!(hits("R1, R2, R7, R1").is_empty());
    assert!(hits("R1, R2, R5, R1").is_empty());
}

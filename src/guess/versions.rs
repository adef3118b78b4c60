//! Which write of a register each read sees, so that a register that is used again does not join unrelated values.

use std::collections::{HashMap, HashSet};

use gpusim_ir::{Body, Function, Instruction, Op, Operand, Parameter, RegisterId};

/// Each pair of a label and a register that is written twice may need a merge. With more, no register has versions.
const MOST_MERGES: usize = 1 << 20;

/// One of a register's values. Places are indices of instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Version {
    /// What it holds when the function starts, and all along if it is written only once.
    First,
    Written(usize),
    /// Where paths meet, at a label.
    Merged(usize),
}

pub struct Versions {
    /// In order, for each register that has several values.
    writes: HashMap<RegisterId, Vec<usize>>,
    /// The places of labels, in order, each with the instructions after which it can come.
    labels: Vec<(usize, Vec<usize>)>,
    merged: HashSet<(RegisterId, usize)>,
    unjoined: Vec<(RegisterId, usize)>,
}

impl Versions {
    pub fn of(function: &Function, body: &Body) -> Self {
        let mut writes = HashMap::<_, Vec<_>>::new();
        let mut arrivals = HashMap::<_, Vec<_>>::new();
        for (place, instruction) in body.instructions.iter().enumerate() {
            written(instruction).for_each(|register| writes.entry(register).or_default().push(place));
            let targets = match &instruction.op {
                Op::Branch(label) => std::slice::from_ref(label),
                Op::BranchIndexed(labels) => labels,
                _ => &[],
            };
            for label in targets {
                arrivals.entry(body.labels[label.index()].instruction).or_default().push(place);
            }
        }
        writes.retain(|&register, places| {
            places.len() > 1 || function.parameters.contains(&Parameter::Register(register))
        });
        if writes.len().saturating_mul(arrivals.len()) > MOST_MERGES {
            writes.clear();
        }
        let mut labels: Vec<_> = arrivals.into_iter().collect();
        labels.sort_unstable();
        for (place, from) in &mut labels {
            from.extend(place.checked_sub(1).filter(|&before| falls_through(&body.instructions[before])));
        }
        Versions { writes, labels, merged: HashSet::new(), unjoined: Vec::new() }
    }

    pub fn write(&self, register: RegisterId, place: usize) -> Version {
        if self.writes.contains_key(&register) { Version::Written(place) } else { Version::First }
    }

    pub fn read(&mut self, register: RegisterId, place: usize) -> Version {
        self.latest(register, place, place)
    }

    /// A merge that was read, with the versions that meet in it. Giving it may call for more.
    pub fn next_merge(&mut self) -> Option<(RegisterId, Version, Vec<Version>)> {
        let (register, label) = self.unjoined.pop()?;
        let (place, from) = self.labels[label].clone();
        let mut sources: Vec<_> = from.into_iter().map(|last| self.latest(register, last, last + 1)).collect();
        sources.extend((place == 0).then_some(Version::First));
        Some((register, Version::Merged(place), sources))
    }

    /// The last write before `end`, unless a label lies between that and the instruction at `place`.
    fn latest(&mut self, register: RegisterId, place: usize, end: usize) -> Version {
        let Some(writes) = self.writes.get(&register) else { return Version::First };
        let write = writes[..writes.partition_point(|&write| write < end)].last().copied();
        let label = self.labels.partition_point(|&(start, _)| start <= place).checked_sub(1);
        match label.filter(|&label| write.is_none_or(|write| write < self.labels[label].0)) {
            Some(label) => {
                if self.merged.insert((register, label)) {
                    self.unjoined.push((register, label));
                }
                Version::Merged(self.labels[label].0)
            }
            None => write.map_or(Version::First, Version::Written),
        }
    }
}

fn written(instruction: &Instruction) -> impl Iterator<Item = RegisterId> {
    let returned = match instruction.op {
        Op::Call { arguments } => &instruction.operands[1 + arguments..],
        _ => &[],
    };
    let returned = returned.iter().filter_map(|operand| match *operand {
        Operand::Register(register) => Some(register),
        _ => None,
    });
    instruction.results.iter().flatten().copied().chain(returned)
}

fn falls_through(instruction: &Instruction) -> bool {
    instruction.guard.is_some()
        || !matches!(instruction.op, Op::Branch(_) | Op::BranchIndexed(_) | Op::Return | Op::Exit | Op::Trap)
}

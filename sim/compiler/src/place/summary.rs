//! What can be placed, where each thing is, and why those in local memory are there.

use std::fmt;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::trace::Obstacle;
use super::{Binding, Names, Placement};
use crate::function::RegisterOrigin;
use gpusim_ir::{Home, Space};

/// A variable, or a register that is in local memory for some of its life.
#[derive(Clone, Debug, Serialize)]
pub struct Placeable {
    pub name: String,
    pub scope: Owner,
    /// Absent if it is sized at launch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
    pub home: Home,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why_local: Option<Reason>,
    /// An instruction that keeps it from moving to another space.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_by: Option<Obstacle>,
    /// It is one of the PTX's registers.
    #[serde(skip)]
    pub is_register: bool,
    /// Set where addressable registers could hold it.
    #[serde(skip)]
    pub addressable: Option<Addressable>,
}

#[derive(Clone, Copy, Debug)]
pub struct Addressable {
    /// In the kernel's frame; `None` for the scratch that is sized at launch.
    pub offset: Option<u32>,
    pub is_required: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Owner {
    Thread,
    Block,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Reason {
    pub cause: Cause,
    pub ptx_line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    DynamicIndex,
    AddressEscapes,
    MixedPointer,
    Pressure,
    IrregularAccess,
    GenericAccess,
    RestOfFrame,
    ReadBeforeWritten,
    CalledFunction,
    SizedAtLaunch,
    Requested,
    DebugBuild,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.ptx_line;
        match self.cause {
            Cause::DynamicIndex => write!(f, "a dynamic index at PTX line {line}"),
            Cause::AddressEscapes => write!(f, "its address escapes at PTX line {line}"),
            Cause::MixedPointer => write!(f, "a pointer at PTX line {line} may point to it or to something else"),
            Cause::Pressure => write!(f, "register pressure at PTX line {line}"),
            Cause::IrregularAccess => {
                write!(f, "an access at PTX line {line} that is volatile, or not of its whole words")
            }
            Cause::GenericAccess => write!(f, "a generic access at PTX line {line}, as unoptimised code has"),
            Cause::RestOfFrame => write!(f, "PTX line {line} keeps the whole frame in memory"),
            Cause::ReadBeforeWritten => f.write_str("some of the frame may be read before it is written"),
            Cause::CalledFunction => f.write_str("it is in the frame of a called function"),
            Cause::SizedAtLaunch => f.write_str("it is sized at launch"),
            Cause::DebugBuild => f.write_str("a debug build leaves it there"),
            Cause::Requested => f.write_str("it was placed there"),
        }
    }
}

/// `in_local` has everything that is in local memory, the first reason for each being the one that counts.
pub fn placeables(placement: &Placement, in_local: &[(RegisterOrigin, Reason)], names: Names) -> Vec<Placeable> {
    let reasons: FxHashMap<_, _> = in_local.iter().rev().copied().collect();
    let mut variables: Vec<_> = placement.objects.iter().collect();
    variables.sort_by_key(|(_, object)| (object.variables[0], object.frame));
    let variables = variables.into_iter().map(|(id, object)| {
        let why_local = reasons.get(&RegisterOrigin::Variable(id)).copied();
        let offset = match (object.frame, placement.arrangement.bindings[id.0]) {
            (None, _) => Some(None),
            (Some((function, lowered)), Binding::Shifted(shift)) if function == names.functions[0] => {
                shift.constant().map(|shift| Some(shift.wrapping_add(lowered as u32)))
            }
            _ => None,
        };
        let is_in_memory = why_local.is_some_and(|reason| !matches!(reason.cause, Cause::Requested | Cause::Pressure));
        let is_required = placement.hints[id.0] == Some(Home::Register);
        Placeable {
            name: names.of(RegisterOrigin::Variable(id)),
            scope: if object.space == Space::Local { Owner::Thread } else { Owner::Block },
            bytes: object.bytes,
            home: match placement.homes[id.0] {
                Home::Local | Home::Register => why_local.map_or(Home::Register, |_| Home::Local),
                home => home,
            },
            why_local,
            held_by: placement.obstacles[id.0],
            is_register: false,
            addressable: offset.filter(|_| is_in_memory).map(|offset| Addressable { offset, is_required }),
        }
    });
    let mut registers: Vec<_> = reasons.iter().collect();
    registers.sort_by_key(|&(&source, _)| source);
    let registers = registers.into_iter().filter_map(|(&source, &reason)| {
        let RegisterOrigin::Register(function, register) = source else { return None };
        Some(Placeable {
            name: names.of(source),
            scope: Owner::Thread,
            bytes: Some(4 * names.module.function(function).registers[register.index()].ty.words() as u64),
            home: Home::Local,
            why_local: Some(reason),
            held_by: None,
            is_register: true,
            addressable: None,
        })
    });
    variables.chain(registers).collect()
}

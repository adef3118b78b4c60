//! What a profile's kinds of things are called.

use crate::Space;
use crate::report::{AccessKind, Stall};

pub fn stall_name(reason: Stall) -> &'static str {
    match reason {
        Stall::Issuing => "issuing",
        Stall::NotSelected => "not selected",
        Stall::Dependency => "arithmetic results",
        Stall::Memory => "memory",
        Stall::OnChipMemory => "on-chip memory",
        Stall::PipeBusy => "busy pipe",
        Stall::LoadStoreQueue => "load-store queue",
        Stall::LinkQueue => "link queue",
        Stall::Barrier => "barrier",
        Stall::Mbarrier => "mbarrier",
        Stall::TensorCores => "tensor cores",
        Stall::Branch => "branch",
        Stall::InstructionFetch => "instruction fetch",
        Stall::Fence => "fence",
        Stall::Sleep => "sleep",
        Stall::Drain => "drain",
        _ => "other",
    }
}

/// Such as "global store".
pub fn access_name(space: Space, kind: AccessKind) -> String {
    match (space, kind) {
        (_, AccessKind::Texture) => "texture fetch".into(),
        (Space::Const, _) => "constant load".into(),
        _ => format!("{space} {kind:?}").to_lowercase(),
    }
}

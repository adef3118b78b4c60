//! Instructions that exchange values among the lanes of a warp.

use gpusim_ir::{AtomicOp, Op, Operand, ShuffleMode, Type, VoteMode, WarpOp};

use super::{Decoded, Decoder, UNSUPPORTED, atomic, require};

impl Decoder<'_, '_> {
    /// Reads the member mask, which only the `.sync` forms have.
    fn with_members(&mut self, is_sync: bool, op: WarpOp) -> Decoded {
        if is_sync {
            self.source(Type::B32)?;
        } else {
            self.operands.push(Operand::Immediate(0));
        }
        Ok(Op::Warp(op))
    }

    pub(super) fn shuffle(&mut self) -> Decoded {
        use ShuffleMode::*;
        let is_sync = self.suffixes.flag("sync");
        let mode = self.suffixes.choice(&[("up", Up), ("down", Down), ("bfly", Butterfly), ("idx", Index)]);
        let (mode, ty) = mode.zip(self.suffixes.ty(&[Type::B32])).ok_or(UNSUPPORTED)?;
        self.result(ty)?;
        self.paired_predicate()?;
        (0..3).try_for_each(|_| self.source(ty))?;
        self.with_members(is_sync, WarpOp::Shuffle(mode))
    }

    pub(super) fn vote(&mut self) -> Decoded {
        use VoteMode::*;
        let is_sync = self.suffixes.flag("sync");
        let mode = self.suffixes.choice(&[("all", All), ("any", Any), ("uni", Uniform), ("ballot", Ballot)]);
        let ty = if mode == Some(Ballot) { Type::B32 } else { Type::Pred };
        let (mode, ty) = mode.zip(self.suffixes.ty(&[ty])).ok_or(UNSUPPORTED)?;
        self.result(ty)?;
        self.source(Type::Pred)?;
        self.with_members(is_sync, WarpOp::Vote(mode))
    }

    pub(super) fn match_lanes(&mut self) -> Decoded {
        require(self.suffixes.flag("sync"))?;
        let needs_all = self.suffixes.choice(&[("any", false), ("all", true)]);
        let (needs_all, ty) = needs_all.zip(self.suffixes.ty(&[Type::B32, Type::B64])).ok_or(UNSUPPORTED)?;
        self.result(Type::B32)?;
        if needs_all {
            self.paired_predicate()?;
        }
        self.source(ty)?;
        self.with_members(true, if needs_all { WarpOp::MatchAll(ty) } else { WarpOp::MatchAny(ty) })
    }

    pub(super) fn reduce(&mut self) -> Decoded {
        require(self.suffixes.flag("sync"))?;
        let op = self.suffixes.choice(&atomic::OPERATIONS).ok_or(UNSUPPORTED)?;
        let ty = self.suffixes.ty(match op {
            AtomicOp::Add | AtomicOp::Min | AtomicOp::Max => &[Type::U32, Type::S32],
            AtomicOp::And | AtomicOp::Or | AtomicOp::Xor => &[Type::B32],
            _ => &[],
        });
        let ty = ty.ok_or(UNSUPPORTED)?;
        self.result(ty)?;
        self.source(ty)?;
        self.with_members(true, WarpOp::Reduce(op, ty))
    }

    pub(super) fn elect(&mut self) -> Decoded {
        require(self.suffixes.flag("sync"))?;
        self.result(Type::B32)?;
        self.paired_predicate()?;
        self.with_members(true, WarpOp::Elect)
    }

    pub(super) fn active_mask(&mut self) -> Decoded {
        let ty = self.suffixes.ty(&[Type::B32]).ok_or(UNSUPPORTED)?;
        self.result(ty)?;
        self.with_members(false, WarpOp::ActiveMask)
    }
}

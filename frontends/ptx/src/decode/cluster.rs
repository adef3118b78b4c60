//! Instructions for the blocks of a cluster.

use gpusim_ir::{Arithmetic, AsyncOp, AtomicOp, Compare, Op, Opcode, Operand, RegisterId, Scope, Space, Special, Type};

use super::atomic::OPERATIONS;
use super::memory::MAX_ACCESS_BYTES;
use super::operands::Width;
use super::{Decoded, Decoder, UNSUPPORTED, require};

impl Decoder<'_, '_> {
    pub(super) fn has_clusters(&mut self) -> RegisterId {
        let differs = Arithmetic::new(Opcode::Setp { compare: Compare::Ne, combine: None, paired: false }, Type::U32);
        self.compute(
            Op::Arithmetic(differs),
            Type::Pred,
            vec![Operand::Special(Special::HasClusters), Operand::Immediate(0)],
        )
    }

    pub(super) fn cluster_barrier(&mut self) -> Decoded {
        self.suffixes.flag("aligned");
        if self.suffixes.flag("wait") {
            self.suffixes.flag("acquire");
            return Ok(Op::Async(AsyncOp::ClusterWait));
        }
        let releases = self.suffixes.flag("release") || !self.suffixes.flag("relaxed");
        require(self.suffixes.flag("arrive") && self.suffixes.is_empty())?;
        if releases {
            self.emit(Op::Fence(Scope::Gpu));
        }
        Ok(Op::Async(AsyncOp::ClusterArrive))
    }

    /// The type of the address of `mapa` or `getctarank`.
    fn cluster_address_type(&mut self) -> Decoded<Type> {
        self.suffixes.flag("shared::cluster");
        self.suffixes.ty(&[Type::U32, Type::U64]).ok_or(UNSUPPORTED)
    }

    pub(super) fn map_to_block(&mut self) -> Decoded {
        let ty = self.cluster_address_type()?;
        self.result(ty)?;
        self.source(ty)?;
        self.source(Type::U32)?;
        Ok(Op::MapToBlock(ty))
    }

    pub(super) fn block_of_address(&mut self) -> Decoded {
        let ty = self.cluster_address_type()?;
        self.result(Type::U32)?;
        self.source(ty)?;
        Ok(Op::BlockOfAddress(ty))
    }

    /// `st.async` and `red.async`
    pub(super) fn remote_store(&mut self) -> Decoded {
        use {AtomicOp::*, Type::*};
        let space = self.space_among(&[Space::Shared])?;
        require(self.suffixes.flag("mbarrier::complete_tx::bytes"))?;
        self.suffixes.flag("cluster");
        let (reduction, types, elements): (_, &[Type], _) = if self.opcode.text == "red" {
            self.suffixes.flag("relaxed");
            match self.suffixes.choice(&OPERATIONS[..8]).ok_or(UNSUPPORTED)? {
                Add => (Some(Add), &[U32, S32, U64, S64], 1),
                op @ (Min | Max) => (Some(op), &[U32, S32], 1),
                op @ (Increment | Decrement) => (Some(op), &[U32], 1),
                op => (Some(op), &[B32], 1),
            }
        } else {
            self.suffixes.flag("weak");
            (
                None,
                &[B32, B64, U32, U64, S32, S64, F32, F64],
                self.suffixes.choice(&[("v2", 2), ("v4", 4)]).unwrap_or(1),
            )
        };
        let ty = self.suffixes.ty(types).ok_or(UNSUPPORTED)?;
        require(ty.bytes() * u32::from(elements) <= MAX_ACCESS_BYTES)?;
        let address = self.shared_address(space)?;
        self.sources(elements.into(), ty, Width::Exact)?;
        let mbarrier = self.shared_address(space)?;
        self.operands.splice(..0, [address, mbarrier]);
        Ok(Op::Async(AsyncOp::RemoteStore { ty, elements, reduction }))
    }

    fn shared_address(&mut self, space: Space) -> Decoded<Operand> {
        let address = self.whole_address(space)?;
        Ok(if space == Space::Shared {
            address
        } else {
            self.converted(Op::FromGeneric(Space::Shared, Type::U64), address)
        })
    }
}

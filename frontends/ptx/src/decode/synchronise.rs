//! Fences, barriers and mbarriers.

use gpusim_ir::{Access, AsyncOp, Barrier, MbarrierOp, Op, Operand, Order, Scope, Space, Type, WarpOp};

use super::operands::Width;
use super::{Decoded, Decoder, UNSUPPORTED, require};
use crate::error::fail;

const BARRIERS: u64 = 16;

impl Decoder<'_, '_> {
    pub(super) fn fence(&mut self) -> Decoded {
        if self.suffixes.flag("proxy") {
            return self.proxy_fence();
        }
        // These order only what is in order here anyway, and the chip has no instruction for them.
        if self.suffixes.ignore(&["mbarrier_init", "sync_restrict::shared::cluster"]) {
            return require(self.suffixes.ignore(&["release", "acquire"]) && self.suffixes.flag("cluster"))
                .map(|()| Op::Nop);
        }
        if self.suffixes.flag("sync_restrict::shared::cta") {
            require(self.suffixes.flag("release") && self.suffixes.flag("cluster"))?;
            return self.fence_before_async(Some(Scope::Block));
        }
        let scope = if self.opcode.text == "membar" {
            self.suffixes.choice(&[("cta", Scope::Block), ("gl", Scope::Gpu), ("sys", Scope::System)])
        } else {
            self.suffixes.ignore(&["sc", "acq_rel", "acquire", "release"]);
            self.scope()
        };
        scope.map(Op::Fence).ok_or(UNSUPPORTED)
    }

    fn proxy_fence(&mut self) -> Decoded {
        if self.suffixes.flag("alias") {
            Ok(Op::Fence(Scope::Gpu))
        } else if self.suffixes.flag("tensormap::generic") {
            self.tensor_map_fence()
        } else if self.suffixes.flag("async::generic") {
            self.fence()
        } else {
            require(self.suffixes.flag("async"))?;
            let reaches =
                [("global", None), ("shared::cta", Some(Scope::Block)), ("shared::cluster", Some(Scope::Gpu))];
            let scope = self.suffixes.choice(&reaches).unwrap_or(Some(Scope::Gpu));
            self.fence_before_async(scope)
        }
    }

    fn fence_before_async(&mut self, scope: Option<Scope>) -> Decoded {
        require(self.suffixes.is_empty())?;
        scope.into_iter().for_each(|scope| self.emit(Op::Fence(scope)));
        Ok(Op::Async(AsyncOp::ProxyFence))
    }

    pub(super) fn barrier(&mut self) -> Decoded {
        if self.suffixes.flag("cluster") {
            return self.cluster_barrier();
        }
        if self.suffixes.flag("warp") {
            require(self.suffixes.flag("sync"))?;
            self.source(Type::B32)?;
            return Ok(Op::Warp(WarpOp::Sync));
        }
        self.suffixes.flag("cta");
        self.suffixes.flag("aligned");
        if self.suffixes.flag("red") {
            return self.reducing_barrier();
        }
        let barrier =
            self.suffixes.choice(&[("sync", Barrier::Sync), ("arrive", Barrier::Arrive)]).ok_or(UNSUPPORTED)?;
        self.barrier_number()?;
        if barrier == Barrier::Arrive { self.source(Type::U32) } else { self.source_or(Type::U32, 0) }?;
        Ok(Op::Barrier(barrier))
    }

    fn barrier_number(&mut self) -> Decoded<()> {
        let number = self.vector(1)?;
        self.push_sources(&number, Type::U32, Width::Exact)?;
        if let [Operand::Immediate(given @ BARRIERS..)] = self.operands[..] {
            fail!(number[0].at, "barrier {given} does not exist: they are numbered from 0 to {}", BARRIERS - 1);
        }
        Ok(())
    }

    fn reducing_barrier(&mut self) -> Decoded {
        let reductions = [
            ("popc", (Barrier::Count, Type::U32)),
            ("and", (Barrier::All, Type::Pred)),
            ("or", (Barrier::Any, Type::Pred)),
        ];
        let (barrier, ty) = self.suffixes.choice(&reductions).ok_or(UNSUPPORTED)?;
        self.suffixes.ty(&[ty]).ok_or(UNSUPPORTED)?;
        self.result(ty)?;
        self.barrier_number()?;
        if self.operands_left() > 1 {
            self.source(Type::U32)?;
        } else {
            self.operands.push(Operand::Immediate(0));
        }
        self.source(Type::Pred)?;
        Ok(Op::Barrier(barrier))
    }

    fn mbarrier_access(&mut self, order: Order) -> Decoded<Access> {
        let space = self.space_among(&[Space::Shared])?;
        let ty = self.suffixes.ty(&[Type::B64]).ok_or(UNSUPPORTED)?;
        let order = self.order().unwrap_or(order);
        Ok(Access { order, scope: self.scope().unwrap_or(Scope::Block), ..Access::plain(space, ty) })
    }

    pub(super) fn mbarrier(&mut self) -> Decoded {
        let action = self.suffixes.take(Some).ok_or(UNSUPPORTED)?;
        let mut access = self.mbarrier_access(match action {
            "arrive" | "arrive_drop" => Order::Release,
            "test_wait" | "try_wait" => Order::Acquire,
            _ => Order::Weak,
        })?;
        let op = match action {
            "init" => {
                access.offset = self.address(access.space)?;
                self.source(Type::U32)?;
                MbarrierOp::Init
            }
            "inval" => {
                access.offset = self.address(access.space)?;
                MbarrierOp::Invalidate
            }
            "arrive" | "arrive_drop" => {
                self.suffixes.flag("noComplete");
                let expects_bytes = self.suffixes.flag("expect_tx");
                self.result(Type::B64)?;
                access.offset = self.address(access.space)?;
                self.source_or(Type::U32, 1)?;
                if expects_bytes {
                    let (state, address) = (std::mem::take(&mut self.results), self.operands[0]);
                    self.emit(Op::Mbarrier(access, MbarrierOp::Transaction { completes: false }));
                    (self.results, self.operands) = (state, vec![address, Operand::Immediate(1)]);
                }
                MbarrierOp::Arrive { drops: action == "arrive_drop" }
            }
            "expect_tx" | "complete_tx" => {
                access.offset = self.address(access.space)?;
                self.source(Type::U32)?;
                MbarrierOp::Transaction { completes: action == "complete_tx" }
            }
            "test_wait" | "try_wait" => {
                let by_parity = self.suffixes.flag("parity");
                self.result(Type::Pred)?;
                access.offset = self.address(access.space)?;
                self.source(if by_parity { Type::U32 } else { Type::B64 })?;
                if action == "try_wait" && self.has_operand() {
                    // How long the thread may be suspended.
                    self.unused_source(Type::U32)?;
                }
                MbarrierOp::Test { by_parity, suspends: action == "try_wait" }
            }
            "pending_count" => {
                self.result(Type::U32)?;
                self.source(Type::B64)?;
                MbarrierOp::PendingCount
            }
            _ => return Err(UNSUPPORTED),
        };
        Ok(Op::Mbarrier(access, op))
    }

    /// `cp.async.mbarrier.arrive`
    pub(super) fn async_arrive(&mut self) -> Decoded {
        require(self.suffixes.flag("arrive"))?;
        let increments = !self.suffixes.flag("noinc");
        let mut access = self.mbarrier_access(Order::Weak)?;
        access.offset = self.address(access.space)?;
        Ok(Op::Mbarrier(access, MbarrierOp::AsyncArrive { increments }))
    }
}

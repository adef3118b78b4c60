//! Loads, stores, prefetches, asynchronous copies and cache hints.

use gpusim_ir::{Access, AsyncCopy, CacheHint, Op, Operand, Order, Scope, Space, Type};

use super::operands::Width;
use super::{Decoded, Decoder, UNSUPPORTED, require};
use crate::error::fail;

/// The most that one lane moves at once, up to sm_90.
pub const MAX_ACCESS_BYTES: u32 = 16;

const L2_PREFETCH_SIZES: [&str; 3] = ["L2::64B", "L2::128B", "L2::256B"];
const L2_PRIORITIES: [&str; 3] = ["L2::evict_normal", "L2::evict_first", "L2::evict_last"];

impl Decoder<'_, '_> {
    pub(super) fn load(&mut self) -> Decoded {
        let mut access = self.access()?;
        require(matches!(access.order, Order::Weak | Order::Relaxed | Order::Acquire))?;
        let is_read_only = self.opcode.text == "ldu" || self.suffixes.flag("nc");
        require(
            !is_read_only || (access.order == Order::Weak && matches!(access.space, Space::Global | Space::Generic)),
        )?;
        access.cache = self.cache_hint(
            access.order,
            &[
                ("ca", CacheHint::AllLevels),
                ("cg", CacheHint::L2Only),
                ("cv", CacheHint::L2Only),
                ("cs", CacheHint::Streaming),
                ("lu", CacheHint::Streaming),
            ],
        );
        if is_read_only && access.cache == CacheHint::Default {
            access.cache = CacheHint::ReadOnly;
        }
        self.suffixes.ignore(&L2_PREFETCH_SIZES);
        let has_policy = self.suffixes.flag("L2::cache_hint");
        self.results(access.elements.into(), access.ty, Width::AtLeast)?;
        access.offset = self.address(access.space)?;
        self.cache_policy(has_policy)?;
        Ok(Op::Load(access))
    }

    pub(super) fn store(&mut self) -> Decoded {
        let mut access = self.access()?;
        require(matches!(access.order, Order::Weak | Order::Relaxed | Order::Release) && access.space != Space::Const)?;
        access.cache = self.cache_hint(
            access.order,
            &[
                ("wb", CacheHint::Default),
                ("wt", CacheHint::Default),
                ("cg", CacheHint::L2Only),
                ("cs", CacheHint::Streaming),
            ],
        );
        let has_policy = self.suffixes.flag("L2::cache_hint");
        access.offset = self.address(access.space)?;
        self.sources(access.elements.into(), access.ty, Width::AtLeast)?;
        self.cache_policy(has_policy)?;
        Ok(Op::Store(access))
    }

    fn access(&mut self) -> Decoded<Access> {
        use Type::*;
        let (ty, elements) = if self.suffixes.flag("b128") {
            (B64, 2)
        } else {
            let ty = self.suffixes.ty(&[B8, B16, B32, B64, U8, U16, U32, U64, S8, S16, S32, S64, F32, F64]);
            (ty.ok_or(UNSUPPORTED)?, self.suffixes.choice(&[("v2", 2), ("v4", 4)]).unwrap_or(1))
        };
        let mut access = Access { elements, ..Access::plain(self.space(), ty) };
        require(access.bytes() <= MAX_ACCESS_BYTES)?;
        if self.suffixes.flag("volatile") {
            // The ISA makes a volatile access the same as a relaxed one at system scope.
            (access.order, access.scope) = (Order::Relaxed, Scope::System);
        } else if !self.suffixes.flag("weak") {
            access.order = self.order().unwrap_or(Order::Weak);
            require(!self.suffixes.flag("mmio") || access.order == Order::Relaxed)?;
            if access.order != Order::Weak {
                require(matches!(access.space, Space::Generic | Space::Global | Space::Shared | Space::Block))?;
                access.scope = self.scope().ok_or(UNSUPPORTED)?;
            }
        }
        Ok(access)
    }

    pub(super) fn order(&mut self) -> Option<Order> {
        self.suffixes.choice(&[
            ("relaxed", Order::Relaxed),
            ("acquire", Order::Acquire),
            ("release", Order::Release),
            ("acq_rel", Order::AcquireRelease),
        ])
    }

    pub(super) fn scope(&mut self) -> Option<Scope> {
        self.suffixes.choice(&[
            ("cta", Scope::Block),
            ("cluster", Scope::Gpu),
            ("gpu", Scope::Gpu),
            ("sys", Scope::System),
        ])
    }

    /// One of the instruction's cache operators, which only weak accesses have, or else an eviction priority.
    fn cache_hint(&mut self, order: Order, operators: &[(&str, CacheHint)]) -> CacheHint {
        self.suffixes.ignore(&L2_PRIORITIES);
        let priorities = [
            ("L1::evict_normal", CacheHint::Default),
            ("L1::evict_last", CacheHint::Default),
            ("L1::evict_unchanged", CacheHint::Default),
            ("L1::evict_first", CacheHint::Streaming),
            ("L1::no_allocate", CacheHint::L2Only),
        ];
        let operators = if order == Order::Weak { operators } else { &[] };
        self.suffixes.choice(operators).or_else(|| self.suffixes.choice(&priorities)).unwrap_or(CacheHint::Default)
    }

    pub(super) fn cache_policy(&mut self, is_expected: bool) -> Decoded<()> {
        if is_expected { self.unused_source(Type::B64) } else { Ok(()) }
    }

    pub(super) fn prefetch(&mut self) -> Decoded {
        if self.suffixes.flag("tensormap") {
            return self.prefetch_tensor_map();
        }
        let space = self.space_among(&[Space::Global, Space::Local])?;
        let level = self.suffixes.choice(&[("L1", CacheHint::AllLevels), ("L2", CacheHint::L2Only)]);
        let cache = level.or_else(|| self.suffixes.ignore(&L2_PRIORITIES).then_some(CacheHint::L2Only));
        let cache = cache.ok_or(UNSUPPORTED)?;
        Ok(Op::Prefetch(Access { cache, offset: self.address(space)?, ..Access::plain(space, Type::B8) }))
    }

    pub(super) fn async_copy(&mut self) -> Decoded {
        require(self.suffixes.flag("async"))?;
        if self.suffixes.flag("bulk") {
            self.bulk()
        } else if self.suffixes.flag("commit_group") {
            Ok(Op::AsyncCommit)
        } else if self.suffixes.flag("wait_group") {
            Ok(Op::AsyncWait(self.literal()?.try_into().map_err(|_| UNSUPPORTED)?))
        } else if self.suffixes.flag("wait_all") {
            require(self.suffixes.is_empty())?;
            self.emit(Op::AsyncCommit);
            Ok(Op::AsyncWait(0))
        } else if self.suffixes.flag("mbarrier") {
            self.async_arrive()
        } else {
            self.copy_to_shared()
        }
    }

    fn copy_to_shared(&mut self) -> Decoded {
        let cache =
            self.suffixes.choice(&[("ca", CacheHint::AllLevels), ("cg", CacheHint::L2Only)]).ok_or(UNSUPPORTED)?;
        require(self.space() == Space::Shared && self.space() == Space::Global)?;
        self.suffixes.ignore(&L2_PREFETCH_SIZES);
        let has_policy = self.suffixes.flag("L2::cache_hint");
        let shared_offset = self.address(Space::Shared)?;
        let global_offset = self.address(Space::Global)?;
        let bytes = self.literal()?;
        if !matches!((bytes, cache), (16, _) | (4 | 8, CacheHint::AllLevels)) {
            fail!(self.opcode.at, "`{}` cannot copy {bytes} bytes", self.name());
        }
        let mut has_ignore_predicate = false;
        if self.operands_left() > usize::from(has_policy) {
            let size = self.vector(1)?;
            has_ignore_predicate = self.is_predicate(size[0]);
            self.push_sources(&size, if has_ignore_predicate { Type::Pred } else { Type::U32 }, Width::Exact)?;
        } else {
            self.operands.push(Operand::Immediate(bytes));
        }
        self.cache_policy(has_policy)?;
        Ok(Op::AsyncCopy(AsyncCopy {
            bytes: bytes as u8,
            shared_offset,
            global_offset,
            cache,
            has_ignore_predicate,
            has_size_in_address: false,
        }))
    }

    pub(super) fn create_policy(&mut self) -> Decoded {
        self.suffixes.ty(&[Type::B64]).ok_or(UNSUPPORTED)?;
        self.suffixes.take_all();
        self.result(Type::B64)?;
        self.hint()
    }

    /// An instruction that changes no result, whatever its suffixes and operands.
    pub(super) fn hint(&mut self) -> Decoded {
        self.suffixes.take_all();
        self.parser.tokens.skip_operands();
        Ok(Op::Nop)
    }
}

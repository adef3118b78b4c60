//! Instructions and their operands.

use super::{
    Access, Arithmetic, AsyncCopy, AsyncOp, AtomicOp, Axis, Barrier, FunctionId, Home, LabelId, MatrixOp, MbarrierOp,
    Position, RegisterId, Scope, Space, SurfaceAddress, SurfaceOp, TextureFetch, TextureQuery, Type, VariableId,
    WarpOp,
};

/// One PTX instruction. The front end guarantees the operand counts that [`Op`] documents, that predicates stand
/// exactly where predicates belong, and that no register is narrower than the value it gives or takes
/// (addresses aside, which may be 16, 32 or 64 bits wide).
#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    pub guard: Option<Guard>,
    pub op: Op,
    /// `None` is the sink `_`, or an optional result that was left out.
    pub results: Vec<Option<RegisterId>>,
    pub operands: Vec<Operand>,
    pub position: Position,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guard {
    pub predicate: RegisterId,
    pub negated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(RegisterId),
    /// `!p`
    Not(RegisterId),
    /// The value's bits in the type that the instruction reads; 0 or 1 for a predicate.
    Immediate(u64),
    Special(Special),
    /// A variable's address in its own space, plus an offset. As the address of a generic access, its generic address.
    Variable(VariableId, i64),
    Function(FunctionId),
}

/// What an instruction does. Below, `[…]` lists results and `(…)` operands.
#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    /// As [`Arithmetic::result_types`] and [`Arithmetic::operand_types`] give them.
    Arithmetic(Arithmetic),
    /// `[d] (a)`. A move of vectors is one `Move` per element.
    Move(Type),
    /// `[d] (2 or 4 parts, lowest first)`, with the type of the whole.
    Pack(Type),
    /// `[2 or 4 parts, lowest first] (a)`, with the type of the whole.
    Unpack(Type),
    /// `cvta.space`: `[d] (a)`, with the type of the address.
    ToGeneric(Space, Type),
    /// `cvta.to.space`: `[d] (a)`, with the type of the address.
    FromGeneric(Space, Type),
    /// `isspacep`: `[p] (a)`
    IsSpace(Space),
    /// `isspacep.shared::cluster`: `[p] (a)`
    IsInCluster,
    /// `mapa`: `[d] (a, rank)`, with the type of the address, which is a shared or a generic one.
    MapToBlock(Type),
    /// `getctarank`: `[rank] (a)`, with the type of the address.
    BlockOfAddress(Type),
    /// `ld` and `ldu`: `[one per element] (address)`
    Load(Access),
    /// `(address, one per element)`
    Store(Access),
    /// `atom`, or `red` with every result `None`: `[one per element] (address, b per element, c for cas)`
    Atomic(Access, AtomicOp),
    /// `(address)`
    Prefetch(Access),
    /// `membar` and `fence`
    Fence(Scope),
    /// `cp.async`: `(shared address, global address, source bytes as u32 or the ignore-source predicate)`
    AsyncCopy(AsyncCopy),
    /// `cp.async.commit_group`
    AsyncCommit,
    /// `cp.async.wait_group N`. `wait_all` is a commit and then a wait for 0.
    AsyncWait(u32),
    /// The access gives the object's space and offset.
    Mbarrier(Access, MbarrierOp),
    Async(AsyncOp),
    Texture(TextureFetch),
    TextureQuery(TextureQuery),
    Surface(SurfaceAddress, SurfaceOp),
    Warp(WarpOp),
    Matrix(MatrixOp),
    Barrier(Barrier),
    Branch(LabelId),
    /// `brx.idx`: `(index)`
    BranchIndexed(Vec<LabelId>),
    /// `(callee, arguments…, results…)`. The callee is a function or a register; an argument is a `.param` variable,
    /// a register or an immediate; a result is a `.param` variable or a register. `Instruction::results` is empty.
    Call {
        arguments: usize,
    },
    /// `[local address] (bytes)`, both of this type.
    Alloca {
        ty: Type,
        align: u32,
    },
    /// `[d]`
    StackSave(Type),
    /// `(a)`
    StackRestore(Type),
    Return,
    Exit,
    /// `trap` and `brkpt`
    Trap,
    /// `nanosleep`: `(nanoseconds)`
    Sleep,
    /// `.pragma "gpusim.register %r"` or `gpusim.local`: `(register)`. With `[%r]` it is about what the register points to.
    Mark {
        home: Home,
        is_pointer: bool,
    },
    /// A hint with no effect here. Its results, as of `createpolicy`, are zero.
    Nop,
    /// The instruction's full name. It stops only the kernels that use it, and has no results or operands.
    Unsupported(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Special {
    ThreadIndex(Axis),
    BlockSize(Axis),
    BlockIndex(Axis),
    GridSize(Axis),
    /// `%clusterid`
    ClusterIndex(Axis),
    /// `%nclusterid`
    Clusters(Axis),
    /// `%cluster_ctaid`
    BlockInCluster(Axis),
    /// `%cluster_nctaid`
    ClusterSize(Axis),
    /// One over that, as a float that is rounded up. The chip's code divides by it.
    ClusterSizeReciprocal(Axis),
    /// `%cluster_ctarank`
    ClusterRank,
    /// `%cluster_nctarank`
    ClusterBlocks,
    /// `%is_explicit_cluster`, as 0 or 1.
    HasClusters,
    Lane,
    WarpSlot,
    /// The chip's `SR_VIRTID`, which has the warp slot from its bit 8 on.
    VirtualId,
    WarpSlots,
    Sm,
    Sms,
    GridId,
    LanemaskEq,
    LanemaskLt,
    LanemaskLe,
    LanemaskGt,
    LanemaskGe,
    Clock,
    ClockHigh,
    Clock64,
    GlobalTimer,
    GlobalTimerLow,
    GlobalTimerHigh,
    DynamicSharedBytes,
    TotalSharedBytes,
    /// `%reserved_smem_offset_1`: where the block's scratch for cooperative groups starts.
    ReservedShared,
    /// `%envreg0` to `%envreg31`
    Environment(u8),
    /// `%blockslot`: a number that no other resident block has.
    BlockSlot,
    /// `%nblockslots`
    BlockSlots,
    /// `%dynamic_block_size`
    DynamicBlockBytes,
    /// `%dynamic_local_size`
    DynamicLocalBytes,
}

impl Special {
    pub const fn ty(self) -> Type {
        match self {
            Special::GridId | Special::Clock64 | Special::GlobalTimer => Type::U64,
            _ => Type::U32,
        }
    }

    /// Whether every thread of a launch reads the same value, at any time.
    pub const fn is_launch_constant(self) -> bool {
        use Special::*;
        matches!(
            self,
            BlockSize(_)
                | GridSize(_)
                | Clusters(_)
                | ClusterSize(_)
                | ClusterSizeReciprocal(_)
                | ClusterBlocks
                | HasClusters
                | WarpSlots
                | Sms
                | GridId
                | DynamicSharedBytes
                | TotalSharedBytes
                | Environment(_)
                | ReservedShared
                | BlockSlots
                | DynamicBlockBytes
                | DynamicLocalBytes
        )
    }
}

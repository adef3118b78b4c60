//! Bulk and tensor copies. Their bytes move at issue, and only their completion takes time: a kernel that waits for it
//! cannot tell, and the checks find one that does not.

use super::locate::Target;
use super::ordered::Destination;
use super::pending::LINE_BYTES;
use super::remote::exited_block;
use crate::exec::check::SharedUse;
use crate::exec::kernel::DecodedKernel;
use crate::exec::lanes::{Lanes, Row, WARP_SIZE};
use crate::exec::requests::Sender;
use crate::exec::state::{Core, StepOutcome};
use crate::exec::step::{Issued, Stepped};
use crate::exec::storage::Storage;
use crate::fault::{Fault, FaultKind};
use gpusim_ir::address_map::PARAM_WINDOW;
use gpusim_ir::semantics::atomic;
use gpusim_ir::tensor_map::{BadTensorMap, BoxMode, Span, Swizzle, TensorElement, TensorMap};
use gpusim_ir::trace::{ClusterAddress, Request, Transfer, TransferKind};
use gpusim_ir::{AtomicOp, BulkCopy, BulkRoute, Space, Type};

/// Of a plain copy's addresses and size, and the piece that a swizzle keeps whole.
const ALIGN: u32 = 16;
const TENSOR_ALIGN: u32 = 128;
const MAP_ALIGN: u64 = 64;
const MBARRIER_BYTES: u32 = 8;

type Checked<T = ()> = Result<T, Box<Fault>>;

/// The part of a copy that waits for the commit.
pub struct BulkWrite {
    /// Addresses and lengths, in the order of `bytes`.
    places: Vec<(u64, u32)>,
    bytes: Vec<u8>,
    reduction: Option<Reduction>,
    /// A mask of the ranks to whose shared memory it goes, and their mbarrier. With none it goes to global memory.
    blocks: Option<(u16, u32)>,
}

#[derive(Clone, Copy)]
struct Reduction {
    op: AtomicOp,
    ty: Type,
    flushes: bool,
}

/// One lane's copy.
struct Planned {
    lane: usize,
    map: Option<(u64, TensorMap)>,
    spans: Vec<Span>,
    counted_bytes: u32,
}

impl Reduction {
    fn apply(this: Option<Self>, memory: &mut [u8], bytes: &[u8]) {
        let Some(Reduction { op, ty, flushes }) = this else { return memory.copy_from_slice(bytes) };
        // An atomic on f32 flushes subnormals only in global memory.
        let (size, space) =
            (ty.bytes() as usize, if ty == Type::F32 && !flushes { Space::Shared } else { Space::Global });
        let value = |bytes: &[u8]| bytes.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte));
        for (element, operand) in memory.chunks_exact_mut(size).zip(bytes.chunks_exact(size)) {
            element.copy_from_slice(&atomic(op, ty, space, value(element), value(operand), 0).to_le_bytes()[..size]);
        }
    }
}

impl BulkWrite {
    fn runs(&self) -> impl Iterator<Item = (u64, &[u8])> {
        let mut rest = &self.bytes[..];
        self.places
            .iter()
            .map(move |&(address, length)| (address, rest.split_off(..length as usize).unwrap_or_default()))
    }

    fn apply_to_shared(&self, shared: &mut [u32]) {
        let memory: &mut [u8] = bytemuck::cast_slice_mut(shared);
        self.runs()
            .for_each(|(at, bytes)| Reduction::apply(self.reduction, &mut memory[at as usize..][..bytes.len()], bytes));
    }

    /// Performs what a warp of this SM has queued.
    pub fn complete(
        &self,
        cores: &mut [Core],
        (sm, warp): (usize, usize),
        sender: Sender,
        kernel: &DecodedKernel,
        storage: &mut Storage,
    ) -> Checked {
        let Some((blocks, mbarrier)) = self.blocks else {
            for (address, bytes) in self.runs() {
                let memory = storage.bytes_mut(address, bytes.len() as u64);
                memory.into_iter().for_each(|memory| Reduction::apply(self.reduction, memory, bytes));
            }
            return Ok(());
        };
        for rank in (0..u16::BITS as u8).filter(|rank| blocks >> rank & 1 != 0) {
            let seat = cores[sm].seat(cores[sm].warps[warp].block, rank);
            let target = &mut cores[usize::from(seat.sm)];
            let Some(block) = target.block_in(seat, kernel) else {
                cores[sm].raise(sender.pc, kernel, |_| exited_block(sender, seat, rank, kernel))?;
                continue;
            };
            self.apply_to_shared(&mut block.shared);
            for &(offset, bytes) in &self.places {
                target.note_outside_write(seat.slot.into(), offset as u32, bytes, Some((sender, mbarrier)));
            }
        }
        Ok(())
    }
}

/// The parts of a range that each lie within one aligned block of this size.
fn split(start: u64, bytes: u32, size: u64) -> impl Iterator<Item = (u64, u32)> {
    let end = start + u64::from(bytes);
    let starts = std::iter::successors(Some(start), move |at| Some((at / size + 1) * size));
    starts.take_while(move |&at| at < end).map(move |at| (at, (((at / size + 1) * size).min(end) - at) as u32))
}

impl Core {
    pub(in crate::exec) fn bulk_copy(&mut self, issued: Issued, copy: BulkCopy) -> Stepped {
        let is_once = copy.is_uniform || self.is_repeated_store(issued, copy);
        let lanes = if is_once { Lanes::only(issued.lanes.first()) } else { issued.lanes };
        // A copy cannot queue behind the SM's ordered accesses, so it waits until those are done, as `cp.async` does.
        let may_wait = !std::mem::take(&mut self.warps[issued.warp].has_waited) && self.pending.has_ordered();
        let mut planned = Vec::new();
        for lane in lanes.iter() {
            let first = self.wide_operand(issued, 0)[lane];
            let meets_ordered = |address, bytes| may_wait && self.is_ordered(address, bytes);
            let plan = (copy.rank == 0 || !meets_ordered(first, TensorMap::BYTES as u32))
                .then(|| self.plan(issued, copy, lane));
            let is_free = |span: &Span| span.address.is_none_or(|address| !meets_ordered(address, span.bytes));
            let must_be_free = copy.reduction.is_none() && copy.route != BulkRoute::GlobalToL2;
            match plan.transpose()?.filter(|plan| !must_be_free || plan.spans.iter().all(is_free)) {
                Some(plan) => planned.push(plan),
                None => {
                    self.warps[issued.warp].has_waited = true;
                    return Ok(StepOutcome::Fenced);
                }
            }
        }
        for plan in planned {
            let kind = match copy.route {
                BulkRoute::GlobalToShared | BulkRoute::SharedToCluster => self.copy_to_shared(issued, copy, &plan)?,
                BulkRoute::SharedToGlobal => self.copy_to_global(issued, copy, &plan)?,
                BulkRoute::GlobalToL2 => TransferKind::Prefetch,
            };
            let map = plan.map.as_ref().map(|&(address, _)| address);
            let mut transfer = Transfer { kind, map, rows: Vec::new(), bytes: plan.counted_bytes };
            for &Span { address, bytes, .. } in plan.spans.iter().filter(|span| span.bytes > 0) {
                transfer.push(
                    address.filter(|&address| issued.context.storage.find(address, bytes.into()).is_some()),
                    bytes,
                );
            }
            self.request(issued.warp, plan.lane, Request::Transfer(transfer.into()), issued.context.kernel)?;
        }
        self.has_progressed = true;
        Ok(StepOutcome::Done)
    }

    /// Whether all lanes ask for one store or prefetch, which ptxas issues once, as more would change nothing.
    fn is_repeated_store(&self, issued: Issued, copy: BulkCopy) -> bool {
        let is_alike = |row: Row| issued.lanes.iter().all(|lane| row[lane] == row[issued.lanes.first()]);
        matches!(copy.route, BulkRoute::SharedToGlobal | BulkRoute::GlobalToL2)
            && copy.reduction.is_none()
            && (0..issued.decoded.operands.len()).all(|word| is_alike(self.operand(issued, word)))
    }

    fn is_ordered(&self, address: u64, bytes: u32) -> bool {
        let mut lines = split(address.min(u64::MAX >> 1), bytes, LINE_BYTES as u64);
        lines.any(|(at, _)| self.pending.line(at).is_some_and(|line| line.is_ordered))
    }

    fn plan(&self, issued: Issued, copy: BulkCopy, lane: usize) -> Checked<Planned> {
        let word = |word: usize| self.operand(issued, word)[lane];
        let (first, size) = (self.wide_operand(issued, 0)[lane], word(BulkCopy::SIZE));
        if copy.rank == 0 {
            let is_global = copy.route != BulkRoute::SharedToCluster;
            self.require_multiple(issued, lane, "the size", size.into(), ALIGN)?;
            self.require_multiple(issued, lane, "the address", first, ALIGN)?;
            let spans = vec![Span { offset: 0, address: is_global.then_some(first), bytes: size }];
            return Ok(Planned { lane, map: None, spans, counted_bytes: size });
        }
        let map = self.tensor_map(issued, lane, first)?;
        let corner = Vec::from_iter((0..copy.rank.into()).map(|axis: usize| word(BulkCopy::COORDINATES + axis) as i32));
        let mode = if copy.is_im2col { BoxMode::Im2col { offsets: size as u16 } } else { BoxMode::Tiled };
        let mut spans = Vec::new();
        let counted = map.spans(&corner, mode, copy.route == BulkRoute::SharedToGlobal, &mut spans);
        let counted_bytes = counted.map_err(|bad| self.bad_map(issued, lane, first, bad))?;
        // What a store adds to fill its last piece goes to the padding that follows a buffer on a card.
        for Span { address, bytes, .. } in spans.iter_mut().filter(|_| copy.route == BulkRoute::SharedToGlobal) {
            let found = address.and_then(|at| Some((at, &issued.context.storage.find(at, 1)?.1.region)));
            let room = found.map(|(at, region)| region.address + region.bytes - at);
            if let Some(room) = room.filter(|&room| (room..room + u64::from(ALIGN)).contains(&(*bytes).into())) {
                *bytes = room as u32;
            }
        }
        Ok(Planned { lane, map: Some((first, map)), spans, counted_bytes })
    }

    fn require_multiple(&self, issued: Issued, lane: usize, what: &str, value: u64, align: u32) -> Checked {
        if value.is_multiple_of(align.into()) {
            return Ok(());
        }
        let value = if what == "the size" { format!("{value} bytes") } else { format!("{value:#x}") };
        let message = format!("misaligned bulk copy: {what} is {value}, which is not a multiple of {align}");
        Err(self.fault(issued, lane, FaultKind::Misaligned, message))
    }

    fn tensor_map(&self, issued: Issued, lane: usize, generic: u64) -> Checked<TensorMap> {
        let piece = Target { space: Space::Generic, word: 0, offset: 0, width: ALIGN, writes: false };
        let mut bytes = [0; TensorMap::BYTES];
        for (part, offset) in bytes.chunks_exact_mut(ALIGN as usize).zip((0..).step_by(ALIGN as usize)) {
            let address = match self.resolve(issued, piece, generic.wrapping_add(offset)) {
                Some((Space::Param, address)) => PARAM_WINDOW + address,
                Some((Space::Global | Space::Const, address)) if generic.is_multiple_of(MAP_ALIGN) => address,
                _ => {
                    let message = format!(
                        "there is no tensor map at {generic:#x}: one must lie at a multiple of {MAP_ALIGN} bytes in global or \
                         constant memory, or be a `__grid_constant__` parameter"
                    );
                    return Err(self.fault(issued, lane, FaultKind::BadTensorMap, message));
                }
            };
            part.copy_from_slice(&self.read_device(issued, address, ALIGN)[..ALIGN as usize]);
        }
        TensorMap::decode(&bytes).map_err(|bad| self.bad_map(issued, lane, generic, bad))
    }

    fn bad_map(&self, issued: Issued, lane: usize, address: u64, bad: BadTensorMap) -> Box<Fault> {
        let place = self.describe_place(issued, Space::Generic, address);
        self.fault(issued, lane, FaultKind::BadTensorMap, format!("bad copy through the tensor map {place}: {bad}"))
    }

    fn reduction(&self, issued: Issued, copy: BulkCopy, plan: &Planned) -> Checked<Option<Reduction>> {
        Ok(match (copy.reduction, &plan.map) {
            (Some((op, _)), Some((address, map))) => {
                let ty = map.reduced_type(op).map_err(|bad| self.bad_map(issued, plan.lane, *address, bad))?;
                Some(Reduction {
                    op,
                    ty,
                    flushes: matches!(map.element, TensorElement::F32Ftz | TensorElement::Tf32Ftz),
                })
            }
            (reduction, _) => reduction.map(|(op, ty)| Reduction { op, ty: ty.unwrap_or(Type::U32), flushes: false }),
        })
    }

    /// An operand that is an address in the cluster's shared memory.
    fn shared_operand(&self, issued: Issued, lane: usize, word: usize, align: u32) -> Checked<ClusterAddress> {
        let (kernel, block) = (issued.context.kernel, &self.blocks[self.warps[issued.warp].block]);
        let at = block
            .cluster_address(self.operand(issued, word)[lane].wrapping_sub(kernel.program.shared_origin()), kernel);
        self.require_multiple(issued, lane, "the address in shared memory", at.offset.into(), align)?;
        if usize::from(at.rank) < block.cluster_blocks() {
            Ok(at)
        } else {
            Err(self.no_such_rank(issued, lane, at.rank))
        }
    }

    /// Where the bytes of these spans are in shared memory, in their order.
    fn shared_places<'a>(
        &self,
        issued: Issued,
        plan: &Planned,
        start: u32,
        spans: impl Iterator<Item = &'a Span>,
    ) -> Checked<Vec<(u64, u32)>> {
        let swizzling = plan.map.as_ref().map(|(_, map)| map).filter(|map| map.swizzle != Swizzle::None);
        let mut places = Vec::new();
        for span in spans {
            let first = u64::from(start) + u64::from(span.offset);
            match swizzling {
                Some(map) => places.extend(
                    split(first, span.bytes, ALIGN.into()).map(|(at, bytes)| (map.swizzled(at as u32).into(), bytes)),
                ),
                None => places.push((first, span.bytes)),
            }
        }
        let end = places.iter().map(|&(at, bytes)| at + u64::from(bytes)).max().unwrap_or(0);
        self.require_shared(issued, plan.lane, "bulk copy", start.into()..end.max(start.into())).map(|()| places)
    }

    fn read_shared(
        &mut self,
        issued: Issued,
        lane: usize,
        places: &[(u64, u32)],
        usage: SharedUse,
    ) -> Checked<Vec<u8>> {
        self.check_async_access(issued, lane, places.iter().copied(), usage)?;
        let shared: &[u8] = bytemuck::cast_slice(&self.blocks[self.warps[issued.warp].block].shared);
        let mut bytes = Vec::with_capacity(places.iter().map(|&(_, length)| length as usize).sum());
        places.iter().for_each(|&(at, length)| bytes.extend_from_slice(&shared[at as usize..][..length as usize]));
        Ok(bytes)
    }

    /// The allocation that holds all of a span, or `None` if the run goes past the fault.
    fn global_span(
        &mut self,
        issued: Issued,
        lane: usize,
        address: u64,
        bytes: u32,
        writes: bool,
    ) -> Checked<Option<usize>> {
        let (storage, byte) =
            (issued.context.storage, Target { space: Space::Global, word: 0, offset: 0, width: 1, writes });
        let is_global = matches!(self.resolve(issued, byte, address), Some((Space::Global, _)));
        if let Some((allocation, _)) = storage.find(address, bytes.into()).filter(|_| is_global) {
            return Ok(Some(allocation));
        }
        let region = storage.find(address, 1).filter(|_| is_global).map(|(_, found)| &found.region);
        self.access_fault(issued, byte, lane, region.map_or(address, |region| region.address + region.bytes))
            .map(|()| None)
    }

    fn read_global(&mut self, issued: Issued, plan: &Planned) -> Checked<Vec<u8>> {
        let mut bytes = vec![0; plan.spans.iter().map(|span| span.bytes as usize).sum()];
        let (mut rest, map) = (&mut bytes[..], plan.map.as_ref().map(|(_, map)| map));
        for span in plan.spans.iter().filter(|span| span.bytes > 0) {
            let part = rest.split_off_mut(..span.bytes as usize).expect("there is room for every span");
            let Some(address) = span.address else {
                map.into_iter().for_each(|map| map.fill(part));
                continue;
            };
            let Some(allocation) = self.global_span(issued, plan.lane, address, span.bytes, false)? else { continue };
            part.copy_from_slice(issued.context.storage.bytes(address, span.bytes.into()).expect("it has been found"));
            if self.pending.may_touch(allocation) {
                for (at, length) in split(address, span.bytes, WARP_SIZE as u64) {
                    let piece = &mut part[(at - address) as usize..][..length as usize];
                    self.pending.line(at).into_iter().for_each(|line| line.overlay(at, piece));
                }
            }
            map.into_iter().for_each(|map| map.convert_loaded(part));
        }
        Ok(bytes)
    }

    fn copy_to_shared(&mut self, issued: Issued, copy: BulkCopy, plan: &Planned) -> Checked<TransferKind> {
        let (lane, slot) = (plan.lane, self.warps[issued.warp].block);
        let to =
            self.shared_operand(issued, lane, BulkCopy::SHARED, if copy.rank > 0 { TENSOR_ALIGN } else { ALIGN })?;
        let mbarrier = self.shared_operand(issued, lane, BulkCopy::MBARRIER, MBARRIER_BYTES)?;
        let at = u64::from(mbarrier.offset);
        self.require_shared(issued, lane, "mbarrier", at..at + u64::from(MBARRIER_BYTES))?;
        let blocks = if copy.multicasts { self.operand(issued, BulkCopy::BLOCKS)[lane] as u16 } else { 1 << to.rank };
        if let Some(last) = blocks.checked_ilog2().filter(|&last| last as usize >= self.blocks[slot].cluster_blocks()) {
            return Err(self.no_such_rank(issued, lane, last as u8));
        } else if !copy.multicasts && mbarrier.rank != to.rank {
            return Err(self.mbarrier_elsewhere(issued, lane, to, mbarrier));
        }
        let places = self.shared_places(issued, plan, to.offset, plan.spans.iter())?;
        let (bytes, kind) = if copy.route == BulkRoute::SharedToCluster {
            let from = self.source_offset(issued, lane, 0, ALIGN)?;
            let source = self.shared_places(issued, plan, from, plan.spans.iter())?;
            (self.read_shared(issued, lane, &source, SharedUse::Send)?, TransferKind::ToCluster { mbarrier })
        } else {
            (self.read_global(issued, plan)?, TransferKind::Load { mbarrier: mbarrier.offset, blocks })
        };
        let (own, reduction) = (1 << self.blocks[slot].rank(), self.reduction(issued, copy, plan)?);
        let write = BulkWrite { places, bytes, reduction, blocks: Some((blocks & !own, mbarrier.offset)) };
        if blocks & own != 0 {
            write.apply_to_shared(&mut self.blocks[slot].shared);
            let usage = SharedUse::Load { mbarrier: mbarrier.offset, reduces: reduction.is_some() };
            self.check_async_access(issued, lane, write.places.iter().copied(), usage)?;
        }
        if blocks & !own != 0 {
            self.queue(issued, Destination::Bulk(write.into()), Lanes::only(lane), [0; WARP_SIZE], &[]);
        }
        Ok(kind)
    }

    fn source_offset(&self, issued: Issued, lane: usize, word: usize, align: u32) -> Checked<u32> {
        let from = self.shared_operand(issued, lane, word, align)?;
        if from.rank == self.blocks[self.warps[issued.warp].block].rank() {
            return Ok(from.offset);
        }
        Err(self.fault(
            issued,
            lane,
            FaultKind::WrongSpace,
            "a bulk copy cannot read another block's shared memory".into(),
        ))
    }

    fn copy_to_global(&mut self, issued: Issued, copy: BulkCopy, plan: &Planned) -> Checked<TransferKind> {
        let lane = plan.lane;
        let from =
            self.source_offset(issued, lane, BulkCopy::SHARED, if copy.rank > 0 { TENSOR_ALIGN } else { ALIGN })?;
        let inside = || plan.spans.iter().filter(|span| span.address.is_some() && span.bytes > 0);
        let source = self.shared_places(issued, plan, from, inside())?;
        let bytes = self.read_shared(issued, lane, &source, SharedUse::Store)?;
        let places = inside().filter_map(|span| Some((span.address?, span.bytes))).collect();
        let write = BulkWrite { places, bytes, reduction: self.reduction(issued, copy, plan)?, blocks: None };
        for (address, bytes) in write.runs() {
            let Some(allocation) = self.global_span(issued, lane, address, bytes.len() as u32, true)? else { continue };
            for (at, length) in split(address, bytes.len() as u32, LINE_BYTES as u64) {
                match write.reduction {
                    Some(_) => self.pending.mark_ordered(at, allocation),
                    None => self
                        .pending
                        .line_mut(at, allocation)
                        .write(at, &bytes[(at - address) as usize..][..length as usize]),
                }
            }
        }
        if write.reduction.is_none() {
            return Ok(TransferKind::Store);
        }
        self.queue(issued, Destination::Bulk(write.into()), Lanes::only(lane), [0; WARP_SIZE], &[]);
        Ok(TransferKind::Reduce)
    }
}

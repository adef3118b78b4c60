//! Barriers, fences and waits for copies.

use gpusim_ir::machine::{Modifier, Operation, Reg, Value};
use gpusim_ir::trace::CostClass;
use gpusim_ir::{Access, AsyncOp, Barrier, MbarrierOp, Order, Scope, Space, Type};

use super::inputs::Input;
use super::memory::SCOPES;
use super::{BARRIER_RESULT, Decoded, Decoder};
use crate::error::Unknown;
use crate::operand::{Operand, Term};

impl Decoder<'_, '_> {
    pub(super) fn barrier(&mut self) -> Decoded {
        self.has("DEFER_BLOCKING");
        let reduces = self.has("RED");
        let kind = match reduces {
            true => self.required(&[("POPC", Barrier::Count), ("AND", Barrier::All), ("OR", Barrier::Any)])?,
            false => self.required(&[("SYNC", Barrier::Sync), ("ARV", Barrier::Arrive)])?,
        };
        let mut number = self.word()?;
        let mut threads =
            if self.operands.is_empty() || self.is_predicate_next() { Input::of(0) } else { self.word()? };
        if number.constant().is_none() && threads.constant().is_none() {
            // One register holds both.
            (number == threads).then_some(()).ok_or(Unknown::Operands)?;
            number = number.with(Modifier::Field { from: 0, bits: 4 });
            threads = threads.with(Modifier::Field { from: 16, bits: 12 });
        }
        if let (None, Some(barriers @ 1..=16)) = (number.constant(), self.context.barriers) {
            number = number.with(Modifier::AtMost(barriers - 1));
        }
        let mut inputs = vec![number, threads];
        inputs.extend(reduces.then(|| self.predicate()).transpose()?);
        self.emit(Operation::Barrier(kind), CostClass::Control, &[BARRIER_RESULT][..reduces.into()], &inputs)
    }

    pub(super) fn barrier_result(&mut self) -> Decoded {
        self.all_of(&["RESULT"])?;
        let results = [self.result()?, self.any_predicate_result()?];
        let count = 1 + usize::from(!results[1].is_discarded());
        self.emit(Operation::Copy, CostClass::Vote, &results[..count], &vec![Value::Reg(BARRIER_RESULT).into(); count])
    }

    pub(super) fn fence(&mut self) -> Decoded {
        self.required(&[("SC", ()), ("ALL", ())])?;
        // A debug build ends with one for the whole context.
        let scope = if self.has("VC") { Scope::Gpu } else { self.required(&SCOPES)? };
        self.emit(Operation::Fence(scope), CostClass::Control, &[], &[])
    }

    pub(super) fn proxy_fence(&mut self) -> Decoded {
        self.all_of(&["VIEW", "ASYNC"])?;
        self.one_of(&[("S", ()), ("G", ())]);
        self.asynchronous(AsyncOp::ProxyFence)
    }

    pub(super) fn commit_copies(&mut self) -> Decoded {
        self.emit(Operation::AsyncCommit, CostClass::Control, &[], &[])
    }

    /// Any counter but that of copies stands for results, which are waited for anyway.
    pub(super) fn await_counter(&mut self) -> Decoded {
        if !self.has("LE") {
            // A list of counters, in braces.
            self.name()?.starts_with('{').then_some(()).ok_or(Unknown::Operands)?;
            self.operands.clear();
            return Ok(());
        }
        let counter =
            self.name()?.strip_prefix("SB").and_then(|number| number.parse().ok()).ok_or(Unknown::Operands)?;
        let groups = self.number_below(64)?;
        // The other counters that it waits for are listed in braces.
        if matches!(self.operands.front(), Some(Operand { term: Term::Name(name), .. }) if name.starts_with('{')) {
            self.operands.clear();
        }
        let op = if self.context.copy_counter == Some(counter) {
            Operation::AsyncWait(groups.into())
        } else {
            Operation::Nop
        };
        self.emit(op, CostClass::Control, &[], &[])
    }

    fn on_mbarrier(
        &mut self,
        op: MbarrierOp,
        results: &[Reg],
        arguments: impl FnOnce(&mut Self) -> Decoded<Vec<Input>>,
    ) -> Decoded {
        let (address, offset) = self.address(Space::Shared)?;
        let access = Access { offset, order: Order::Relaxed, ..Access::plain(Space::Shared, Type::B64) };
        let inputs: Vec<_> = [address].into_iter().chain(arguments(self)?).collect();
        self.emit(Operation::Mbarrier(access, op), CostClass::Memory, results, &inputs)
    }

    pub(super) fn mbarrier(&mut self) -> Decoded {
        let word = |decoder: &mut Self| Ok(vec![decoder.word()?]);
        if self.has("CCTL") {
            return self
                .all_of(&["IV"])
                .and_then(|()| self.on_mbarrier(MbarrierOp::Invalidate, &[], |_| Ok(Vec::new())));
        }
        if self.has("EXCH") {
            self.all_of(&["64"])?;
            self.result()?.is_discarded().then_some(()).ok_or(Unknown::Operands)?;
            // The new state holds the count negated, in 20 bits from bit 1.
            let count = |decoder: &mut Self| {
                Ok(vec![decoder.word()?.with(Modifier::Negate).with(Modifier::Field { from: 1, bits: 20 })])
            };
            return self.on_mbarrier(MbarrierOp::Init, &[], count);
        }
        self.all_of(&["TRANS64"])?;
        if self.has("PHASECHK") {
            let suspends = self.has("TRYWAIT");
            let result = self.predicate_result()?;
            let parity = |decoder: &mut Self| Ok(vec![decoder.word()?.with(Modifier::Field { from: 31, bits: 1 })]);
            return self.on_mbarrier(MbarrierOp::Test { by_parity: true, suspends }, &[result], parity);
        }
        self.all_of(&["ARRIVE"])?;
        // These say whether the state is wanted, and whether the phase may complete.
        self.one_of(&[("RED", ()), ("TMASK", ())]);
        let (arrive, results) = (MbarrierOp::Arrive { drops: self.has("OPTOUT") }, self.results(2)?);
        let instead = |count: u32| move |decoder: &mut Self| decoder.word().map(|_| vec![Input::of(count)]);
        let transaction = |completes| MbarrierOp::Transaction { completes };
        // The arrivals and the bytes of transactions: none, one, or as many as the register says.
        match self.modifiers.pop() {
            Some("A1T0") => self.on_mbarrier(arrive, &results, instead(1)),
            Some("ART0") => self.on_mbarrier(arrive, &results, word),
            Some("A0TR") => self.on_mbarrier(transaction(false), &results, word),
            Some("A0TX") => self.on_mbarrier(transaction(true), &results, word),
            Some("A0T1") => self.on_mbarrier(transaction(false), &results, instead(0)),
            Some(other) => Err(Unknown::Modifier(other.into())),
            None => self.on_mbarrier(arrive, &results, |decoder| Ok(vec![Input::of(1), decoder.word()?])),
        }
    }

    /// It expects the byte of the `A0T1` before it itself.
    pub(super) fn arrive_after_copies(&mut self) -> Decoded {
        self.all_of(&["LDGSTSBAR", "64"])?;
        let increments = self.required(&[("TRANSCNT", true), ("ARVCNT", false)])?;
        self.on_mbarrier(MbarrierOp::AsyncArrive { increments }, &[], |_| Ok(Vec::new()))
    }
}

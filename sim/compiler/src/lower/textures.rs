//! Instructions on textures and surfaces. Only the low word of a handle is used.

use super::Lowering;
use super::scope::Scope;
use crate::CompileError;
use gpusim_ir::machine::{Class, Guard, Operands, Operation, Results, Value};
use gpusim_ir::{Instruction, OutOfRange, SurfaceAddress, SurfaceOp, TextureFetch, TextureId, TextureQuery, Type};

type Lowered = Result<(), CompileError>;

impl Lowering<'_> {
    pub(super) fn texture(&mut self, scope: &mut Scope, instruction: &Instruction, fetch: TextureFetch) -> Lowered {
        let op = Operation::Texture(TextureFetch { reference: self.on_device(fetch.reference), ..fetch });
        let results = vec![fetch.result; fetch.results().into()];
        self.direct(scope, instruction, op, &results, &vec![Type::B32; instruction.operands.len()])
    }

    pub(super) fn texture_query(
        &mut self,
        scope: &mut Scope,
        instruction: &Instruction,
        query: TextureQuery,
    ) -> Lowered {
        let op = Operation::TextureQuery(TextureQuery { reference: self.on_device(query.reference), ..query });
        self.direct(scope, instruction, op, &[Type::B32], &[Type::B32])
    }

    /// From a module's number for a texture reference to the device's.
    fn on_device(&self, reference: Option<TextureId>) -> Option<TextureId> {
        reference.map(|id| TextureId(self.loaded.addresses().first_texture + id.0))
    }

    /// Works out the address, and makes an ordinary global access there. There must be no guard.
    pub(super) fn surface(
        &mut self,
        scope: &mut Scope,
        instruction: &Instruction,
        surface: SurfaceAddress,
        op: SurfaceOp,
    ) -> Lowered {
        let (place, values) = instruction.operands.split_at(1 + usize::from(surface.geometry.coordinates()));
        let place = self.operands(scope, place, &vec![Type::B32; place.len()])?;
        let values = self.operands(scope, values, &vec![op.access().ty; values.len()])?;
        let address = [self.fresh(Class::General), self.fresh(Class::General)];
        let is_inside = (surface.out_of_range == OutOfRange::Zero).then(|| self.fresh(Class::Predicate));
        self.emit(
            Operation::SurfaceAddress(surface),
            &Results::from_iter(address.into_iter().chain(is_inside)),
            &place,
        );

        let results = self.results(scope, instruction, &vec![op.access().ty; instruction.results.len()]);
        if is_inside.is_some() {
            self.copy_words(&results, &vec![Value::ZERO; results.len()]);
        }
        let op = match op {
            SurfaceOp::Load(access) => Operation::Load(access),
            SurfaceOp::Store(access) => Operation::Store(access),
            SurfaceOp::Reduce(access, op) => Operation::Atomic(access, op),
        };
        self.guard = is_inside.map(|predicate| Guard { predicate, negated: false, preserves: true });
        self.emit(op, &results, &Operands::from_iter(address.map(Value::Reg).into_iter().chain(values)));
        self.guard = None;
        self.extend_results();
        Ok(())
    }
}

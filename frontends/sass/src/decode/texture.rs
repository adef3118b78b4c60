//! Fetches from texture objects in one to three dimensions. A texture has one level, so the level is dropped.

use gpusim_ir::machine::{Class, Operation, Reg, Value};
use gpusim_ir::trace::CostClass;
use gpusim_ir::{TextureFetch, TextureGeometry, Type};

use super::inputs::{Input, tuple};
use super::{Decoded, Decoder};
use crate::error::Unknown;
use crate::operand::Term;

impl Decoder<'_, '_> {
    pub(super) fn texture(&mut self, opcode: &str) -> Decoded {
        let is_scattered = self.has("SCR");
        let has_level = self.required(&[("LL", true), ("LZ", false)])?;
        let (upper, lower) = (self.results(2)?, self.results(2)?);
        // Two tuples at most hold the coordinates and the level. The handle and the geometry follow them.
        let tuples = self.operands.iter().take_while(|operand| match operand.term {
            Term::Register(reg) => reg.class() == Class::General,
            term => term == Term::Zero,
        });
        let tuples = (0..tuples.count()).map(|_| self.bare()).collect::<Decoded<Vec<_>>>()?;
        let handle = self.texture_handle()?;
        let geometry = match self.name()? {
            "1D" => TextureGeometry::Line,
            "2D" => TextureGeometry::Plane,
            "3D" => TextureGeometry::Volume,
            _ => return Err(Unknown::Operands),
        };
        let channels = if self.operands.is_empty() { 0xf } else { self.number_below(16)? };

        // The scattered form shares its values evenly between the tuples, and the other has the level alone in its second.
        let dimensions = usize::from(geometry.dimensions());
        let in_first = if is_scattered { (dimensions + usize::from(has_level)).div_ceil(2) } else { dimensions };
        let words = |term: Option<&Term>, count: usize| match term {
            _ if count == 0 => Ok(Vec::new()),
            Some(&Term::Register(first)) => Ok(tuple(first, count).map(Value::Reg).collect()),
            Some(_) => Ok(vec![Value::ZERO; count]),
            None => Err(Unknown::Operands),
        };
        let coordinates = [words(tuples.first(), in_first)?, words(tuples.get(1), dimensions - in_first)?].concat();
        let inputs: Vec<_> = [handle].into_iter().chain(coordinates.into_iter().map(Input::from)).collect();

        // The channels that are wanted fill the results in order.
        let mut places = lower.into_iter().chain(upper);
        let results = [0, 1, 2, 3]
            .map(|channel| (channels >> channel & 1 != 0).then(|| places.next()).flatten().unwrap_or(Reg::DISCARDED));
        let coordinate = if opcode == "TEX" { Type::F32 } else { Type::S32 };
        let fetch = TextureFetch {
            reference: None,
            geometry,
            result: Type::U32,
            coordinate,
            has_offsets: false,
            gathered: None,
        };
        self.emit(Operation::Texture(fetch), CostClass::Memory, &results, &inputs)
    }

    /// It is in a uniform register, or in a word of a constant bank.
    fn texture_handle(&mut self) -> Decoded<Input> {
        match (self.bare()?, self.number()?) {
            (Term::Register(handle), 0) => Ok(Value::Reg(handle).into()),
            (Term::Integer(0), word) => Ok(self.context.banks.word(0, word.saturating_mul(4))?.into()),
            _ => Err(Unknown::Operands),
        }
    }
}

//! `tex`, `tld4`, `txq` and `suq`, and the operands that surface instructions share with them.

use gpusim_ir::{Op, Operand, TextureFetch, TextureGeometry, TextureId, TextureProperty, TextureQuery, Type};

use super::operands::Width;
use super::term::Value;
use super::{Decoded, Decoder, UNSUPPORTED, require};
use crate::error::fail;
use crate::names::Binding;

pub const GEOMETRIES: [(&str, TextureGeometry); 7] = [
    ("1d", TextureGeometry::Line),
    ("2d", TextureGeometry::Plane),
    ("3d", TextureGeometry::Volume),
    ("a1d", TextureGeometry::LineArray),
    ("a2d", TextureGeometry::PlaneArray),
    ("cube", TextureGeometry::Cube),
    ("acube", TextureGeometry::CubeArray),
];

const PROPERTIES: [(&str, TextureProperty); 5] = [
    ("width", TextureProperty::Width),
    ("height", TextureProperty::Height),
    ("depth", TextureProperty::Depth),
    ("array_size", TextureProperty::Layers),
    ("normalized_coords", TextureProperty::NormalizedCoordinates),
];

impl Decoder<'_, '_> {
    pub(super) fn texture(&mut self) -> Decoded {
        use Type::*;
        let geometry = self.suffixes.choice(&GEOMETRIES).ok_or(UNSUPPORTED)?;
        let count = self.suffixes.choice(&[("v2", 2), ("v4", 4)]).ok_or(UNSUPPORTED)?;
        let result = self.suffixes.ty(if count == 2 { &[F16x2] } else { &[U32, S32, F32, F16] }).ok_or(UNSUPPORTED)?;
        let coordinate = self.suffixes.ty(if geometry.is_cube() { &[F32] } else { &[S32, F32] }).ok_or(UNSUPPORTED)?;
        let (mut gathered, mut level_operands) = (None, 0);
        if self.opcode.text == "tld4" {
            require((geometry.dimensions() == 2 || geometry.is_cube()) && coordinate == F32)?;
            require(matches!(result, U32 | S32 | F32))?;
            gathered = Some(self.suffixes.choice(&[("r", 0), ("g", 1), ("b", 2), ("a", 3)]).ok_or(UNSUPPORTED)?);
        } else {
            level_operands = self.suffixes.choice(&[("base", 0), ("level", 1), ("grad", 2)]).unwrap_or(0);
        }
        self.results(count, result, Width::Exact)?;
        self.paired_predicate()?;
        let is_resident = self.results.pop().flatten();
        let reference = self.handle_and_coordinates(geometry, coordinate)?;
        for _ in 0..level_operands {
            self.start_operand()?;
            self.terms()?;
        }
        let has_offsets = self.has_operand();
        if has_offsets {
            self.offsets(geometry)?;
        }
        // A depth to compare with.
        require(!self.has_operand())?;
        let fetch = Op::Texture(TextureFetch { reference, geometry, result, coordinate, has_offsets, gathered });
        if is_resident.is_none() {
            return Ok(fetch);
        }
        // No texture is sparse.
        self.emit(fetch);
        self.results.push(is_resident);
        self.operands.push(Operand::Immediate(1));
        Ok(Op::Move(Pred))
    }

    pub(super) fn texture_query(&mut self) -> Decoded {
        let property = self.suffixes.choice(&PROPERTIES).ok_or(UNSUPPORTED)?;
        self.suffixes.ty(&[Type::B32]).ok_or(UNSUPPORTED)?;
        self.result(Type::B32)?;
        self.start_operand()?;
        self.parser.tokens.expect("[")?;
        let reference = self.texture_handle()?;
        self.parser.tokens.expect("]")?;
        Ok(Op::TextureQuery(TextureQuery { reference, property }))
    }

    /// `[handle, {coordinates}]`. Returns the texture reference, if the handle is one.
    pub(super) fn handle_and_coordinates(&mut self, geometry: TextureGeometry, ty: Type) -> Decoded<Option<TextureId>> {
        self.start_operand()?;
        let has_brackets = self.parser.tokens.eat("[");
        let reference = self.texture_handle()?;
        self.start_operand()?;
        let given = self.terms()?;
        // What was read is a sampler.
        require(!self.has_operand())?;
        // Three coordinates come with a fourth, and old compilers give four for every geometry.
        let Some(coordinates) = given.get(..geometry.coordinates().into()) else {
            fail!(given[0].at, "`{}` needs {} coordinates", self.name(), geometry.coordinates());
        };
        let (layer, coordinates) = coordinates.split_at(geometry.is_array().into());
        self.push_sources(layer, Type::B32, Width::Exact)?;
        self.push_sources(coordinates, ty, Width::Exact)?;
        if has_brackets {
            self.parser.tokens.expect("]")?;
        }
        Ok(reference)
    }

    fn offsets(&mut self, geometry: TextureGeometry) -> Decoded<()> {
        self.start_operand()?;
        // A scalar is a depth to compare with.
        require(self.parser.tokens.is("{") && !geometry.is_cube())?;
        let given = self.terms()?;
        let Some(offsets) = given.get(..geometry.dimensions().into()) else {
            fail!(given[0].at, "`{}` needs {} offsets", self.name(), geometry.dimensions());
        };
        self.push_sources(offsets, Type::S32, Width::Exact)
    }

    fn texture_handle(&mut self) -> Decoded<Option<TextureId>> {
        if let Some((Binding::Texture(id), _)) = self.parser.names.find(self.parser.tokens.next.text) {
            self.parser.tokens.take();
            self.operands.push(Operand::Immediate(0));
            return Ok(Some(id));
        }
        let handle = self.term()?;
        // A `.texref` parameter.
        require(!matches!(handle.value, Value::Variable(..)))?;
        self.push_sources(&[handle], Type::U64, Width::Exact)?;
        Ok(None)
    }
}

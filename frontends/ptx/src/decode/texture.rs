//! `tex`, in one and two dimensions.

use gpusim_ir::{Op, Operand, TextureFetch, TextureId, Type};

use super::operands::Width;
use super::term::Value;
use super::{Decoded, Decoder, UNSUPPORTED, require};
use crate::error::fail;
use crate::names::Binding;

impl Decoder<'_, '_> {
    pub(super) fn texture(&mut self) -> Decoded {
        self.suffixes.flag("base");
        require(self.suffixes.flag("v4"))?;
        let dimensions = self.suffixes.choice(&[("1d", 1), ("2d", 2)]).ok_or(UNSUPPORTED)?;
        let result = self.suffixes.ty(&[Type::U32, Type::S32, Type::F32]).ok_or(UNSUPPORTED)?;
        let coordinate = self.suffixes.ty(&[Type::S32, Type::F32]).ok_or(UNSUPPORTED)?;
        self.results(4, result, Width::Exact)?;
        // A predicate that tells whether the texel is resident.
        require(!self.parser.tokens.is("|"))?;

        self.start_operand()?;
        let has_brackets = self.parser.tokens.eat("[");
        let reference = self.texture_handle()?;
        self.start_operand()?;
        let coordinates = self.terms()?;
        // What was read is a sampler, or an offset or a depth follows.
        require(!self.has_operand())?;
        // Old compilers give four coordinates for every geometry.
        let Some(coordinates) = coordinates.get(..usize::from(dimensions)) else {
            fail!(coordinates[0].at, "`{}` needs {dimensions} coordinates", self.name());
        };
        self.push_sources(coordinates, coordinate, Width::Exact)?;
        if has_brackets {
            self.parser.tokens.expect("]")?;
        }
        require(!self.has_operand())?;
        Ok(Op::Texture(TextureFetch { reference, dimensions, result, coordinate }))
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

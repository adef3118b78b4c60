//! `alloca`, `stacksave` and `stackrestore`.

use gpusim_ir::{Op, Type};

use super::{Decoded, Decoder, UNSUPPORTED};
use crate::error::fail;

const LEAST_ALIGN: u64 = 8;
const MAX_ALIGN: u64 = 1 << 23;

impl Decoder<'_, '_> {
    pub(super) fn stack(&mut self) -> Decoded {
        let ty = self.suffixes.ty(&[Type::U32, Type::U64]).ok_or(UNSUPPORTED)?;
        match self.opcode.text {
            "stacksave" => self.result(ty).map(|()| Op::StackSave(ty)),
            "stackrestore" => self.source(ty).map(|()| Op::StackRestore(ty)),
            _ => {
                self.result(ty)?;
                self.source(ty)?;
                let align = if self.has_operand() { self.literal()? } else { LEAST_ALIGN };
                // clang writes 0 for the default.
                if !(align == 0 || align.is_power_of_two()) || align > MAX_ALIGN {
                    fail!(
                        self.opcode.at,
                        "the alignment of `alloca` must be a power of two up to {MAX_ALIGN}, not {align}"
                    );
                }
                Ok(Op::Alloca { ty, align: align.max(LEAST_ALIGN) as u32 })
            }
        }
    }
}

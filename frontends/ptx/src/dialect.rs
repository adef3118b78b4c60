//! What a module's `.version` and `.target` change about the meaning of its text.
//!
//! - Before 2.0, a kernel with no parameter list takes the `.param` lines of its body as its parameters.
//! - Before 1.4, with no rounding modifier, f32 `div`, `rcp`, `sqrt`, `rsqrt`, `sin`, `cos`, `lg2` and `ex2` are
//!   `.approx.ftz`, and f64 `div`, `rcp` and `sqrt` are `.rn`. Before 3.2, `mad` with none is `.rn`.
//! - On sm_10 to sm_13, f32 flushes subnormals, and `mad.f32` truncates its product.
//! - With no `.address_size`, it is 64 if a 64-bit register serves as a global or generic address, and otherwise 32.
//!
//! The parser also reads old PTX's 16-bit special registers, addresses without brackets, `.tex` declarations,
//! `.const[n]` banks, `.maxnctapersm`, `map_f64_to_f32` and `@@DWARF` lines.

/// The default is a pasted fragment, which may be in any dialect.
#[derive(Clone, Copy, Default)]
pub struct Dialect {
    pub version: Option<(u32, u32)>,
    /// The target is sm_10 to sm_13, where f32 has no subnormals and `mad.f32` is not fused.
    pub is_first_generation: bool,
}

impl Dialect {
    fn may_be_before(self, version: (u32, u32)) -> bool {
        self.version.is_none_or(|own| own < version)
    }

    /// Whether `div`, `sin` and the like may lack a rounding modifier.
    pub fn has_implicit_rounding(self) -> bool {
        self.may_be_before((1, 4))
    }

    /// `mad` could lack one for longer.
    pub fn has_implicit_mad_rounding(self) -> bool {
        self.may_be_before((3, 2))
    }

    /// Whether a kernel with no parameter list may declare its parameters in its body.
    pub fn has_parameters_in_body(self) -> bool {
        self.may_be_before((2, 0))
    }

    /// Whether a `cvt` between f32 and a 64-bit type keeps subnormals even on the first generation.
    pub fn has_exact_wide_conversions(self) -> bool {
        self.may_be_before((1, 5))
    }
}

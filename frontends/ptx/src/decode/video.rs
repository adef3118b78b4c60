//! Scalar and SIMD video instructions.

use gpusim_ir::{Arithmetic, Op, Opcode, Type, Video, VideoField, VideoForm, VideoOp, VideoSecondary};

use super::operands::Width;
use super::suffixes::Suffixes;
use super::{Decoded, Decoder, UNSUPPORTED, arithmetic, compare, require};
use crate::error::{Error, fail};
use crate::lexer::{Kind, Token};

const TYPES: &[Type] = &[Type::U32, Type::S32];

fn operation(name: &str, is_simd: bool, suffixes: &mut Suffixes) -> Option<VideoOp> {
    Some(match (name, is_simd) {
        ("vadd", _) => VideoOp::Add,
        ("vsub", _) => VideoOp::Sub,
        ("vabsdiff", _) => VideoOp::AbsoluteDifference,
        ("vmin", _) => VideoOp::Min,
        ("vmax", _) => VideoOp::Max,
        ("vset", _) => VideoOp::Set(suffixes.choice(&compare::ORDERED)?),
        ("vavrg", true) => VideoOp::Average,
        ("vshl", false) => VideoOp::Shl { clamps: arithmetic::clamps(suffixes)? },
        ("vshr", false) => VideoOp::Shr { clamps: arithmetic::clamps(suffixes)? },
        ("vmad", false) => VideoOp::Mad {
            negates_product: false,
            negates_c: false,
            plus_one: suffixes.flag("po"),
            shift: suffixes.choice(&[("shr7", 7), ("shr15", 15)]).unwrap_or(0),
        },
        _ => return None,
    })
}

fn bad_selector(selector: Token) -> Error {
    Error::new(selector.at, format!("`{}` is not a selector for this operand", selector.text))
}

fn field(selector: Option<Token>) -> Decoded<VideoField> {
    let Some(selector) = selector else { return Ok(VideoField::Word) };
    match selector.text.as_bytes() {
        [b'.', b'b', digit @ b'0'..=b'3'] => Ok(VideoField::Byte(digit - b'0')),
        [b'.', b'h', digit @ b'0'..=b'1'] => Ok(VideoField::Half(digit - b'0')),
        _ => Err(bad_selector(selector).into()),
    }
}

/// The digits of `.h10` or `.b3210`, lowest lane first, if all are below `limit`.
fn digits(selector: Token, lanes: u8, limit: u8) -> Option<Vec<u8>> {
    let digits = selector.text.strip_prefix(if lanes == 2 { ".h" } else { ".b" })?;
    digits.bytes().rev().map(|digit| digit.checked_sub(b'0').filter(|&digit| digit < limit)).collect()
}

/// By default, lane i takes field `first + i`.
fn lane_fields(selector: Option<Token>, lanes: u8, first: u8) -> Decoded<[u8; 4]> {
    let chosen = match selector {
        None => (first..first + lanes).collect(),
        Some(selector) => digits(selector, lanes, 2 * lanes)
            .filter(|digits| digits.len() == usize::from(lanes))
            .ok_or_else(|| bad_selector(selector))?,
    };
    Ok(std::array::from_fn(|lane| chosen.get(lane).copied().unwrap_or(0)))
}

fn lane_mask(selector: Option<Token>, lanes: u8) -> Decoded<u8> {
    let Some(selector) = selector else { return Ok((1 << lanes) - 1) };
    let enabled = digits(selector, lanes, lanes).filter(|digits| !digits.is_empty() && digits.is_sorted_by(u8::lt));
    Ok(enabled.ok_or_else(|| bad_selector(selector))?.iter().map(|lane| 1 << lane).sum())
}

impl<'a> Decoder<'_, 'a> {
    pub(super) fn video(&mut self) -> Decoded {
        let text = self.opcode.text;
        let (name, lanes) = match text.as_bytes() {
            [.., digit @ (b'2' | b'4')] => (&text[..text.len() - 1], Some(digit - b'0')),
            _ => (text, None),
        };
        let mut op = operation(name, lanes.is_some(), &mut self.suffixes).ok_or(UNSUPPORTED)?;
        let is_set = matches!(op, VideoOp::Set(_));
        let ty = if is_set { Type::U32 } else { self.suffixes.ty(TYPES).ok_or(UNSUPPORTED)? };
        let a_signed = self.suffixes.ty(TYPES).ok_or(UNSUPPORTED)?.is_signed();
        let b_signed = self.suffixes.ty(TYPES).ok_or(UNSUPPORTED)?.is_signed();
        require(!(b_signed && matches!(op, VideoOp::Shl { .. } | VideoOp::Shr { .. })))?;
        let saturate = !is_set && self.suffixes.flag("sat");
        let form = match (lanes, &mut op) {
            (Some(lanes), _) => self.simd_video(lanes, saturate)?,
            (None, VideoOp::Mad { negates_product, negates_c, .. }) => self.video_mad(negates_product, negates_c)?,
            (None, _) => self.scalar_video()?,
        };
        let mut arithmetic = Arithmetic::new(Opcode::Video(Video { op, a_signed, b_signed, form }), ty);
        arithmetic.modifiers.saturate = saturate;
        Ok(Op::Arithmetic(arithmetic))
    }

    /// Reads d, a and b, and returns their selectors.
    fn selected_operands(&mut self) -> Decoded<[Option<Token<'a>>; 3]> {
        let mut selectors = [None; 3];
        for (index, selector) in selectors.iter_mut().enumerate() {
            if index == 0 { self.result(Type::B32) } else { self.source(Type::B32) }?;
            *selector = self.parser.tokens.eat_kind(Kind::Dotted);
        }
        Ok(selectors)
    }

    fn scalar_video(&mut self) -> Decoded<VideoForm> {
        use VideoSecondary::*;
        let secondary = self.suffixes.choice(&[("add", Add), ("min", Min), ("max", Max)]);
        let [d, a, b] = self.selected_operands()?;
        if let (Some(selector), Some(_)) = (d, secondary) {
            fail!(selector.at, "`{}` cannot also merge its result", self.name());
        }
        if d.is_some() || secondary.is_some() {
            self.source(Type::B32)?;
        } else {
            self.source_or(Type::B32, 0)?;
        }
        Ok(VideoForm::Scalar { a: field(a)?, b: field(b)?, d: field(d)?, secondary })
    }

    fn video_mad(&mut self, negates_product: &mut bool, negates_c: &mut bool) -> Decoded<VideoForm> {
        self.result(Type::B32)?;
        *negates_product = self.negatable_source()?;
        let a = field(self.parser.tokens.eat_kind(Kind::Dotted))?;
        *negates_product ^= self.negatable_source()?;
        let b = field(self.parser.tokens.eat_kind(Kind::Dotted))?;
        *negates_c = self.negatable_source()?;
        Ok(VideoForm::Scalar { a, b, d: VideoField::Word, secondary: None })
    }

    /// Returns whether it is a register with a minus sign.
    fn negatable_source(&mut self) -> Decoded<bool> {
        self.start_operand()?;
        let is_negated = self.parser.tokens.second().kind == Kind::Name && self.parser.tokens.eat("-");
        let term = self.term()?;
        self.push_sources(&[term], Type::B32, Width::Exact)?;
        Ok(is_negated)
    }

    fn simd_video(&mut self, lanes: u8, saturate: bool) -> Decoded<VideoForm> {
        let accumulates = !saturate && self.suffixes.flag("add");
        let [d, a, b] = self.selected_operands()?;
        self.source(Type::B32)?;
        let (a, b, mask) = (lane_fields(a, lanes, 0)?, lane_fields(b, lanes, lanes)?, lane_mask(d, lanes)?);
        Ok(VideoForm::Simd { lanes, a, b, mask, accumulates })
    }
}

//! What a buffer should hold once the launches are done.

use super::invalid;
use super::{Array, BufferId, Element, Number};
use crate::Error;
use crate::diagnostic::Diagnostic;

#[derive(Clone, Debug)]
pub(crate) struct Expectation {
    pub buffer: BufferId,
    /// The index, in elements of the expected type, at which the expected values start.
    pub from: u64,
    /// The type that the bytes are compared in.
    pub element: Element,
    /// It is a file of integers that nothing says the meaning of.
    pub(super) may_be_floats: bool,
    pub values: Array,
    pub relative_tolerance: f64,
    pub absolute_tolerance: f64,
}

/// How a buffer that a real GPU wrote is compared with the simulator's.
#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
#[non_exhaustive]
pub enum MatchRule {
    /// The same bits, with all NaNs alike.
    Exact,
    /// Floats whose error is at most this share of their norm.
    Within(f64),
    /// The same elements in any order.
    Unordered,
    /// Anything.
    Ignored,
}

impl MatchRule {
    /// Compilers are free to fuse different multiplications and additions.
    pub(crate) const FOR_FLOATS: MatchRule = MatchRule::Within(1e-5);
}

impl Expectation {
    pub fn has_tolerance(&self) -> bool {
        self.relative_tolerance + self.absolute_tolerance > 0.0
    }

    /// The indices of the elements that it is about.
    pub fn range(&self) -> std::ops::Range<u64> {
        self.from..self.from + self.values.bytes() / self.element.bytes() as u64
    }

    /// Picks the type in which the buffer `held` is compared. A tolerance must never apply to the bits of floats, as
    /// which NumPy saves those that it has no type for.
    pub(super) fn settle_type(&mut self, stated: Option<Element>, held: &Array) -> Result<(), Diagnostic> {
        let (expected, own) = (self.values.number_type(), held.number_type());
        let has_tolerance = self.has_tolerance();
        // A file of bare bytes says less about its type than the buffer does.
        let may_be_bits = !self.values.element.is_float() && expected.bytes() == own.bytes();
        let is_bare = expected != self.values.element;
        self.element = match stated {
            Some(stated) if self.values.bytes().is_multiple_of(stated.bytes() as u64) => stated,
            Some(stated) => {
                return Err(invalid(format!("these {} bytes are no whole number of {stated}", self.values.bytes())));
            }
            None if !has_tolerance && !is_bare => expected,
            None if own.is_float() && may_be_bits => own,
            None if own.is_float() && own != expected => {
                return Err(invalid(format!(
                    "these are {expected} but the buffer holds {own}, so a tolerance means nothing"
                )));
            }
            None => expected,
        };
        self.may_be_floats = stated.is_none() && !self.element.is_float() && self.values.file().is_some();
        Ok(())
    }

    /// How `memory`, the whole buffer called `name`, differs from what is expected; `None` if it does not.
    pub fn difference(&self, name: &str, memory: &[u8]) -> Result<Option<String>, Error> {
        let expected = self.values.to_bytes()?;
        // Integers that are near each other may be the bits of floats that are not.
        let floats: &[Element] = match self.element.bytes() {
            _ if !self.may_be_floats || self.relative_tolerance == 0.0 => &[],
            1 => &[Element::E4m3, Element::E5m2],
            2 => &[Element::Bf16, Element::F16],
            _ => &[],
        };
        let as_floats = |&float: &Element| {
            let (how, own) = (self.difference_as(float, name, memory, &expected)?, self.element);
            Some(format!(
                "if these {own} are the bits of {float}, {how}; say which, as in `type: \"{float}\"` or `type: \"{own}\"`"
            ))
        };
        Ok(self.difference_as(self.element, name, memory, &expected).or_else(|| floats.iter().find_map(as_floats)))
    }

    fn difference_as(&self, element: Element, name: &str, memory: &[u8], expected: &[u8]) -> Option<String> {
        let found = &memory[self.from as usize * element.bytes()..][..expected.len()];
        let pairs = found.chunks_exact(element.bytes()).zip(expected.chunks_exact(element.bytes()));
        let count = pairs.len();
        let mut wrong = (self.from..).zip(pairs).filter(|(_, (found, expected))| {
            found != expected && !self.accepts(element.decode(found), element.decode(expected))
        });
        wrong.next().map(|(index, (found, expected))| {
            format!(
                "{name}[{index}] is {}, but {} was expected ({} of {count} elements differ)",
                element.show(found),
                element.show(expected),
                1 + wrong.count()
            )
        })
    }

    pub fn accepts(&self, found: Number, expected: Number) -> bool {
        let distance = match (found, expected) {
            (Number::Integer(found), Number::Integer(expected)) => found.abs_diff(expected) as f64,
            _ if found.to_f64().is_nan() && expected.to_f64().is_nan() => return true,
            _ => (found.to_f64() - expected.to_f64()).abs(),
        };
        distance.is_finite() && distance <= self.absolute_tolerance + self.relative_tolerance * expected.to_f64().abs()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn difference(expected: &str, relative_tolerance: f64, memory: &[u8]) -> Option<String> {
        let values = Array::parse(expected, "y", "".as_ref()).unwrap();
        let expectation = Expectation {
            buffer: BufferId(0),
            from: 0,
            element: values.element,
            may_be_floats: false,
            values,
            relative_tolerance,
            absolute_tolerance: 0.0,
        };
        expectation.difference("y", memory).unwrap()
    }

    #[test]
    fn tolerance_is_relative_and_never_covers_infinity_or_nan() {
        let memory = [100.5f32, -f32::NAN, 1.0].map(f32::to_le_bytes).concat();
        assert_eq!(difference("values:f32:100:nan:1", 0.01, &memory), None);
        assert_eq!(
            difference("values:f32:100:0:inf", 0.001, &memory).unwrap(),
            "y[0] is 100.5, but 100.0 was expected (3 of 3 elements differ)"
        );
    }

    #[test]
    fn large_integers_are_compared_exactly() {
        assert!(difference("values:u64:18446744073709551614", 0.0, &[0xff; 8]).is_some());
    }
}

//! Whether two runs left the same values in a buffer.
//!
//! Floats that were summed in another order differ by rounding. That error is small against the norm of the buffer, but
//! the norm alone would hide wholly wrong elements among larger ones. Nor is it small against each element, as a sum may
//! cancel to nearly 0. So each element is also held to its own size, or else to the rounding that its
//! neighbours show.

use crate::workload::{BufferId, Element, Expectation, MatchRule, Workload};

use crate::render::count;

/// The norm is taken over each of this many parts.
const PARTS: usize = 4;
/// One element's error may be this many times the share that the norm allows.
const ELEMENT_ALLOWANCE: f64 = 10.0;
/// On each side of an element.
const NEIGHBOURS: usize = 64;
/// The error of a sum that cancels may be this many times the largest that rounding left in its neighbours.
const CANCELLATION_ALLOWANCE: f64 = 8.0;

/// From the best to the worst. The texts follow the buffer's name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Agreement {
    Ignored,
    Equal,
    /// Within the tolerances, with its worst element.
    Close(String),
    /// With its first wrong element.
    Different(String),
}

/// What a plan allows one buffer to differ by.
pub struct Rule<'a> {
    element: Element,
    comparison: MatchRule,
    /// Those with a tolerance.
    expectations: Vec<&'a Expectation>,
    /// Bytes that hold addresses, which depend on what else was allocated.
    addresses: Vec<std::ops::Range<usize>>,
}

impl<'a> Rule<'a> {
    pub fn of(plan: &'a Workload, id: BufferId) -> Self {
        let expectations =
            plan.expectations.iter().filter(|expected| expected.buffer == id && expected.has_tolerance());
        let own = plan.buffer(id).array.number_type();
        // `expect` may know that a buffer of integers holds the bits of floats.
        let floats = expectations.clone().map(|expected| expected.element).find(|element| element.is_float());
        let element = floats.filter(|floats| !own.is_float() && floats.bytes() == own.bytes()).unwrap_or(own);
        let default = if element.is_float() { MatchRule::FOR_FLOATS } else { MatchRule::Exact };
        Rule {
            element,
            comparison: plan.stated_match_rule(id).unwrap_or(default),
            expectations: expectations.filter(|expected| expected.element == element).collect(),
            addresses: plan.addresses_in(id).collect(),
        }
    }

    pub fn is_ignored(&self) -> bool {
        self.comparison == MatchRule::Ignored
    }

    /// The buffers are of one length. `label` names the baseline.
    pub fn apply(&self, found: &[u8], baseline: &[u8], label: &str) -> Agreement {
        if self.is_ignored() {
            return Agreement::Ignored;
        } else if found == baseline {
            return Agreement::Equal;
        }
        let mut masked = Vec::new();
        if !self.addresses.is_empty() {
            masked = found.to_vec();
            self.addresses.iter().for_each(|place| masked[place.clone()].copy_from_slice(&baseline[place.clone()]));
        }
        let pair = Pair { element: self.element, found: if masked.is_empty() { found } else { &masked }, baseline };
        match self.comparison {
            MatchRule::Unordered if pair.sorted(pair.found) == pair.sorted(baseline) => Agreement::Equal,
            MatchRule::Unordered => Agreement::Different(format!(" holds other values than on {label}, in any order")),
            MatchRule::Within(share) => self.apply_in_order(&pair, share, label),
            _ => self.apply_in_order(&pair, 0.0, label),
        }
    }

    fn apply_in_order(&self, pair: &Pair, share: f64, label: &str) -> Agreement {
        let unequal = || (0..pair.len()).filter(|&index| !pair.is_equal(index));
        let is_near_in_norm = share > 0.0 && pair.is_near_in_norm(share);
        let is_tolerated = |index: usize| {
            let (found, baseline) =
                (self.element.decode(pair.bytes(pair.found, index)), pair.bytes(pair.baseline, index));
            let covers = |expected: &&&Expectation| expected.range().contains(&(index as u64));
            self.expectations
                .iter()
                .filter(covers)
                .any(|expected| expected.accepts(found, self.element.decode(baseline)))
        };
        let allowance = if is_near_in_norm { ELEMENT_ALLOWANCE * share } else { share };
        let is_small = |index: usize| {
            let error = pair.error(index);
            self.element.is_float() && error.is_finite() && error <= allowance * pair.value(pair.baseline, index).abs()
        };
        let has_cancelled = |index: usize| {
            let near = index.saturating_sub(NEIGHBOURS)..pair.len().min(index + NEIGHBOURS + 1);
            let mut errors = near.filter(|&other| is_small(other)).map(|other| pair.error(other));
            errors.any(|error| error > 0.0 && pair.error(index) <= CANCELLATION_ALLOWANCE * error)
        };
        let is_rounding = |index: usize| is_small(index) || is_near_in_norm && has_cancelled(index);
        let describe = |index: usize| {
            let [found, baseline] = [pair.found, pair.baseline].map(|side| self.element.show(pair.bytes(side, index)));
            format!("[{index}] is {found}, but {baseline} on {label}")
        };
        let total = count(pair.len() as u64);
        let mut wrong = unequal().filter(|&index| !is_rounding(index) && !is_tolerated(index));
        if let Some(first) = wrong.next() {
            let number = count(1 + wrong.count() as u64);
            return Agreement::Different(format!("{} ({number} of {total} elements differ)", describe(first)));
        }
        match unequal().max_by(|&a, &b| pair.relative_error(a).total_cmp(&pair.relative_error(b))) {
            Some(worst) => Agreement::Close(describe(worst)),
            None => Agreement::Equal,
        }
    }
}

struct Pair<'a> {
    element: Element,
    found: &'a [u8],
    baseline: &'a [u8],
}

impl Pair<'_> {
    fn len(&self) -> usize {
        self.found.len() / self.element.bytes()
    }

    fn bytes<'s>(&self, side: &'s [u8], index: usize) -> &'s [u8] {
        &side[index * self.element.bytes()..][..self.element.bytes()]
    }

    fn value(&self, side: &[u8], index: usize) -> f64 {
        self.element.decode(self.bytes(side, index)).to_f64()
    }

    /// Any NaN equals any NaN.
    fn is_equal(&self, index: usize) -> bool {
        let are_nans = || self.value(self.found, index).is_nan() && self.value(self.baseline, index).is_nan();
        self.bytes(self.found, index) == self.bytes(self.baseline, index) || are_nans()
    }

    fn error(&self, index: usize) -> f64 {
        (self.value(self.found, index) - self.value(self.baseline, index)).abs()
    }

    fn relative_error(&self, index: usize) -> f64 {
        self.error(index) / self.value(self.baseline, index).abs().max(f64::MIN_POSITIVE)
    }

    fn is_near_in_norm(&self, share: f64) -> bool {
        let length = self.len().div_ceil(PARTS).max(1);
        (0..self.len()).step_by(length).all(|start| {
            let finite = (start..self.len().min(start + length)).filter(|&index| self.error(index).is_finite());
            let norm = |of: &dyn Fn(usize) -> f64| finite.clone().map(of).fold(0.0, f64::hypot);
            norm(&|index| self.error(index)) <= share * norm(&|index| self.value(self.baseline, index))
        })
    }

    /// With all NaNs alike.
    fn sorted<'s>(&self, side: &'s [u8]) -> Vec<&'s [u8]> {
        let bytes = |index| if self.value(side, index).is_nan() { &[] } else { self.bytes(side, index) };
        let mut elements: Vec<_> = (0..self.len()).map(bytes).collect();
        elements.sort_unstable();
        elements
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compare(found: &[f32], baseline: &[f32]) -> Agreement {
        let [found, baseline] =
            [found, baseline].map(|side| side.iter().flat_map(|x| x.to_le_bytes()).collect::<Vec<_>>());
        let (expectations, addresses) = Default::default();
        let rule = Rule { element: Element::F32, comparison: MatchRule::FOR_FLOATS, expectations, addresses };
        rule.apply(&found, &baseline, "A")
    }

    #[test]
    fn small_elements_that_are_wholly_wrong_do_not_hide_among_large_ones() {
        for stride in [2, 3, 4, 8, 32] {
            // The large ones differ by a unit in the last place, as after rounding.
            let records =
                |large: f32, small| Vec::from_iter((0..960).map(|i| if i % stride == 1 { small } else { large }));
            let expected = format!("[1] is -20.0, but 0.5 on A ({} of 960 elements differ)", 960 / stride);
            let agreement = compare(&records(3e6f32.next_up(), -20.0), &records(3e6, 0.5));
            assert_eq!(agreement, Agreement::Different(expected));
        }
    }

    #[test]
    fn a_sum_that_cancels_is_held_to_its_neighbours() {
        let mut baseline = vec![1.0; 100];
        baseline[50] = 1e-8;
        let mut found = baseline.clone();
        (found[3], found[50]) = (1f32.next_up(), -1e-7);
        assert_eq!(compare(&found, &baseline), Agreement::Close("[50] is -1e-7, but 1e-8 on A".into()));
    }

    #[test]
    fn no_tolerance_covers_a_nan_or_an_infinity() {
        for wrong in [f32::NAN, f32::INFINITY] {
            assert!(matches!(compare(&[1.0, wrong], &[1.0, 2.0]), Agreement::Different(_)));
            assert!(matches!(compare(&[1.0, 2.0], &[1.0, wrong]), Agreement::Different(_)));
        }
        assert_eq!(compare(&[f32::NAN], &[-f32::NAN]), Agreement::Equal);
    }
}

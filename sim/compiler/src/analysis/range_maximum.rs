//! The greatest of any stretch of a list, in logarithmic time.

use std::ops::Range;

/// A binary tree in an array, with the list as its second half.
pub struct RangeMaximum<T>(Vec<T>);

impl<T: Copy + Ord + Default> RangeMaximum<T> {
    pub fn new(list: &[T]) -> Self {
        let mut tree = list.repeat(2);
        (1..list.len()).rev().for_each(|node| tree[node] = tree[2 * node].max(tree[2 * node + 1]));
        RangeMaximum(tree)
    }

    /// No less than the default.
    pub fn of(&self, range: Range<usize>) -> T {
        let leaves = self.0.len() / 2;
        let (mut start, mut end, mut most) = (leaves + range.start, leaves + range.end, T::default());
        while start < end {
            most = most.max(self.0[start]).max(self.0[end - 1]);
            (start, end) = (start.div_ceil(2), end / 2);
        }
        most
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_range_agrees_with_a_scan() {
        for length in 0..24 {
            let list: Vec<usize> = (0..length).map(|place| place * 7 % 11).collect();
            let tree = RangeMaximum::new(&list);
            for range in (0..=length).flat_map(|end| (0..=end).map(move |start| start..end)) {
                assert_eq!(tree.of(range.clone()), list[range].iter().copied().max().unwrap_or(0));
            }
        }
    }
}

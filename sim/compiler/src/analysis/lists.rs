//! Many short lists in one allocation.

use std::ops::Index;

pub struct Lists<T> {
    items: Vec<T>,
    /// One more than there are lists.
    starts: Vec<u32>,
}

impl<T: Copy> Lists<T> {
    /// Puts each item in the list that its key numbers, keeping their order.
    pub fn grouped(count: usize, keyed: &[(usize, T)]) -> Self {
        let mut starts = vec![0; count + 1];
        keyed.iter().for_each(|&(key, _)| starts[key] += 1);
        (1..=count).for_each(|key| starts[key] += starts[key - 1]);
        let mut items: Vec<T> = keyed.iter().map(|&(_, item)| item).collect();
        for &(key, item) in keyed.iter().rev() {
            starts[key] -= 1;
            items[starts[key] as usize] = item;
        }
        Lists { items, starts }
    }
}

impl<T> Index<usize> for Lists<T> {
    type Output = [T];

    fn index(&self, key: usize) -> &[T] {
        &self.items[self.starts[key] as usize..self.starts[key + 1] as usize]
    }
}

//! Numbers lines in the order in which they come: a hash table that is quick to add to, and to empty.

const FIRST_SLOTS: usize = 64;

#[derive(Default)]
pub struct LineIndex {
    /// A place in `lines` plus one, or 0. They are a power of two, and at most half are taken.
    slots: Vec<u32>,
    /// Each line, and its slot.
    lines: Vec<(u64, usize)>,
}

impl LineIndex {
    /// Its place, or else the slot that it would take.
    #[inline(always)]
    fn search(&self, line: u64) -> Result<usize, usize> {
        let mut slot = (line.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 36) as usize;
        loop {
            slot &= self.slots.len().wrapping_sub(1);
            match self.slots.get(slot).and_then(|&taken| (taken as usize).checked_sub(1)) {
                Some(place) if self.lines[place].0 == line => return Ok(place),
                Some(_) => slot += 1,
                None => return Err(slot),
            }
        }
    }

    #[inline(always)]
    pub fn get(&self, line: u64) -> Option<usize> {
        self.search(line).ok()
    }

    /// A line that is new gets the next place.
    #[inline(always)]
    pub fn get_or_add(&mut self, line: u64) -> usize {
        if 2 * self.lines.len() >= self.slots.len() {
            self.grow();
        }
        self.search(line).unwrap_or_else(|slot| self.add(line, slot))
    }

    #[inline(always)]
    fn add(&mut self, line: u64, slot: usize) -> usize {
        self.lines.push((line, slot));
        self.slots[slot] = self.lines.len() as u32;
        self.lines.len() - 1
    }

    #[cold]
    fn grow(&mut self) {
        self.slots = vec![0; (4 * self.slots.len()).max(FIRST_SLOTS)];
        for (line, _) in std::mem::take(&mut self.lines) {
            self.add(line, self.search(line).expect_err("each line is there once"));
        }
    }

    pub fn clear(&mut self) {
        self.lines.drain(..).for_each(|(_, slot)| self.slots[slot] = 0);
    }
}

#[test]
fn lines_keep_their_places_as_it_grows_and_lose_them_when_it_is_cleared() {
    let (mut index, line) = (LineIndex::default(), |place: usize| (place as u64) << (place % 3 * 16));
    assert_eq!(index.get(0), None);
    for place in (0..5000).chain(0..5000) {
        assert_eq!(index.get_or_add(line(place)), place);
    }
    index.clear();
    assert!((0..5000).all(|place| index.get(line(place)).is_none()));
}

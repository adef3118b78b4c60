//! A warp's local memory: a row per word, in pages that exist once they are written.

use super::lanes::{Row, WARP_SIZE};
use super::state::UNINITIALIZED;

const PAGE_ROWS: usize = 32;

#[derive(Clone, Default)]
pub struct LocalMemory {
    pages: Vec<Option<Box<[Row; PAGE_ROWS]>>>,
    /// The bytes that `alloca` has given to each lane, once it has given any.
    allocated: Option<Box<Row>>,
}

impl LocalMemory {
    #[inline(always)]
    pub fn row(&self, word: u32) -> &Row {
        let page = self.pages.get(word as usize / PAGE_ROWS).and_then(Option::as_ref);
        page.map_or(&[UNINITIALIZED; WARP_SIZE], |page| &page[word as usize % PAGE_ROWS])
    }

    #[inline(always)]
    pub fn row_mut(&mut self, word: u32) -> &mut Row {
        let page = word as usize / PAGE_ROWS;
        if page >= self.pages.len() {
            self.pages.resize(page + 1, None);
        }
        &mut self.pages[page].get_or_insert_with(|| Box::new([[UNINITIALIZED; WARP_SIZE]; PAGE_ROWS]))
            [word as usize % PAGE_ROWS]
    }

    /// The rows below this word that may have been written.
    pub fn written_rows(&self, below: u32) -> impl Iterator<Item = &Row> {
        let pages = self.pages.iter().zip((0..below as usize).step_by(PAGE_ROWS));
        pages.filter_map(move |(page, first)| Some(page.as_ref()?.iter().take(below as usize - first))).flatten()
    }

    #[inline]
    pub fn allocated(&self, lane: usize) -> u32 {
        self.allocated.as_ref().map_or(0, |bytes| bytes[lane])
    }

    /// That of the lane with the most.
    #[inline]
    pub fn most_allocated(&self) -> u32 {
        self.allocated.as_ref().map_or(0, |bytes| bytes.iter().copied().fold(0, u32::max))
    }

    pub fn set_allocated(&mut self, lane: usize, bytes: u32) {
        self.allocated.get_or_insert_default()[lane] = bytes;
    }

    pub fn clear(&mut self) {
        self.pages.clear();
        self.allocated = None;
    }
}

//! Sparse sets of registers, 64 to a word.

use crate::function::{Function, RegMap};
use gpusim_ir::machine::{Class, Reg};

#[derive(Clone, Copy)]
pub struct Word {
    pub index: usize,
    pub bits: u64,
}

/// Gives some registers a bit each, in their order. No word has registers of two classes.
pub struct Numbering {
    bits: RegMap<Option<u32>>,
    /// By word.
    registers: Vec<Vec<Reg>>,
}

impl Numbering {
    pub fn new(function: &Function, mut registers: Vec<Reg>) -> Self {
        registers.sort_unstable_by_key(|&reg| (reg.class() as usize, reg));
        let classes = registers.chunk_by(|a, b| a.class() == b.class());
        let registers: Vec<Vec<Reg>> = classes.flat_map(|class| class.chunks(64)).map(Vec::from).collect();
        let mut bits = function.per_register(None);
        for (first, word) in (0..).step_by(64).zip(&registers) {
            (first..).zip(word).for_each(|(bit, &reg)| bits[reg] = Some(bit));
        }
        Numbering { bits, registers }
    }

    pub fn words(&self) -> usize {
        self.registers.len()
    }

    pub fn word_of(&self, reg: Reg) -> Option<Word> {
        self.bits[reg].map(|bit| Word { index: bit as usize / 64, bits: 1 << (bit % 64) })
    }

    fn registers_in(&self, Word { index, mut bits }: Word) -> impl Iterator<Item = Reg> {
        let registers = &self.registers[index];
        std::iter::from_fn(move || {
            let lowest = (bits != 0).then(|| registers[bits.trailing_zeros() as usize])?;
            bits &= bits - 1;
            Some(lowest)
        })
    }
}

/// A dense set, by which to filter the sparse ones.
pub struct Mask<'a> {
    numbering: &'a Numbering,
    words: Vec<u64>,
}

impl<'a> Mask<'a> {
    pub fn new(numbering: &'a Numbering) -> Self {
        Mask { numbering, words: vec![0; numbering.words()] }
    }

    pub fn insert(&mut self, reg: Reg) {
        if let Some(word) = self.numbering.word_of(reg) {
            self.words[word.index] |= word.bits;
        }
    }

    pub fn contains(&self, reg: Reg) -> bool {
        self.numbering.word_of(reg).is_some_and(|word| self.words[word.index] & word.bits != 0)
    }
}

#[derive(Clone, Copy)]
pub struct RegisterSet<'a> {
    numbering: &'a Numbering,
    words: &'a [Word],
}

impl<'a> RegisterSet<'a> {
    /// The words are in order, and none is empty.
    pub fn new(numbering: &'a Numbering, words: &'a [Word]) -> Self {
        RegisterSet { numbering, words }
    }

    pub fn of(self, class: Class) -> Self {
        let before = |class: usize| {
            self.words.partition_point(|word| (self.numbering.registers[word.index][0].class() as usize) < class)
        };
        RegisterSet { words: &self.words[before(class as usize)..before(class as usize + 1)], ..self }
    }

    pub fn len(self) -> usize {
        self.words.iter().map(|word| word.bits.count_ones() as usize).sum()
    }

    pub fn is_empty(self) -> bool {
        self.words.is_empty()
    }

    pub fn contains(self, reg: Reg) -> bool {
        self.numbering.word_of(reg).is_some_and(|Word { index, bits }| {
            self.words.binary_search_by_key(&index, |word| word.index).is_ok_and(|at| self.words[at].bits & bits != 0)
        })
    }

    /// In order within each class.
    pub fn iter(self) -> impl Iterator<Item = Reg> {
        self.filtered(|_| u64::MAX)
    }

    pub fn within(self, mask: &Mask) -> impl Iterator<Item = Reg> {
        self.filtered(|index| mask.words[index])
    }

    pub fn outside(self, mask: &Mask) -> impl Iterator<Item = Reg> {
        self.filtered(|index| !mask.words[index])
    }

    pub fn count_within(self, mask: &Mask) -> usize {
        self.words.iter().map(|word| (word.bits & mask.words[word.index]).count_ones() as usize).sum()
    }

    pub fn without(self, other: Self) -> impl Iterator<Item = Reg> {
        let mut others = other.words.iter().peekable();
        self.filtered(move |index| {
            while others.next_if(|other| other.index < index).is_some() {}
            !others.next_if(|other| other.index == index).map_or(0, |other| other.bits)
        })
    }

    /// `kept` gives the bits to keep of each word, by its index.
    fn filtered(self, mut kept: impl FnMut(usize) -> u64) -> impl Iterator<Item = Reg> {
        let words = self.words.iter().map(move |&Word { index, bits }| Word { index, bits: bits & kept(index) });
        words.flat_map(move |word| self.numbering.registers_in(word))
    }
}

//! The dotted words after an opcode. Assemblers take them in any order, apart from the order of types among themselves.

use gpusim_ir::Type;
use smallvec::SmallVec;

#[derive(Default)]
pub struct Suffixes<'a> {
    /// Without their dots.
    words: SmallVec<[&'a str; 8]>,
    /// Bit i is set until word i is taken.
    left: u32,
}

impl<'a> Suffixes<'a> {
    /// False if there is no room.
    pub fn push(&mut self, word: &'a str) -> bool {
        let Some(bit) = 1u32.checked_shl(self.words.len() as u32) else { return false };
        self.left |= bit;
        self.words.push(word);
        true
    }

    pub fn all(&self) -> &[&'a str] {
        &self.words
    }

    /// Whether all have been taken.
    pub fn is_empty(&self) -> bool {
        self.left == 0
    }

    pub fn take_all(&mut self) {
        self.left = 0;
    }

    /// Takes the first word that has a meaning.
    #[inline]
    pub fn take<T>(&mut self, meaning: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let mut candidates = self.left;
        while candidates != 0 {
            let index = candidates.trailing_zeros();
            if let Some(value) = meaning(self.words[index as usize]) {
                self.left &= !(1 << index);
                return Some(value);
            }
            candidates &= candidates - 1;
        }
        None
    }

    #[inline]
    pub fn flag(&mut self, name: &str) -> bool {
        self.take(|word| (word == name).then_some(())).is_some()
    }

    /// Takes a word that must be there.
    pub fn needs(&mut self, name: &str) -> Option<()> {
        self.flag(name).then_some(())
    }

    #[inline]
    pub fn choice<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        self.take(|word| choices.iter().find(|(name, _)| *name == word).map(|&(_, value)| value))
    }

    /// Takes one of several words that change nothing here.
    pub fn ignore(&mut self, names: &[&str]) -> bool {
        self.take(|word| names.contains(&word).then_some(())).is_some()
    }

    pub fn any_type(&mut self) -> Option<Type> {
        self.take(type_named)
    }

    /// Takes the next type, which must be among `allowed`.
    pub fn ty(&mut self, allowed: &[Type]) -> Option<Type> {
        self.any_type().filter(|ty| allowed.contains(ty))
    }
}

pub fn type_named(name: &str) -> Option<Type> {
    use Type::*;
    Some(match name {
        "pred" => Pred,
        "b8" => B8,
        "b16" => B16,
        "b32" => B32,
        "b64" => B64,
        "u8" => U8,
        "u16" => U16,
        "u32" => U32,
        "u64" => U64,
        "s8" => S8,
        "s16" => S16,
        "s32" => S32,
        "s64" => S64,
        "u16x2" => U16x2,
        "s16x2" => S16x2,
        "f16" => F16,
        "f16x2" => F16x2,
        "bf16" => Bf16,
        "bf16x2" => Bf16x2,
        "tf32" => Tf32,
        "f32" => F32,
        "f64" => F64,
        "e4m3x2" => E4m3x2,
        "e5m2x2" => E5m2x2,
        _ => return None,
    })
}

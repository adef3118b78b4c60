//! The flags that a fatbinary keeps with its PTX, for whichever compiler will finish it.

use super::ptxas::Ptxas;
use crate::diagnostic::{Code, Place};
use crate::{Error, Progress, Ptx};

impl Ptx {
    /// Makes the module compile as ptxas would with these flags, such as `-maxrregcount=32 --fmad false`. A flag that
    /// has no counterpart here gives a warning to the progress handle's listener.
    pub fn apply_ptxas_flags(&mut self, flags: &str, progress: &Progress) -> Result<(), Error> {
        // They only describe the code or its debugging information.
        const IDLE: [&str; 5] =
            ["--generate-line-info", "--compile-only", "--dont-merge-basicblocks", "--return-at-end", "--version"];
        let words = Vec::from_iter(flags.split_whitespace().filter(|word| !IDLE.contains(word)).map(String::from));
        if !words.is_empty() {
            let mut ptxas = Ptxas::default();
            ptxas.add(words);
            let effects =
                ptxas.effects(progress).map_err(|cause| Code::Toolchain.error(cause).at(Place::file(self.name())))?;
            effects.apply_to(self);
        }
        Ok(())
    }
}

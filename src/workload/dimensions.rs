//! Counts, sizes and the dimensions of grids and blocks, as users write them.

use std::fmt;
use std::str::FromStr;

use super::invalid;
use crate::diagnostic::Diagnostic;
use serde::Serialize;

/// The size of a grid or block along x, y and z. As text it is `256`, `16,16` or `8x8x4`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Dimensions(pub [u32; 3]);

impl Dimensions {
    pub(super) fn new(sizes: &[u64]) -> Result<Self, Diagnostic> {
        if !(1..=3).contains(&sizes.len()) {
            return Err(invalid("give one, two or three sizes"));
        }
        let mut all = [1; 3];
        for (place, &size) in all.iter_mut().zip(sizes) {
            let fitting = u32::try_from(size).ok().filter(|&size| size > 0);
            *place = fitting.ok_or_else(|| invalid(format!("a size is from 1 to {}, not {size}", u32::MAX)))?;
        }
        Ok(Dimensions(all))
    }

    /// The product of the three sizes, or `u64::MAX` if that is larger.
    pub fn count(self) -> u64 {
        self.0.iter().fold(1, |product, &size| product.saturating_mul(size.into()))
    }
}

impl FromStr for Dimensions {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let sizes = text.split([',', 'x']).map(str::trim);
        if sizes.clone().skip(1).any(|size| size.len() > 1 && size.starts_with('0')) {
            let whole = text.replace(',', "");
            return Err(invalid(format!("a comma parts x, y and z, and not thousands; for one size, write {whole}")));
        }
        Dimensions::new(&sizes.map(parse_count).collect::<Result<Vec<_>, _>>()?)
    }
}

impl fmt::Display for Dimensions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            [x, 1, 1] => write!(f, "{x}"),
            [x, y, 1] => write!(f, "{x},{y}"),
            [x, y, z] => write!(f, "{x},{y},{z}"),
        }
    }
}

/// A whole number, with K, M or G for powers of 1024.
pub fn parse_count(text: &str) -> Result<u64, Diagnostic> {
    let suffixed = [('K', 10), ('M', 20), ('G', 30)]
        .into_iter()
        .find_map(|(suffix, shift)| Some((text.strip_suffix([suffix, suffix.to_ascii_lowercase()])?, shift)));
    let (digits, shift) = suffixed.unwrap_or((text, 0));
    let count = digits.parse::<u64>().ok().and_then(|count| count.checked_mul(1 << shift));
    count.ok_or_else(|| invalid(format!("`{text}` is not a count such as 1000, 64K or 4M")))
}

/// A count, which may end in `B` as the report's sizes do.
pub fn parse_bytes(text: &str) -> Result<u64, Diagnostic> {
    parse_count(text.strip_suffix(['B', 'b']).unwrap_or(text))
        .map_err(|_| invalid(format!("`{text}` is not a size such as 4096 or 48K")))
}

/// The bytes of a carve-out.
pub fn parse_carveout(text: &str) -> Result<u32, Diagnostic> {
    match parse_bytes(text)? {
        // CUDA's attribute of this name is a percentage.
        1..=100 => Err(invalid("the carve-out is in bytes, such as 64K, and not in percent")),
        bytes => bytes.try_into().map_err(|_| invalid("no SM has 4 GB of shared memory")),
    }
}

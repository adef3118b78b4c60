//! What a change of layout must know of a shared array: where it lies, its rows, and how its accesses are aligned.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::Space;
use crate::report::{AccessProfile, InstructionProfile};
use crate::source_code;
use gpusim_ir::Variable;

use super::case::Case;
use super::declaration::SourceText;
use crate::guess::ArrayUse;

/// A stride of fewer elements is a struct's, or a step of an algorithm, and no row of an array.
pub const SHORTEST_ROW: u64 = 8;
/// Shorter strides are more often a thread's part of a row than a row.
const LIKELY_ROW_BYTES: u64 = 64;

pub struct SharedArray<'a> {
    /// As the source has it.
    pub name: &'a str,
    pub start: u64,
    /// `None` if it is sized at launch.
    pub bytes: Option<u64>,
    /// Of every instruction that reached it.
    pub accesses: Vec<&'a AccessProfile>,
    pub usage: ArrayUse,
    /// Where the source is at hand.
    pub dimensions: Option<Vec<u64>>,
}

impl<'a> SharedArray<'a> {
    /// The one that an access reached. `None` if that is no shared variable of the PTX.
    pub fn of(case: &Case<'a>, access: &'a AccessProfile) -> Option<Self> {
        let region_of = |access: &AccessProfile| {
            let address = access.example.addresses.iter().flatten().next()?;
            case.variables.shared.iter().find(|region| address.wrapping_sub(region.address) < region.bytes)
        };
        let (name, region) = (&access.variables[0], region_of(access));
        let reaches = |access: &&AccessProfile| access.space == Space::Shared && region_of(access) == region;
        let instructions: Vec<&InstructionProfile> =
            case.profile.instructions.iter().filter(|one| one.accesses.iter().any(|access| reaches(&access))).collect();
        let lines = instructions.iter().map(|instruction| instruction.ptx_line).collect();
        let is_own = |variable: &Variable| region.map_or(variable.is_extern, |region| region.name == variable.name);
        let (variable, usage) = ArrayUse::of(case.ptx.ir(), case.launch.kernel.id(), is_own, &lines)?;
        let after_static = case.variables.static_shared_bytes.next_multiple_of(variable.align.into());
        let mut array = SharedArray {
            name,
            start: region.map_or(after_static, |region| region.address),
            bytes: region.map(|region| region.bytes),
            accesses: instructions.iter().flat_map(|instruction| &instruction.accesses).filter(reaches).collect(),
            usage,
            dimensions: None,
        };
        array.dimensions = array.declared(case, variable, instructions.first()?);
        Some(array)
    }

    /// Known only from a declaration.
    pub fn element_bytes(&self) -> Option<u64> {
        Some(self.bytes? / self.dimensions.as_ref()?.iter().product::<u64>())
    }

    /// As declared, or else the shortest stride of its indices that could be a row. `lane_stride` is that of a conflict.
    pub fn row_bytes(&self, lane_stride: Option<u64>) -> Option<u64> {
        if let Some([_, .., columns]) = self.dimensions.as_deref() {
            return Some(columns * self.element_bytes()?);
        }
        let strides: BTreeSet<u64> = self.usage.strides.iter().copied().chain(lane_stride).collect();
        let could_be = |&row: &u64| {
            row >= SHORTEST_ROW * self.usage.narrowest_bytes
                && row.is_multiple_of(self.usage.widest_bytes)
                && lane_stride.is_none_or(|stride| stride.is_multiple_of(row))
        };
        let is_whole = |row: u64| self.bytes.is_none_or(|bytes| bytes.is_multiple_of(row));
        strides.into_iter().filter(could_be).min_by_key(|&row| (!is_whole(row), row < LIKELY_ROW_BYTES, row))
    }

    /// Of the readings of the source that match its size, the one that best matches its accesses.
    fn declared(&self, case: &Case, variable: &Variable, first: &InstructionProfile) -> Option<Vec<u64>> {
        let (bytes, place, ptx) = (self.bytes?, first.source.as_ref()?, case.ptx);
        let (&own, _) = ptx.ir().source_files.iter().find(|(_, name)| **name == place.file)?;
        let own = ptx
            .source_file(own, ptx.files().first().map_or("".as_ref(), |module| module))
            .filter(|file| !file.is_newer)?;
        let others = ptx.files().iter().filter(|path| **path != own.path && path.extension() != Some("ptx".as_ref()));
        let flags = ptx.compiler().into_iter().flat_map(|compiler| &compiler.flags);
        let macros = flags.map(|flag| format!("{};", flag.strip_prefix("-D").unwrap_or(flag))).collect();
        let texts: Vec<String> =
            [own.text.clone(), macros].into_iter().chain(others.filter_map(|path| source_code::read(path))).collect();

        let scored = |dimensions: Vec<u64>| {
            let elements = dimensions.iter().try_fold(1u64, |product, &size| product.checked_mul(size))?;
            let element = bytes.checked_div(elements).filter(|element| element * elements == bytes)?;
            let is_indexed = self.usage.strides.contains(&(dimensions.last()? * element));
            Some((Reverse((element == self.usage.narrowest_bytes, is_indexed)), dimensions))
        };
        // Only the nearest is this array: another kernel may have one of the same name and size.
        let arrays = SourceText::new(&texts, template_arguments(&variable.name)).dimensions(self.name, place.line);
        let readings = arrays.into_iter().next()?.into_iter();
        readings.filter_map(scored).min_by_key(|(score, _)| *score).map(|(_, dimensions)| dimensions)
    }
}

/// The integers among those in a mangled name, each of which is `L`, a letter for its type, its digits and `E`.
fn template_arguments(mangled: &str) -> Vec<u64> {
    mangled.split('L').skip(1).filter_map(|rest| rest.get(1..)?.split('E').next()?.parse().ok()).collect()
}

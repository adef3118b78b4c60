//! Handles and their settings, and the calls that copy vectors and matrices.

use super::routine::integer;
use super::status::{Result, Status};
use crate::cuda::api::{Memcpy, Place, Side};
use crate::cuda::calls::Extent;
use crate::cuda::process::Process;

/// The release whose interface this is: major, minor and patch.
const RELEASE: [u32; 3] = [13, 0, 0];
pub const VERSION: u32 = RELEASE[0] * 10000 + RELEASE[1] * 100 + RELEASE[2];

#[derive(Clone, Copy, Default)]
pub struct Handle {
    pub stream: u64,
    settings: [u32; 4],
}

/// All but the first allow cuBLAS to be faster or less precise, and so change nothing here.
#[derive(Clone, Copy)]
pub enum Setting {
    PointerMode,
    MathMode,
    AtomicsMode,
    SmCountTarget,
}

impl Handle {
    pub fn has_scalars_on_device(&self) -> bool {
        self.settings[Setting::PointerMode as usize] == 1
    }
}

impl Process {
    pub(super) fn blas_handle(&mut self, handle: u64) -> Result<&mut Handle> {
        self.blas.handles.get_mut(&handle).ok_or(Status::NotInitialized)
    }

    pub(super) fn create_blas(&mut self, pointer: u64) -> Result {
        let handle = self.give_handle(pointer)?;
        self.blas.handles.insert(handle, Handle::default());
        Ok(())
    }

    pub(super) fn destroy_blas(&mut self, handle: u64) -> Result {
        self.blas.handles.remove(&handle).map(drop).ok_or(Status::NotInitialized)
    }

    pub(super) fn give_blas_property(&mut self, property: u32, pointer: u64) -> Result {
        Ok(self.give(pointer, *RELEASE.get(property as usize).ok_or(Status::InvalidValue)?)?)
    }

    pub(super) fn set_blas(&mut self, handle: u64, setting: Setting, value: u32) -> Result {
        self.blas_handle(handle)?;
        let greatest = match setting {
            Setting::PointerMode | Setting::AtomicsMode => 1,
            Setting::MathMode => 31,
            Setting::SmCountTarget => i32::MAX as u32,
        };
        self.expect(value <= greatest, format_args!("the invalid value {}", value as i32))?;
        self.blas_handle(handle).map(|handle| handle.settings[setting as usize] = value)
    }

    pub(super) fn give_blas_setting(&mut self, handle: u64, setting: Setting, pointer: u64) -> Result {
        let value = self.blas_handle(handle)?.settings[setting as usize];
        Ok(self.give(pointer, value)?)
    }

    /// `cublasSetMatrix` or `cublasGetMatrix`. Each side is an address and a leading dimension. A vector is one row.
    pub(super) fn copy_matrix(&mut self, sizes: [u64; 3], from: [u64; 2], to: [u64; 2], stream: Option<u64>) -> Result {
        let name = self.call.name;
        let [rows, columns, size] = sizes.map(|word| integer(name, word));
        let leading = [from, to].map(|[_, leading]| integer(name, leading));
        self.expect(rows >= 0 && columns >= 0 && size > 0, "a negative count, or elements of no size")?;
        self.expect(leading.iter().all(|&it| it >= rows.max(1)), "too small an increment or leading dimension")?;
        let bytes = |elements: i64| elements.saturating_mul(size) as u64;
        let is_one_run = columns == 1 || leading == [rows; 2];
        let side = |address, leading, place| match is_one_run {
            true => Side::linear(address, place),
            false => Side::pitched(address, bytes(leading), place),
        };
        let extent = Extent::rows(bytes(rows), columns as u64);
        let extent = if is_one_run { Extent::row(extent.bytes()) } else { extent };
        let [source, target] =
            if name.starts_with("cublasSet") { [Place::Either, Place::Device] } else { [Place::Device, Place::Either] };
        let copy = Memcpy { to: side(to[0], leading[1], target), from: side(from[0], leading[0], source), extent };
        self.copy(copy, stream).map_err(|_| Status::MappingError)
    }
}

//! From the coordinates of a surface access to its bytes.

use super::Image;
use crate::{OutOfRange, SurfaceAddress, TextureGeometry};

impl Image {
    /// How far the access is from the first texel, for its operands after the handle; or else its x, y and slice, if it
    /// lies outside.
    pub fn surface_offset(&self, surface: SurfaceAddress, operands: &[u32]) -> Result<u64, [i64; 3]> {
        let signed = |place: usize| i64::from(operands[place] as i32);
        let wanted = match surface.geometry {
            TextureGeometry::Line => [signed(0), 0, 0],
            TextureGeometry::Plane => [signed(0), signed(1), 0],
            TextureGeometry::Volume | TextureGeometry::Cube => [signed(0), signed(1), signed(2)],
            TextureGeometry::LineArray => [signed(1), 0, operands[0].into()],
            TextureGeometry::PlaneArray | TextureGeometry::CubeArray => [signed(1), signed(2), operands[0].into()],
        };
        let bytes = i64::from(surface.bytes);
        let last =
            [self.row_bytes() as i64 / bytes * bytes - bytes, i64::from(self.rows()) - 1, self.slices() as i64 - 1];
        let nearest @ [x, y, slice] = [0, 1, 2].map(|axis| wanted[axis].min(last[axis]).max(0));
        let is_reached = last[0] >= 0 && (nearest == wanted || surface.out_of_range == OutOfRange::Clamp);
        if is_reached { Ok(self.row_offset(y as u32, slice as u64) + x as u64) } else { Err(wanted) }
    }
}

//! Texture fetches, queries, and the addresses of accesses to surfaces.

use crate::exec::lanes::{Lanes, Row, WARP_SIZE};
use crate::exec::state::{Core, StepOutcome};
use crate::exec::step::{Issued, Stepped};
use crate::exec::storage::TextureObject;
use crate::fault::{Fault, FaultKind};
use gpusim_ir::{OutOfRange, Space, SurfaceAddress, TextureFetch, TextureId, TextureQuery};

/// After the handle: three coordinates and their offsets.
const MAX_OPERANDS: usize = 6;

impl Core {
    /// `self.lane_access` gets each lane's first texel.
    pub(in crate::exec) fn texture(&mut self, issued: Issued, fetch: TextureFetch) -> Stepped {
        let (handles, operands) = (self.operand(issued, 0), self.coordinates(issued));
        let mut results = [[0; WARP_SIZE]; 4];
        self.lane_access.clear(1);
        for lane in issued.lanes.iter() {
            let TextureObject { address: start, image, .. } = self.object(issued, lane, fetch.reference, &handles)?;
            let (bytes, mut first, mut is_freed) = (image.texture.texel_bytes(), None, false);
            let operands = &operands.each_ref().map(|row| row[lane])[..fetch.operands().into()];
            let values = image.sample(fetch, operands, |x, y, slice| {
                let address = start + image.row_offset(y, slice) + u64::from(x) * u64::from(bytes);
                first.get_or_insert(address);
                let texel = issued.context.storage.bytes(address, bytes.into());
                is_freed |= texel.is_err();
                texel.unwrap_or_default().iter().rev().fold(0, |high, &byte| high << 8 | u128::from(byte))
            });
            if is_freed {
                let message = format!("the texture's memory, at {start:#x}, has been freed");
                return Err(self.fault(issued, lane, FaultKind::BadOperand, message));
            }
            results.iter_mut().zip(values).for_each(|(row, value)| row[lane] = value);
            if let Some(address) = first {
                // Lanes may read different textures; the widest texel that all are aligned to stands for them.
                let width = bytes.min(1 << address.trailing_zeros().min(4));
                self.lane_access.width =
                    if self.lane_access.global.is_empty() { width } else { width.min(self.lane_access.width) };
                self.lane_access.global |= Lanes::only(lane);
                self.lane_access.addresses[lane] = address;
            }
        }
        self.set_results(issued, &results);
        Ok(StepOutcome::Accessed)
    }

    pub(in crate::exec) fn query_texture(&mut self, issued: Issued, query: TextureQuery) -> Stepped {
        let (handles, mut answers) = (self.operand(issued, 0), [0; WARP_SIZE]);
        for lane in issued.lanes.iter() {
            answers[lane] = self.object(issued, lane, query.reference, &handles)?.image.query(query.property);
        }
        self.set_results(issued, &[answers]);
        Ok(StepOutcome::Done)
    }

    /// A lane that is outside its surface gets a null address.
    pub(in crate::exec) fn surface_address(&mut self, issued: Issued, surface: SurfaceAddress) -> Stepped {
        let (handles, operands) = (self.operand(issued, 0), self.coordinates(issued));
        let [mut low, mut high, mut is_inside] = [[0; WARP_SIZE]; 3];
        for lane in issued.lanes.iter() {
            let object = self.object(issued, lane, None, &handles)?;
            match object.image.surface_offset(surface, &operands.each_ref().map(|row| row[lane])) {
                Ok(offset) => {
                    let address = object.address + offset;
                    (low[lane], high[lane], is_inside[lane]) = (address as u32, (address >> 32) as u32, 1);
                }
                Err(_) if surface.out_of_range == OutOfRange::Zero => {}
                Err(place) => self.raise(self.warps[issued.warp].flow.current.pc, issued.context.kernel, |core| {
                    core.outside_surface(issued, lane, object, surface.bytes.into(), place)
                })?,
            }
        }
        self.set_results(issued, &[low, high, is_inside]);
        Ok(StepOutcome::Done)
    }

    fn outside_surface(
        &self,
        issued: Issued,
        lane: usize,
        object: &TextureObject,
        bytes: u32,
        [x, y, slice]: [i64; 3],
    ) -> Box<Fault> {
        let TextureObject { address, image, .. } = *object;
        let message = format!(
            "out-of-bounds surface access of {bytes} byte{} at byte {x} of row {y} of slice {slice}: \
             the surface is {} bytes wide, {} high and {} deep",
            if bytes == 1 { "" } else { "s" },
            image.row_bytes(),
            image.rows(),
            image.slices()
        );
        let nearest = issued.context.storage.find(address, 0).map(|(_, allocation)| allocation.region.clone());
        let row = slice.wrapping_mul(image.rows().into()).wrapping_add(y);
        let address = address.wrapping_add(image.row_pitch().wrapping_mul(row as u64)).wrapping_add_signed(x);
        self.fault(issued, lane, FaultKind::OutOfBounds { space: Space::Global, address, bytes, nearest }, message)
    }

    /// The operands after the handle.
    fn coordinates(&self, issued: Issued) -> [Row; MAX_OPERANDS] {
        let mut rows = [[0; WARP_SIZE]; MAX_OPERANDS];
        rows.iter_mut().zip(1..issued.decoded.operands.len()).for_each(|(row, word)| *row = self.operand(issued, word));
        rows
    }

    /// What the reference is bound to or, with none, what the lane's handle names.
    fn object<'a>(
        &self,
        issued: Issued<'a>,
        lane: usize,
        reference: Option<TextureId>,
        handles: &Row,
    ) -> Result<&'a TextureObject, Box<Fault>> {
        let storage = issued.context.storage;
        let reference = reference.map(|id| &storage.texture_references[id.index()]);
        let handle = reference.map_or(handles[lane], |&(_, handle)| handle as u32);
        storage.textures.get(handle).ok_or_else(|| {
            let message = match reference {
                Some((name, _)) => {
                    let name = (issued.context.kernel.program.demangler.full)(name);
                    format!("texture `{name}` is not bound; bind it in a launch file")
                }
                None => format!("{handle:#x} is not a texture object or a surface object: none was made with that handle, or it has been destroyed"),
            };
            self.fault(issued, lane, FaultKind::BadOperand, message)
        })
    }
}

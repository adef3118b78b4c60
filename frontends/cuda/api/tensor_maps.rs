//! Encoding tensor maps, as the driver does on the host.

use gpusim::tensor_map::{BoxShape, Fill, Interleave, L2Promotion, Swizzle, TensorElement, TensorMap};

use crate::cuda::error::CudaError::{InvalidValue, NotSupported};
use crate::cuda::error::{Result, valid};
use crate::cuda::process::Process;

/// What the two encoding calls have in common, as they are given it. The lists are pointers.
pub struct Tensor {
    pub element: u32,
    pub rank: u32,
    pub address: u64,
    pub dims: u64,
    pub strides: u64,
    pub element_strides: u64,
    /// The interleave, the swizzle, the promotion and the fill.
    pub modes: [u32; 4],
}

fn choice<T: Copy>(choices: &[T], number: u32) -> Result<T> {
    choices.get(number as usize).copied().ok_or(InvalidValue)
}

impl Process {
    pub fn encode_tiled(&mut self, pointer: u64, tensor: Tensor, sizes: u64) -> Result {
        self.check_rank(&tensor, 1)?;
        let sizes = self.read_array(sizes, tensor.rank.into())?;
        self.encode(pointer, tensor, BoxShape::Tiled { sizes })
    }

    pub fn encode_im2col(&mut self, pointer: u64, tensor: Tensor, [lower, upper]: [u64; 2], size: [u32; 2]) -> Result {
        self.check_rank(&tensor, 3)?;
        let (dimensions, [channels, pixels]) = (u64::from(tensor.rank - 2), size);
        let (lower_corner, upper_corner) = (self.read_array(lower, dimensions)?, self.read_array(upper, dimensions)?);
        self.encode(pointer, tensor, BoxShape::Im2col { lower_corner, upper_corner, channels, pixels })
    }

    /// The address is the map's first word.
    pub fn replace_tensor_address(&mut self, pointer: u64, address: u64) -> Result {
        self.check_map_pointer(pointer)?;
        valid(address != 0 && address.is_multiple_of(16))?;
        self.give(pointer, address)
    }

    fn encode(&mut self, pointer: u64, tensor: Tensor, shape: BoxShape) -> Result {
        self.check_map_pointer(pointer)?;
        let (rank, [interleave, swizzle, promotion, fill]) = (u64::from(tensor.rank), tensor.modes);
        let map = TensorMap {
            address: tensor.address,
            element: choice(&TensorElement::ALL, tensor.element)?,
            dims: self.read_array(tensor.dims, rank)?,
            strides: self.read_array(tensor.strides, rank - 1)?,
            element_strides: self.read_array(tensor.element_strides, rank)?,
            shape,
            interleave: choice(&Interleave::ALL, interleave)?,
            swizzle: choice(&Swizzle::ALL, swizzle)?,
            l2_promotion: choice(&L2Promotion::ALL, promotion)?,
            fill: choice(&Fill::ALL, fill)?,
        };
        let bytes =
            map.encode().map_err(|why| self.refuse(InvalidValue, format!("{} fails: {why}", self.call.name)))?;
        self.channel.write(pointer, &bytes)
    }

    /// It comes first, as it says how long the lists are.
    fn check_rank(&self, &Tensor { rank, .. }: &Tensor, least: u32) -> Result {
        if (least..=TensorMap::MAX_RANK as u32).contains(&rank) {
            return Ok(());
        }
        let (call, most) = (self.call.name, TensorMap::MAX_RANK);
        Err(self.refuse(InvalidValue, format!("{call} fails: the rank is {rank}, but must be from {least} to {most}")))
    }

    fn check_map_pointer(&self, pointer: u64) -> Result {
        if !self.chip.has_copy_engine {
            let why =
                format!("{} fails: {} has no tensor maps; sm_90 has them", self.call.name, self.shared.config.name());
            return Err(self.refuse(NotSupported, why));
        }
        valid(pointer != 0 && pointer.is_multiple_of(TensorMap::ALIGNMENT))
    }
}

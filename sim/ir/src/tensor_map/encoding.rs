//! From a map's fields to its bytes, and back.

use super::{
    ADDRESS_BITS, BadTensorMap, BoxShape, Edit, Field, Fill, Interleave, L2Promotion, Swizzle, TensorElement,
    TensorMap, bits_per_offset,
};

// The fields that `tensormap.replace` cannot reach.
const IS_IM2COL: Edit = Edit::new(8, 0, 1);
const L2_PROMOTION: Edit = Edit::new(8, 17, 2);
const PIXELS_LESS_ONE: Edit = Edit::new(0x3c, 0, 10);
const LOWER_CORNER: u32 = 0;
const UPPER_CORNER: u32 = 16;

// The driver's own notes, which the chip ignores.
const BOX_BYTES: Edit = Edit::new(0x40, 0, 32);
const SWIZZLE_PERIOD: Edit = Edit::new(0x48, 0, 32);

fn corner_field(corner: u32, rank: usize, index: usize) -> Edit {
    let bits = bits_per_offset(rank);
    Edit::new(0x38, corner + bits * index as u32, bits)
}

impl TensorMap {
    /// The bytes that the driver makes.
    ///
    /// # Errors
    /// If the driver refuses these fields.
    pub fn encode(&self) -> Result<[u8; TensorMap::BYTES], BadTensorMap> {
        self.check_for_driver()?;
        let rank = self.dims.len();
        let words = &mut [0; 32];
        Field::GlobalAddress.write(words, self.address);
        Field::Rank.write(words, rank as u64 - 1);
        Field::ElementType.write(words, self.element.code());
        Field::Interleave.write(words, self.interleave as u64);
        Field::Swizzle.write(words, self.swizzle as u64);
        Field::Fill.write(words, self.fill as u64);
        L2_PROMOTION.write(words, self.l2_promotion as u64);
        BOX_BYTES.write(words, self.bytes_by_driver());
        SWIZZLE_PERIOD.write(words, [16, 256, 512, 1024][self.swizzle as usize]);
        write_list(words, Field::GlobalDim, &self.dims);
        write_list(words, Field::GlobalStride, &self.strides);
        write_list(words, Field::ElementStride, &self.element_strides);
        match &self.shape {
            BoxShape::Tiled { sizes } => write_list(words, Field::BoxDim, sizes),
            BoxShape::Im2col { lower_corner, upper_corner, channels, pixels } => {
                IS_IM2COL.write(words, 1);
                Field::BoxDim(0).write(words, (*channels).into());
                PIXELS_LESS_ONE.write(words, (pixels - 1).into());
                for (corner, offsets) in [(LOWER_CORNER, lower_corner), (UPPER_CORNER, upper_corner)] {
                    for (index, offset) in offsets.iter().enumerate() {
                        corner_field(corner, rank, index).write(words, *offset as u64);
                    }
                }
            }
        }
        Ok(std::array::from_fn(|at| words[at / 4].to_le_bytes()[at % 4]))
    }

    /// Reads a map that the driver encoded or a kernel built.
    ///
    /// # Errors
    /// If the chip faults on every copy by these bytes.
    pub fn decode(bytes: &[u8; TensorMap::BYTES]) -> Result<TensorMap, BadTensorMap> {
        if *bytes == [0; TensorMap::BYTES] {
            return Err(BadTensorMap::Zeros);
        }
        let words = &std::array::from_fn(|word| u32::from_le_bytes(bytes.as_chunks().0[word]));
        let rank = Field::Rank.read(words) as usize + 1;
        let list = |field: fn(u8) -> Field, length: usize| (0..length as u8).map(move |i| field(i).read(words));
        let corner = |corner| {
            let offset = |field: Edit| (field.read(words) as i32) << (32 - field.bits) >> (32 - field.bits);
            (0..rank.min(TensorMap::MAX_RANK).saturating_sub(2))
                .map(|i| offset(corner_field(corner, rank, i)))
                .collect()
        };
        let shape = if IS_IM2COL.read(words) == 0 {
            BoxShape::Tiled { sizes: list(Field::BoxDim, rank).map(|size| size as u32).collect() }
        } else {
            BoxShape::Im2col {
                lower_corner: corner(LOWER_CORNER),
                upper_corner: corner(UPPER_CORNER),
                channels: Field::BoxDim(0).read(words) as u32,
                pixels: PIXELS_LESS_ONE.read(words) as u32 + 1,
            }
        };
        let map = TensorMap {
            address: Field::GlobalAddress.read(words) % (1 << ADDRESS_BITS),
            element: element(Field::ElementType.read(words))?,
            dims: list(Field::GlobalDim, rank).collect(),
            strides: list(Field::GlobalStride, rank - 1).collect(),
            element_strides: list(Field::ElementStride, rank).map(|stride| stride as u32).collect(),
            shape,
            interleave: choice("interleave", &Interleave::ALL, Field::Interleave.read(words))?,
            swizzle: choice("swizzle", &Swizzle::ALL, Field::Swizzle.read(words))?,
            l2_promotion: choice("l2_promotion", &L2Promotion::ALL, L2_PROMOTION.read(words))?,
            fill: choice("fill", &Fill::ALL, Field::Fill.read(words))?,
        };
        map.check_for_chip()?;
        Ok(map)
    }
}

fn write_list<T: Copy + Into<u64>>(words: &mut [u32; 32], field: fn(u8) -> Field, values: &[T]) {
    for (ordinal, value) in (0..).zip(values) {
        field(ordinal).write(words, (*value).into());
    }
}

fn choice<T: Copy>(field: &'static str, choices: &[T], code: u64) -> Result<T, BadTensorMap> {
    choices.get(code as usize).copied().ok_or(BadTensorMap::Code { field, code })
}

fn element(code: u64) -> Result<TensorElement, BadTensorMap> {
    let element = TensorElement::ALL.into_iter().find(|element| element.code() == code);
    element.ok_or(BadTensorMap::Code { field: "element", code })
}

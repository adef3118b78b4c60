//! Tensor maps against what driver 580 encoded and an H100 copied.

use gpusim_ir::tensor_map::*;
use gpusim_ir::{AtomicOp, Type};
use proptest::prelude::*;

const ADDRESS: u64 = 0x7f00_0000_0000;

/// 30 × 5 × 3 of f32, with padded rows.
fn small() -> TensorMap {
    TensorMap { strides: vec![128, 640], ..TensorMap::tiled(ADDRESS, TensorElement::F32, &[30, 5, 3], &[8, 2, 1]) }
}

fn im2col(lower: &[i32], upper: &[i32], channels: u32, pixels: u32) -> BoxShape {
    BoxShape::Im2col { lower_corner: lower.to_vec(), upper_corner: upper.to_vec(), channels, pixels }
}

/// The spans as (shared offset, offset in the tensor, bytes), and the count on the mbarrier.
type Copied = (Vec<(u32, Option<u64>, u32)>, u32);

fn copy(map: &TensorMap, corner: &[i32], mode: BoxMode, is_store: bool) -> Result<Copied, BadTensorMap> {
    let mut spans = Vec::new();
    let bytes = map.spans(corner, mode, is_store, &mut spans)?;
    Ok((spans.iter().map(|span| (span.offset, span.address.map(|at| at - ADDRESS), span.bytes)).collect(), bytes))
}

#[test]
fn maps_have_the_drivers_bytes() {
    let tiled = TensorMap {
        strides: vec![416, 5088],
        element_strides: vec![2, 1, 1],
        swizzle: Swizzle::Bytes32,
        l2_promotion: L2Promotion::Bytes64,
        ..TensorMap::tiled(ADDRESS, TensorElement::U64, &[10, 12, 4], &[4, 6, 3])
    };
    let images = TensorMap {
        strides: vec![112, 336, 1424, 1440],
        element_strides: vec![1, 1, 2, 1, 3],
        shape: im2col(&[1, -1, 0], &[0, 2, 2], 8, 54),
        l2_promotion: L2Promotion::Bytes128,
        fill: Fill::Nan,
        ..TensorMap::tiled(ADDRESS, TensorElement::F32Ftz, &[21, 3, 4, 1, 4], &[])
    };
    let recorded: [[u32; 19]; 2] = [
        [0, 0x7f00, 0x22220, 0x1a, 0x13e, 0, 0, 0, 9, 11, 3, 0, 0, 0x3000001, 0x205, 0, 0x120, 0, 0x100],
        [0, 0x7f00, 0x48441, 7, 0x15, 0x59, 0x5a, 0, 20, 2, 3, 0, 3, 0x7002040, 0x84003e1, 0x35, 0x6c0, 0, 0x10],
    ];
    for (map, words) in [tiled, images].into_iter().zip(recorded) {
        let bytes = std::array::from_fn(|at| words.get(at / 4).map_or(0, |word| word.to_le_bytes()[at % 4]));
        assert_eq!(map.encode(), Ok(bytes));
        assert_eq!(TensorMap::decode(&bytes), Ok(map));
    }
}

#[test]
fn a_map_can_be_built_from_zeros() {
    use Field::*;
    let mut words = [0u32; 32];
    let constants = [(ElementType, 11), (Swizzle, 3)].map(|(field, n)| (field, field.stored_constant(n).unwrap()));
    let sizes =
        [(GlobalDim(0), 1 << 30), (GlobalDim(1), 7), (GlobalStride(0), 1 << 38), (BoxDim(0), 32), (BoxDim(1), 4)];
    for (field, value) in [(GlobalAddress, ADDRESS), (Rank, 1)].into_iter().chain(constants).chain(sizes) {
        let stored = value - u64::from(field.is_stored_less_one());
        for edit in field.edits().unwrap() {
            words[edit.offset as usize / 4] |=
                ((stored >> edit.from_bit & ((1 << edit.bits) - 1)) as u32) << edit.shift;
        }
    }
    let expected = TensorMap {
        strides: vec![1 << 38],
        swizzle: gpusim_ir::tensor_map::Swizzle::Bytes128,
        ..TensorMap::tiled(ADDRESS, TensorElement::Tf32, &[1 << 30, 7], &[32, 4])
    };
    assert_eq!(TensorMap::decode(&std::array::from_fn(|at| words[at / 4].to_le_bytes()[at % 4])), Ok(expected));
    assert_eq!(GlobalStride(4).edits(), None);
}

#[test]
fn a_load_stops_at_the_end_of_a_row_and_a_store_at_the_next_16_bytes() {
    let loaded = vec![(0, Some(608), 24), (24, None, 8), (32, None, 32)];
    assert_eq!(copy(&small(), &[24, 4, 0], BoxMode::Tiled, false), Ok((loaded, 64)));
    assert_eq!(copy(&small(), &[24, 4, 0], BoxMode::Tiled, true), Ok((vec![(0, Some(608), 32), (32, None, 32)], 64)));
}

#[test]
fn narrow_rows_lie_a_swizzle_apart() {
    let map = TensorMap { swizzle: Swizzle::Bytes128, ..small() };
    assert_eq!(copy(&map, &[0; 3], BoxMode::Tiled, false), Ok((vec![(0, Some(0), 32), (128, Some(128), 32)], 64)));
    assert_eq!(map.swizzled(0x485), 0x495);
}

#[test]
fn interleaved_pixels_sweep_one_slice_of_each_image() {
    let map = TensorMap {
        strides: vec![320, 1280],
        shape: im2col(&[-1], &[-1], 24, 12),
        interleave: Interleave::Bytes16,
        ..TensorMap::tiled(ADDRESS, TensorElement::F16, &[9, 4, 3], &[])
    };
    let (spans, bytes) = copy(&map, &[1, 1, 0], BoxMode::Im2col { offsets: 2 }, false).unwrap();
    let sources: Vec<_> = spans.iter().map(|span| span.1.unwrap_or(0)).collect();
    assert_eq!((sources, bytes), (vec![368, 384, 400, 416, 432, 448, 0, 1616, 1632, 1648, 1664, 1680], 192));
}

#[test]
fn a_load_rounds_tf32_to_the_nearest_even() {
    let map = TensorMap { element: TensorElement::Tf32Ftz, ..small() };
    let mut values = [0x3f801000, 0x3f803000, 0x7f7fffff, 0xffc00000, 0x3000].map(u32::to_le_bytes);
    map.convert_loaded(values.as_flattened_mut());
    assert_eq!(values.map(u32::from_le_bytes), [0x3f800000, 0x3f804000, 0x7f800000, 0x7fffe000, 0x4000]);
}

#[test]
fn errors_name_the_field_its_value_and_the_rule() {
    let refusal = |map: TensorMap| map.encode().unwrap_err().to_string();
    let shape = BoxShape::Tiled { sizes: vec![8, 257, 1] };
    assert_eq!(refusal(TensorMap { shape, ..small() }), "`box[1]` is 257, but must be from 1 to 256");
    let strides = vec![120, 640];
    assert_eq!(refusal(TensorMap { strides, ..small() }), "`strides[0]` is 120 bytes, but must be a multiple of 16");
}

#[test]
fn the_chip_faults_on_what_the_driver_cannot_see() {
    use BadTensorMap::*;
    let fault = |corner: &[i32], mode, is_store| copy(&small(), corner, mode, is_store).unwrap_err();
    assert!(matches!(fault(&[1, 0, 0], BoxMode::Tiled, false), MisalignedCorner { .. }));
    assert!(matches!(fault(&[0, -1, 0], BoxMode::Tiled, true), NegativeCorner { dimension: 1, .. }));
    assert!(matches!(fault(&[0, 0], BoxMode::Tiled, false), Coordinates { .. }));
    assert!(matches!(fault(&[0; 3], BoxMode::Im2col { offsets: 0 }, false), Mode { .. }));
    assert_eq!(small().reduced_type(AtomicOp::Add), Ok(Type::F32));
    assert!(small().reduced_type(AtomicOp::Min).is_err());
    let huge = TensorMap { dims: vec![30, (1 << 31) + 1, 3], ..small() };
    assert!(matches!(TensorMap::decode(&huge.encode().unwrap()), Err(Range { field: "dims", .. })));
}

proptest! {
    #[test]
    fn no_bytes_and_no_corner_panic(
        is_im2col: bool,
        changes in prop::collection::vec((0..64usize, any::<u8>()), 0..6),
        corner in prop::array::uniform5(prop_oneof![Just(0), -8..8, any::<i32>()]),
        offsets: u16,
        is_store: bool,
    ) {
        let images = TensorMap { shape: im2col(&[0], &[0], 8, 20), ..small() };
        let (map, mode) = if is_im2col { (images, BoxMode::Im2col { offsets }) } else { (small(), BoxMode::Tiled) };
        let mut bytes = map.encode().unwrap();
        changes.into_iter().for_each(|(at, byte)| bytes[at] = byte);
        if let Ok(map) = TensorMap::decode(&bytes) {
            let mut spans = Vec::new();
            if let Ok(count) = map.spans(&corner[..map.dims.len()], mode, is_store, &mut spans) {
                prop_assert_eq!(spans.iter().map(|span| span.bytes).sum::<u32>(), count);
            }
        }
    }
}

//! The semantics that an H100's recorded answers (the root package's tests/differential) do not reach.

use gpusim_ir::semantics::printf::{self, MAX_BYTES, Printed};
use gpusim_ir::semantics::texture::{AddressMode, Channel, Filter, Image, Texture};
use gpusim_ir::semantics::{Row, evaluate, warp_op};
use gpusim_ir::*;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

#[test]
fn a_filtered_zero_is_positive_beside_a_negative_texel_of_no_weight() {
    let texture = Texture {
        width: 10,
        height: Some(5),
        channels: 1,
        channel: Channel::F32,
        normalized_read: false,
        normalized_coordinates: false,
        address: [AddressMode::Border; 2],
        filter: Filter::Linear,
    };
    // As an H100 answered. The weights are 11 and 255 in 256, which leaves nothing for texel (6, 3).
    let texel = |x, y, _| if (x, y) == (6, 3) { -2.5f32 } else { -0.0 }.to_bits().into();
    assert_eq!(sample(texture, Type::F32, [0x40b1_6dcc, 0x408f_d4ce], texel)[0], 0);
}

fn sample(texture: Texture, coordinate: Type, at: [u32; 2], read: impl FnMut(u32, u32, u64) -> u128) -> [u32; 4] {
    let (geometry, result) = (TextureGeometry::Plane, Type::F32);
    let fetch = TextureFetch { reference: None, geometry, result, coordinate, has_offsets: false, gathered: None };
    Image { texture, layout: Default::default() }.sample(fetch, &at, read)
}

#[test]
fn the_mad_of_sm_1x_cuts_its_product() {
    // (1 + 3·2⁻¹³)² = 1 + 3·2⁻¹² + 9·2⁻²⁶, of which 24 bits keep 8·2⁻²⁶.
    let x = (1.0 + 3.0 * 2f32.powi(-13)).to_bits().into();
    let minus = (-1.0 - 3.0 * 2f32.powi(-12)).to_bits().into();
    let result = |opcode| f32::from_bits(evaluate(&Arithmetic::new(opcode, Type::F32), [x, x, minus, 0])[0] as u32);
    assert_eq!(result(Opcode::Fma), 9.0 * 2f32.powi(-26));
    assert_eq!(result(Opcode::TruncatedMad), 8.0 * 2f32.powi(-26));
}

#[test]
fn only_signed_results_are_sign_extended() {
    let difference = |ty| evaluate(&Arithmetic::new(Opcode::Sub, ty), [1, 2, 0, 0])[0];
    assert_eq!([Type::S16, Type::U16, Type::S32, Type::U32].map(difference), [!0, 0xffff, !0, 0xffff_ffff]);
    assert_eq!(evaluate(&Arithmetic::new(Opcode::Mul(Product::Wide), Type::S16), [0xffff, 2, 0, 0])[0] as i64, -2);
    assert_eq!(evaluate(&Arithmetic::new(Opcode::Not, Type::Pred), [0; 4])[0], 1);
}

/// Every opcode on every type, which is far more than PTX has.
#[test]
fn nonsense_forms_give_a_value_of_their_type() {
    use {Opcode::*, Type::*};
    let types =
        [Pred, B8, S8, U16, S32, U32, U64, S64, S16x2, F16, F16x2, Bf16, Bf16x2, Tf32, F32, F64, E4m3x2, E5m2x2];
    let (carry, clamps) = (Carry { reads: true, writes: true }, true);
    let mut opcodes =
        vec![Add, Sub, Fma, TruncatedMad, Div, Rem, Abs, Neg, Min, Sad, Shl, Shr, Clz, Brev, Fns, Bfe, Bfi];
    opcodes.extend([
        Rcp,
        Sqrt,
        Rsqrt,
        Sin,
        Ex2,
        Copysign,
        SubCarry(carry),
        Szext { clamps },
        Bfind { shift_amount: true },
    ]);
    opcodes.extend([0, 255].map(|bits| CvtPack { bits, signed: true }));
    for part in [Product::Low, Product::High, Product::Wide] {
        opcodes.extend([Mul(part), Mad(part), Mad24(part), MadCarry(part, carry), Dp2a(part, S32)]);
    }
    for from in types {
        opcodes.extend([Slct(from), Set { compare: Compare::Ltu, combine: None, from }]);
        opcodes.extend([false, true].map(|to_integral| Cvt { from, to_integral }));
    }
    let all =
        Modifiers { ftz: true, saturate: true, saturate_finite: true, relu: true, keeps_nan: true, xorsign_abs: true };
    let roundings = [None, Some(Rounding::Down), Some(Rounding::NearestAway), Some(Rounding::Approximate)];
    let values = [0, 1, 1 << 63, u64::MAX, 0x7fef_ffff_7f7f_7bff];
    for (opcode, ty) in opcodes.into_iter().flat_map(|opcode| types.map(|ty| (opcode, ty))) {
        for (rounding, modifiers) in roundings.into_iter().flat_map(|each| [(each, all), (each, Modifiers::default())])
        {
            let op = Arithmetic { opcode, ty, rounding, modifiers };
            let result_type = op.result_types()[0];
            for (a, b) in values.into_iter().flat_map(|a| values.map(|b| (a, b))) {
                let above = evaluate(&op, [a, b, a, b])[0] as i64 >> (result_type.bits() - 1);
                assert!(
                    above == 0 || above == if result_type.is_signed() || result_type.bits() == 64 { -1 } else { 1 },
                    "{op:?}"
                );
            }
        }
    }
}

#[test]
fn lanes_that_take_no_part_are_neither_counted_nor_written() {
    let lane_numbers: Row = std::array::from_fn(|lane| lane as u32);
    let run = |op, inputs: &[Row]| {
        let mut outputs = [[99; 32]; 2];
        warp_op(op, 0b1100, inputs, &mut outputs);
        outputs[0][..5].to_vec()
    };
    let both = |value| [99, 99, value, value, 99];
    for members in [[0; 32], [u32::MAX; 32]] {
        assert_eq!(run(WarpOp::Vote(VoteMode::Ballot), &[[1; 32], members]), both(0b1100));
        assert_eq!(run(WarpOp::Reduce(AtomicOp::Add, Type::U32), &[lane_numbers, members]), both(5));
        assert_eq!(run(WarpOp::MatchAny(Type::B32), &[[7; 32], members]), both(0b1100));
        assert_eq!(run(WarpOp::Elect, &[members]), both(2));
        assert_eq!(run(WarpOp::ActiveMask, &[members]), both(0b1100));
        let swap = [lane_numbers, [1; 32], [31; 32], members];
        assert_eq!(run(WarpOp::Shuffle(ShuffleMode::Butterfly), &swap), [99, 99, 3, 2, 99]);
    }
}

#[derive(Clone, Copy)]
enum Argument {
    Int(i32),
    Long(i64),
    Double(f64),
    Text(&'static str),
}
use Argument::*;

/// Lays the call out in memory as a compiler does. A fault gives its address.
fn print(format: &str, arguments: &[Argument]) -> Result<Printed, u64> {
    let mut memory = [b"?", format.as_bytes(), b"\0"].concat();
    let mut buffer = Vec::new();
    for argument in arguments {
        let bytes = match *argument {
            Int(value) => value.to_le_bytes().to_vec(),
            Long(value) => value.to_le_bytes().to_vec(),
            Double(value) => value.to_le_bytes().to_vec(),
            Text(text) => {
                let address = memory.len() as u64;
                memory.extend(text.bytes().chain([0]));
                address.to_le_bytes().to_vec()
            }
        };
        buffer.resize(buffer.len().next_multiple_of(bytes.len()), 0);
        buffer.extend(bytes);
    }
    let start = memory.len().next_multiple_of(8);
    memory.resize(start, 0);
    memory.extend(buffer);
    printf::format(1, start as u64, |address| memory.get(address as usize).copied().ok_or(address))
}

#[test]
fn printf_prints_and_returns_what_an_h100_does() {
    let infinity = f64::INFINITY;
    let cases: &[(&str, &[Argument], &str)] = &[
        ("plain", &[], "plain"),
        ("%d %i %u", &[-1, 2, -3].map(Int), "-1 2 4294967293"),
        (
            "%5d|%-5d|%05d|%+d|% d|%.3d|%.0d|%08.3d",
            &[1, 2, -3, 4, 5, 6, 0, 7].map(Int),
            "    1|2    |-0003|+4| 5|006||     007",
        ),
        ("%x %X %#x %#o %o %#x", &[255, 255, 255, 8, 8, 0].map(Int), "ff FF 0xff 010 10 0"),
        ("%hd", &[Int(70000)], "4464"),
        (
            "%ld %lld %llu %lx",
            &[-1, 1 << 40, -1, 1 << 36].map(Long),
            "-1 1099511627776 18446744073709551615 1000000000",
        ),
        ("%c|%3c|%-3c|", &[97, 98, 99].map(Int), "a|  b|c  |"),
        ("%s|%8s|%-8s|%.2s|", &["ab", "cd", "ef", "ghij"].map(Text), "ab|      cd|ef      |gh|"),
        ("%s|%.3s|", &[Long(0); 2], "(null)||"),
        ("%p %p %20p", &[0x1234, 0, 0xab].map(Long), "0x1234 (nil)                 0xab"),
        ("%f %e %g %a", &[Double(1.5); 4], "1.500000 1.500000e+00 1.5 0x1.8p+0"),
        (
            "%F %E %G %A",
            &[1e10, 1e-10, 1e-10, 0.1].map(Double),
            "10000000000.000000 1.000000E-10 1E-10 0X1.999999999999AP-4",
        ),
        (
            "%f %e %G %5f %05f",
            &[infinity, -infinity, infinity, f64::NAN, infinity].map(Double),
            "inf -inf INF   nan   inf",
        ),
        (
            "%.0f %.0f %#.0f %#g %g %g %g %.0e %#.0e",
            &[0.5, 1.5, 2.0, 1.0, 1e5, 1e6, 1e-4, 25.0, 3.0].map(Double),
            "0 2 2. 1.00000 100000 1e+06 0.0001 2e+01 3.e+00",
        ),
        (
            "%.2a %a %a %.0a %010a",
            &[1.999, 0.0, 5e-324, 1.5, 1.0].map(Double),
            "0x2.00p+0 0x0p+0 0x0.0000000000001p-1022 0x2p+0 0x00001p+0",
        ),
        ("%*d|%-*d|", &[4, 1, 4, 2].map(Int), "   1|2   |"),
        ("100%% %y %5%|%d %lf end%", &[Int(1), Double(1.5)], "100% %y %|1 1.500000 end%"),
    ];
    for &(format, arguments, text) in cases {
        assert_eq!(
            print(format, arguments),
            Ok(Printed { text: text.into(), result: arguments.len() as i32 }),
            "{format}"
        );
    }
    assert_eq!(printf::format(0, 0, Err), Ok(Printed { text: Vec::new(), result: -1 }));
    assert_eq!(print(&"%d".repeat(34), &[Int(1); 34]).unwrap().result, 32);
}

#[test]
fn printf_is_bounded_and_passes_on_faults() {
    assert_eq!(print("%s", &[Long(1 << 40)]), Err(1 << 40));
    for format in ["%99999999999999999999f", "%#.99999999999g", "%.99999e", "%.99999a", "%.99999ld"] {
        assert_eq!(print(&format.repeat(2), &[Double(1e-4); 2]).unwrap().text.len(), MAX_BYTES, "{format}");
    }
    assert_eq!(printf::format(1, 0, |_| Ok::<_, ()>(b'x')).unwrap().text.len(), MAX_BYTES);
}

fn any_double() -> impl Strategy<Value = f64> {
    prop_oneof![prop::num::f64::NORMAL | prop::num::f64::SUBNORMAL | prop::num::f64::NEGATIVE, -4.0..4.0]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4096, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn directed_doubles_bracket_the_hosts_result(x in any_double(), y in any_double(), z in any_double()) {
        use Opcode::*;
        // The second fma cancels all but the product's rounding error.
        let cases = [(Add, z, x + y), (Fma, z, x.mul_add(y, z)), (Fma, -x * y, x.mul_add(y, -x * y)), (Div, z, x / y), (Sqrt, z, x.sqrt())];
        for (opcode, z, nearest) in cases.into_iter().filter(|case| !case.2.is_nan()) {
            let [down, up, zero] = [Rounding::Down, Rounding::Up, Rounding::Zero].map(|rounding| {
                let op = Arithmetic { rounding: Some(rounding), ..Arithmetic::new(opcode, Type::F64) };
                f64::from_bits(evaluate(&op, [x, y, z, 0.0].map(f64::to_bits))[0])
            });
            prop_assert!(nearest == down || nearest == up, "{opcode:?}");
            prop_assert!(up == down || up == down.next_up(), "{opcode:?}");
            prop_assert_eq!(zero.abs(), down.abs().min(up.abs()));
        }
    }

    #[test]
    fn sampling_stays_inside_the_texture(
        (width, height) in (select(&[0, 1, 7, u32::MAX]), select(&[0, 1, 7, u32::MAX])),
        address in select(&[AddressMode::Wrap, AddressMode::Clamp, AddressMode::Mirror, AddressMode::Border]),
        channel in select(&[Channel::S8, Channel::U16, Channel::S32, Channel::F16, Channel::F32]),
        (filter, ty) in (select(&[Filter::Point, Filter::Linear]), select(&[Type::S32, Type::F32])),
        (normalized_read, normalized_coordinates, coordinates, texel) in any::<(bool, bool, [u32; 2], u128)>(),
    ) {
        let (address, channels) = ([address; 2], 4);
        let texture = Texture { width, height: Some(height), channels, channel, normalized_read, normalized_coordinates, address, filter };
        sample(texture, ty, coordinates, |x, y, _| {
            assert!(x < width && y < height);
            texel
        });
    }

    #[test]
    fn printf_survives_any_format(format in "[%%%*.#0-9+ lhdxsfgac-]{0,24}", word in any::<i64>()) {
        if let Ok(printed) = print(&format, &[Long(word); 8]) {
            prop_assert!(printed.text.len() <= MAX_BYTES);
        }
    }
}

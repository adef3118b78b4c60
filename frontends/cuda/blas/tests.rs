use std::cmp::Ordering;

use gpusim::{Config, Device};

use super::element::Element::{self, *};
use super::element::scale_type;
use super::epilogue::{Activation, Bias, Matmul, gelu};
use super::level1::{norm, place_of_extreme};
use super::matrix::{Batch, Factor, Matrix, Rest, Triangle};
use super::number::Number;
use super::product::{Product, solve};
use super::routine::{Operation, integer};

const NAN: f64 = f64::NAN;

fn device() -> Device {
    Device::new(&Config::load("sm_90").unwrap())
}

fn known(value: f64) -> Factor {
    Factor::Known(Number::real(value))
}

/// The values go column by column, and a complex element takes two.
fn matrix(device: &mut Device, element: Element, rows: usize, values: &[f64]) -> Matrix {
    let bytes = Vec::from_iter(values.iter().flat_map(|&value| element.real().encoded(Number::real(value))));
    let buffer = device.allocate("matrix", bytes.len() as u64).unwrap();
    device.write(buffer, &bytes).unwrap();
    Matrix::new(buffer.address(), element, [rows, bytes.len() / element.bytes() / rows], rows as i64)
}

/// All of the buffer that it is in.
fn values(device: &Device, matrix: Matrix) -> Vec<f64> {
    let (bytes, part) = (device.read(device.buffer_at(matrix.address).unwrap()).unwrap(), matrix.element.real());
    bytes.chunks(part.bytes()).map(|bytes| part.decode(bytes).re).collect()
}

fn plain(product: Product) -> Matmul {
    Matmul { product, scales: [Factor::ONE; 4], activation: None, aux: None, bias: None, amax: None }
}

#[test]
fn a_product_of_several_tasks_is_the_sum_of_its_terms_for_each_type_and_transpose() {
    let (m, n, k, device) = (5, 300, 7, &mut device());
    let numbers =
        |count: usize, seed: usize| Vec::from_iter((0..count).map(|i| ((i * i + seed * i) % 11) as f64 - 5.0));
    let (x, y, z) = (numbers(m * k, 1), numbers(k * n, 2), numbers(m * n, 3));
    for (input, output) in [(F32, F32), (F64, F64), (F16, F16), (BF16, F32), (I8, I32), (E4M3, F32), (E5M2, F32)] {
        for is_transposed in [false, true] {
            let operation = if is_transposed { Operation::Transpose } else { Operation::None };
            let a = operation.apply(matrix(device, input, operation.stored([m, k])[0], &x));
            let b = operation.apply(matrix(device, input, operation.stored([k, n])[0], &y));
            let c = matrix(device, output, m, &z);
            Product::new(known(2.0), a, b, known(-3.0), c).run(device).unwrap();
            let term = |i, j, l| if is_transposed { x[l + i * k] * y[j + l * n] } else { x[i + l * m] * y[l + j * k] };
            let sum = |at: usize| 2.0 * (0..k).map(|l| term(at % m, at / m, l)).sum::<f64>() - 3.0 * z[at];
            assert_eq!(values(device, c), Vec::from_iter((0..m * n).map(sum)), "{input:?}");
        }
    }
}

#[test]
fn a_term_whose_factor_is_zero_is_not_read() {
    let device = &mut device();
    let [a, c] = [3.0, NAN].map(|value| matrix(device, F32, 1, &[value]));
    Product::new(Factor::ONE, a, a, Factor::ZERO, c).run(device).unwrap();
    assert_eq!(values(device, c), [9.0]);
    let null = Matrix { address: 0, ..a };
    Product::new(Factor::ZERO, null, null, Factor::OnDevice(a), c).run(device).unwrap();
    assert_eq!(values(device, c), [27.0]);
}

#[test]
fn an_adjoint_is_conjugated() {
    let device = &mut device();
    let [a, b, c] = [[1.0, 2.0], [3.0, 4.0], [NAN; 2]].map(|parts| matrix(device, C32, 1, &parts));
    let i = Factor::Known(Number { re: 0.0, im: 1.0 });
    Product::new(i, Operation::Adjoint.apply(a), b, Factor::ZERO, c).run(device).unwrap();
    // i (1 - 2i) (3 + 4i)
    assert_eq!(values(device, c), [2.0, 11.0]);
}

#[test]
fn sums_of_bytes_are_exact_beyond_a_float() {
    let device = &mut device();
    let (a, c) = (matrix(device, I8, 1, &[127.0; 2001]), matrix(device, I32, 1, &[0.0]));
    Product::new(Factor::ONE, a, a.transposed(), Factor::ZERO, c).run(device).unwrap();
    assert_eq!(values(device, c), [127.0 * 127.0 * 2001.0]);
}

#[test]
fn a_negative_increment_starts_at_the_end_and_gaps_are_kept() {
    let device = &mut device();
    let y = Matrix::vector(matrix(device, F32, 5, &[9.0; 5]).address, F32, 3, -2);
    y.update(device, |row, _| Number::real(row as f64)).unwrap().store(device).unwrap();
    assert_eq!(values(device, y), [2.0, 9.0, 1.0, 9.0, 0.0]);
}

#[test]
fn a_batch_may_be_strided_or_listed() {
    let device = &mut device();
    let [a, b, c] = [[2.0, 3.0], [5.0, 7.0], [0.0; 2]].map(|it| Matrix { columns: 1, ..matrix(device, F64, 1, &it) });
    let list = matrix(device, I64, 2, &[b.address + 8, b.address].map(|address| address as f64)).address;
    let [a, c] = [a, c].map(|it| Matrix { batch: Batch::Strided(1), ..it });
    let b = Matrix { address: list, batch: Batch::Listed(0), ..b };
    Product { batches: 2, ..Product::new(Factor::ONE, a, b, Factor::ZERO, c) }.run(device).unwrap();
    assert_eq!(values(device, c), [14.0, 15.0]);
}

#[test]
fn only_the_stored_triangle_is_read_and_written() {
    let device = &mut device();
    let a = Matrix { part: Some((Triangle::Upper, Rest::Mirror)), ..matrix(device, F32, 2, &[1.0, NAN, 2.0, 3.0]) };
    let c = Matrix { part: Some((Triangle::Lower, Rest::Zeros)), ..matrix(device, F32, 2, &[-1.0; 4]) };
    Product::new(Factor::ONE, a, a.transposed(), Factor::ZERO, c).run(device).unwrap();
    assert_eq!(values(device, c), [5.0, 8.0, -1.0, 13.0]);
}

#[test]
fn solving_undoes_a_triangular_product() {
    let device = &mut device();
    let full = matrix(device, F64, 3, &[2.0, 1.0, -3.0, 5.0, 4.0, 7.0, -1.0, 6.0, 8.0]);
    for part in [Triangle::Lower, Triangle::Upper].into_iter().flat_map(|it| [(it, Rest::Zeros), (it, Rest::Identity)])
    {
        let (a, x) = (Matrix { part: Some(part), ..full }, matrix(device, F64, 3, &[1.0, 2.0, 3.0, -4.0, 5.0, 6.0]));
        Product::new(Factor::ONE, a, x, Factor::ZERO, x).run(device).unwrap();
        solve(device, Number::real(2.0), a, x).unwrap();
        assert_eq!(values(device, x), [2.0, 4.0, 6.0, -8.0, 10.0, 12.0]);
    }
}

#[test]
fn a_matrix_that_leaves_its_allocation_is_an_error() {
    let device = &mut device();
    let good = matrix(device, F32, 2, &[1.0; 4]);
    let huge = i64::MAX as usize;
    let wrong = [
        Matrix { address: 0, ..good },
        Matrix { address: u64::MAX, ..good },
        Matrix { steps: [1, 1 << 20], ..good },
        Matrix { steps: [i64::MIN, i64::MAX], ..good },
        Matrix::new(good.address, F32, [huge, huge], i64::MAX),
        Matrix::vector(good.address, F32, huge, i64::MIN),
    ];
    for matrix in wrong {
        assert!(matrix.view(device).is_err());
        assert!(Product::new(Factor::ONE, good, good, Factor::ZERO, matrix).run(device).is_err());
    }
}

#[test]
fn a_norm_neither_overflows_nor_vanishes() {
    let device = &mut device();
    for scale in [0.0, 1.0, 2f64.powi(1000), 2f64.powi(-1000), f64::INFINITY] {
        let x = matrix(device, F64, 2, &[3.0 * scale, -4.0 * scale]);
        assert_eq!(norm(x.view(device).unwrap()), 5.0 * scale);
    }
}

#[test]
fn the_first_extreme_is_found_and_counted_from_one() {
    let device = &mut device();
    let x = matrix(device, F32, 5, &[2.0, -7.0, 1.0, 7.0, -1.0]).view(device).unwrap();
    assert_eq!([Ordering::Greater, Ordering::Less].map(|sought| place_of_extreme(x, sought)), [2, 3]);
}

#[test]
fn fp8_rounds_to_even_and_saturates() {
    let encoded = |element: Element, value| element.encoded(Number::real(value))[0];
    let least = 2f64.powi(-9);
    assert_eq!([1.0, 17.0, 19.0, -1e9, least].map(|value| encoded(E4M3, value)), [0x38, 0x58, 0x5a, 0xfe, 1]);
    assert_eq!([1.0, 9.0, 1e9].map(|value| encoded(E5M2, value)), [0x3c, 0x48, 0x7b]);
    assert_eq!([0x7e, 1].map(|byte| E4M3.decode(&[byte]).re), [448.0, least]);
}

#[test]
fn a_name_tells_the_element_and_the_width_of_integers() {
    let names = ["Scopy_v2", "Scnrm2_v2", "Dzasum_v2", "Idamax_v2", "Izamin_v2", "Csscal_v2", "Hgemm"];
    assert_eq!(names.map(|name| Element::of_routine(&format!("cublas{name}"))), [F32, C32, C64, F64, C64, C32, F16]);
    assert_eq!(["cublasSdot_v2", "cublasSdot_v2_64"].map(|name| integer(name, 0xffff_ffff)), [-1, 0xffff_ffff]);
    assert_eq!([68, 64, 70].map(|compute| scale_type(compute, [F16; 3])), [Some(F32), Some(F16), None]);
}

#[test]
fn gelu_is_close_to_the_normal_distribution_and_has_its_own_slope() {
    assert!((gelu(1.0).0 - 0.841345).abs() < 1e-3);
    for x in [-2.0, 0.0, 0.7] {
        assert!(((gelu(x + 1e-6).0 - gelu(x - 1e-6).0) / 2e-6 - gelu(x).1).abs() < 1e-8);
    }
}

#[test]
fn the_backward_pass_of_relu_follows_the_forward_pass() {
    let device = &mut device();
    let (a, b) = (matrix(device, F32, 2, &[1.0, -2.0]), matrix(device, F32, 1, &[3.0, -4.0, 5.0]));
    let (d, bias) = (matrix(device, F32, 2, &[NAN; 6]), matrix(device, F32, 2, &[1.0, 7.0]));
    let aux = Some(matrix(device, U8, 1, &[0.0; 3]));
    let base = Matmul { aux, ..plain(Product::new(Factor::ONE, a, b, Factor::ZERO, d)) };
    Matmul { activation: Some(Activation::Relu), bias: Some((Bias::Added, bias)), ..base }.run(device).unwrap();
    assert_eq!(values(device, d), [4.0, 1.0, 0.0, 15.0, 6.0, 0.0]);
    let activation = Some(Activation::ReluGradient);
    Matmul { activation, bias: Some((Bias::OfResult, bias)), ..base }.run(device).unwrap();
    assert_eq!(values(device, d), [3.0, -6.0, 0.0, 8.0, 5.0, 0.0]);
    assert_eq!(values(device, bias), [8.0, 2.0]);
}

#[test]
fn scales_apply_to_their_own_terms_and_the_greatest_magnitude_is_unscaled() {
    let device = &mut device();
    let (a, c, amax) =
        (matrix(device, E4M3, 1, &[3.0]), matrix(device, F32, 1, &[-50.0]), matrix(device, F32, 1, &[0.0]));
    let product = Product::new(Factor::ONE, a, a, Factor::ONE, c);
    Matmul { scales: [2.0, 4.0, 10.0, 0.5].map(known), amax: Some(amax), ..plain(product) }.run(device).unwrap();
    assert_eq!([values(device, c), values(device, amax)], [[-214.0], [428.0]]);
}

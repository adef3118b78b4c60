//! From cuBLASLt's descriptors to the product that they describe.

use super::descriptors::{self as attribute, Descriptor, Kind};
use super::element::Element::{self, BF16, F16, F32, I8, U8};
use super::element::scale_type;
use super::epilogue::{Activation, Bias, Matmul};
use super::matrix::{Batch, Factor, Matrix};
use super::product::Product;
use super::routine::{Operation, Routine};
use super::status::Result;
use crate::cuda::fields::Fields;

/// The size of a `cublasLtMatmulHeuristicResult_t`, and the offset of its count of waves.
const HEURISTIC_BYTES: usize = 96;
const HEURISTIC_WAVES: usize = 76;

impl Routine<'_> {
    /// Each of A, B, C and D is an address and a layout.
    pub fn matmul(&mut self, handle: u64, [alpha, beta]: [u64; 2], operands: [[u64; 2]; 4], stream: u64) -> Result {
        let descriptor = self.process.descriptor(Kind::Matmul, handle)?;
        let mut matmul = self.describe(&descriptor, operands)?;
        let mut extras = matmul.aux.into_iter().chain(matmul.bias.map(|(_, bias)| bias));
        self.process.expect(extras.all(|it| it.address != 0), "an epilogue whose bias or auxiliary pointer is null")?;
        let (scalar, rows) = (self.scalar, matmul.product.d.rows);
        let on_device = |routine: &Self, pointer, length, stride| {
            let vector = Matrix { batch: Batch::Strided(stride), ..Matrix::vector(pointer, scalar, length, 1) };
            routine.check_scalar(pointer, true).map(|()| Factor::OnDevice(vector))
        };
        let stride = descriptor.get(attribute::ALPHA_VECTOR_STRIDE);
        (matmul.product.alpha, matmul.product.beta) = match descriptor.get(attribute::POINTER_MODE) {
            0 => (self.host_factor(alpha)?, self.host_factor(beta)?),
            1 => (on_device(self, alpha, 1, 0)?, on_device(self, beta, 1, 0)?),
            2 => (on_device(self, alpha, rows, 0)?, on_device(self, beta, rows, 0)?),
            3 => (on_device(self, alpha, rows, 0)?, Factor::ZERO),
            4 => (on_device(self, alpha, rows, stride)?, self.host_factor(beta)?),
            mode => return Err(self.process.invalid(format_args!("the invalid pointer mode {mode}"))),
        };
        self.handle.stream = stream;
        self.submit(move |device| matmul.run(device))
    }

    /// There is one algorithm, which serves every product that is supported and needs no workspace.
    pub fn give_algorithm(&mut self, handle: u64, layouts: [u64; 4], pointer: u64) -> Result {
        self.describe(&self.process.descriptor(Kind::Matmul, handle)?, layouts.map(|layout| [0, layout]))?;
        Ok(self.process.write_fields(pointer, &Fields::zeroed(HEURISTIC_BYTES).with(HEURISTIC_WAVES, [1f32]))?)
    }

    pub fn heuristic(&mut self, handle: u64, layouts: [u64; 4], wanted: i32, [results, count]: [u64; 2]) -> Result {
        self.process.give(count, 0)?;
        self.process.expect(wanted > 0, "room for no algorithm")?;
        self.give_algorithm(handle, layouts, results)?;
        Ok(self.process.give(count, 1)?)
    }

    /// All but alpha and beta, whose type it keeps.
    fn describe(&mut self, descriptor: &Descriptor, [a, b, c, d]: [[u64; 2]; 4]) -> Result<Matmul> {
        let c = if c[1] == 0 { [c[0], d[1]] } else { c };
        let all = [self.laid_out(a)?, self.laid_out(b)?, self.laid_out(c)?, self.laid_out(d)?];
        let ([a, b, c, d], batches) = (all.map(|(matrix, _)| matrix), all[3].1);
        self.process.expect(all.iter().all(|(_, count)| *count == batches), "layouts whose batch counts differ")?;
        let operation = |attribute| {
            Operation::of_code(descriptor.get(attribute) as u32)
                .ok_or_else(|| self.process.invalid("an invalid transpose"))
        };
        let (a, b) = (operation(attribute::TRANSA)?.apply(a), operation(attribute::TRANSB)?.apply(b));
        let sizes = [a, b, c, d].map(|matrix| [matrix.rows, matrix.columns]);
        let agree = a.columns == b.rows && sizes[2..] == [[a.rows, b.columns]; 2];
        self.process.expect(agree, format_args!("matrices whose sizes do not agree: {sizes:?}"))?;

        self.scalar = self.data_type(descriptor.get(attribute::SCALE_TYPE) as u64)?;
        let (compute, types) = (descriptor.get(attribute::COMPUTE_TYPE) as u32, [a, b, c, d].map(|it| it.element));
        if !is_supported(compute, self.scalar, types) {
            let form = format!("the types {types:?}, compute type {compute} and scale type {:?}", self.scalar);
            return Err(self.process.lacks(form));
        }
        let pointers =
            [attribute::A_SCALE, attribute::B_SCALE, attribute::C_SCALE, attribute::D_SCALE, attribute::D_AMAX];
        let [scales @ .., amax] =
            pointers.map(|it| Some(Matrix::scalar(descriptor.get(it) as u64, F32)).filter(|it| it.address != 0));
        if !a.element.is_fp8() && scales.iter().chain([&amax]).any(Option::is_some) {
            return Err(self.process.lacks("scale or amax pointers, and matrices that are not FP8"));
        }
        let product = Product { alpha: Factor::ONE, a, b, beta: Factor::ZERO, c, d, batches };
        let scales = scales.map(|scale| scale.map_or(Factor::ONE, Factor::OnDevice));
        self.with_epilogue(descriptor, Matmul { product, scales, activation: None, aux: None, bias: None, amax })
    }

    /// With its batch's count.
    fn laid_out(&self, [address, layout]: [u64; 2]) -> Result<(Matrix, u64)> {
        let layout = self.process.descriptor(Kind::Layout, layout)?;
        let [rows, columns, leading, count] =
            [attribute::ROWS, attribute::COLUMNS, attribute::LEADING, attribute::BATCH_COUNT].map(|it| layout.get(it));
        self.process.expect(rows >= 0 && columns >= 0 && count > 0, "a layout with a negative size or no batch")?;
        let element = self.data_type(layout.get(attribute::TYPE) as u64)?;
        let (matrix, run) = match layout.get(attribute::ORDER) {
            0 => (Matrix::new(address, element, [rows as usize, columns as usize], leading), rows),
            1 => (Matrix::new(address, element, [columns as usize, rows as usize], leading).transposed(), columns),
            order => return Err(self.process.lacks(format_args!("matrix order {order}"))),
        };
        self.process.expect(leading >= run, format_args!("a leading dimension of {leading}, which is below {run}"))?;
        let batch = match layout.get(attribute::BATCH_MODE) {
            0 => Batch::Strided(layout.get(attribute::BATCH_STRIDE)),
            1 => Batch::Listed(0),
            mode => return Err(self.process.lacks(format_args!("batch mode {mode}"))),
        };
        Ok((Matrix { batch, ..matrix }, count as u64))
    }

    fn with_epilogue(&self, descriptor: &Descriptor, matmul: Matmul) -> Result<Matmul> {
        use Activation::*;
        let (Product { a, c, d, .. }, epilogue) = (matmul.product, descriptor.get(attribute::EPILOGUE));
        // In a forward pass, 4 adds the bias and 128 keeps what the backward pass needs.
        let (added, has_aux) = ((epilogue & 4 != 0).then_some(Bias::Added), epilogue & 128 != 0);
        let is_plain = d.element.is_complex() || d.element == Element::I32 || matches!(d.batch, Batch::Listed(_));
        let (activation, role) = match epilogue {
            1 => return Ok(matmul),
            _ if is_plain => {
                return Err(self.process.lacks("an epilogue on complex, 32-bit integer or listed matrices"));
            }
            4 => (None, added),
            2 | 6 | 130 | 134 => (Some(Relu), added),
            32 | 36 | 160 | 164 => (Some(Gelu), added),
            136 | 152 => (Some(ReluGradient), (epilogue == 152).then_some(Bias::OfResult)),
            192 | 208 => (Some(GeluGradient), (epilogue == 208).then_some(Bias::OfResult)),
            256 => (None, Some(Bias::OfA)),
            512 => (None, Some(Bias::OfB)),
            _ => return Err(self.process.lacks(format_args!("epilogue {epilogue}"))),
        };
        let element = |attribute, default| match descriptor.get(attribute) {
            -1 => Ok(default),
            code => self.data_type(code as u64),
        };
        let bias_type = match (a.element.is_fp8(), c.element) {
            (true, F32) => BF16,
            (false, I8) => F32,
            (_, element) => element,
        };
        let length = if role == Some(Bias::OfB) { d.columns } else { d.rows };
        let bias = Matrix::vector(
            descriptor.get(attribute::BIAS) as u64,
            element(attribute::BIAS_TYPE, bias_type)?,
            length,
            1,
        );
        let bias = Matrix { batch: Batch::Strided(descriptor.get(attribute::BIAS_STRIDE)), ..bias };

        let [address, leading, stride] =
            [attribute::AUX, attribute::AUX_LEADING, attribute::AUX_STRIDE].map(|it| descriptor.get(it));
        let (aux_type, rows_in_one, multiple) = match activation {
            Some(Relu | ReluGradient) => (U8, 8, 128),
            _ => (element(attribute::AUX_TYPE, d.element)?, 1, 8),
        };
        let fits = leading >= d.rows as i64 && leading % multiple == 0 && stride % multiple == 0;
        let mistake = format!("an auxiliary leading dimension or stride that is short, or no multiple of {multiple}");
        self.process.expect(fits || !has_aux, mistake)?;
        let size = [d.rows.div_ceil(rows_in_one as usize), d.columns];
        let aux = Matrix::new(address as u64, aux_type, size, leading / rows_in_one);
        let aux = has_aux.then_some(Matrix { batch: Batch::Strided(stride / rows_in_one), ..aux });
        Ok(Matmul { activation, aux, bias: role.map(|role| (role, bias)), ..matmul })
    }
}

/// Beyond the types of `cublasGemmEx`, there are FP8 factors, and bytes that are scaled back to bytes.
fn is_supported(compute: u32, scale: Element, [a, b, c, d]: [Element; 4]) -> bool {
    if a.is_fp8() && b.is_fp8() {
        scale == F32
            && scale_type(compute, [F32; 3]).is_some()
            && matches!(c, F16 | BF16 | F32)
            && (d == c || d.is_fp8())
    } else if [a, b, c, d] == [I8; 4] {
        scale == F32 && scale_type(compute, [I8, I8, Element::I32]).is_some()
    } else {
        c == d && scale_type(compute, [a, b, c]) == Some(scale)
    }
}

//! What the routines have in common: reading and checking their arguments, and submitting their work.

use std::sync::{Arc, OnceLock};

use gpusim::{Device, Error};

use super::element::Element;
use super::handles::Handle;
use super::matrix::{Batch, Factor, Matrix, Rest, Triangle};
use super::number::Number;
use super::product::Product;
use super::status::{Result, Status, reply};
use crate::cuda::api::Work;
use crate::cuda::calls::Reply;
use crate::cuda::process::{DEVICE_ADDRESSES, Process};

/// A call that computes.
pub struct Routine<'a> {
    pub process: &'a mut Process,
    pub handle: Handle,
    pub name: &'static str,
    /// That of its vectors and matrices.
    pub element: Element,
    /// That of alpha and beta, or of its result.
    pub scalar: Element,
}

/// An argument's name, and its position in the routine of the reference BLAS.
#[derive(Clone, Copy)]
pub struct Argument(pub &'static str, pub u8);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    None,
    Transpose,
    Adjoint,
}

impl Operation {
    pub fn of_code(code: u32) -> Option<Self> {
        [Operation::None, Operation::Transpose, Operation::Adjoint].get(code as usize).copied()
    }

    pub fn apply(self, matrix: Matrix) -> Matrix {
        if self == Operation::None { matrix } else { matrix.transposed().conjugated(self == Operation::Adjoint) }
    }

    /// The size of a matrix before it, from the size after it.
    pub fn stored(self, [rows, columns]: [usize; 2]) -> [usize; 2] {
        if self == Operation::None { [rows, columns] } else { [columns, rows] }
    }
}

/// An argument that is an `int`, but for the routines whose names end in `_64`.
pub fn integer(routine: &str, word: u64) -> i64 {
    if routine.ends_with("_64") { word as i64 } else { (word as i32).into() }
}

impl Process {
    pub(super) fn routine(&mut self, handle: u64, serve: impl FnOnce(&mut Routine) -> Result) -> Reply {
        reply(self.blas_handle(handle).copied().and_then(|handle| {
            self.require_context()?;
            let (name, element) = (self.call.name, Element::of_routine(self.call.name));
            serve(&mut Routine { process: self, handle, name, element, scalar: element })
        }))
    }
}

impl Routine<'_> {
    pub fn integer(&self, word: u64) -> i64 {
        integer(self.name, word)
    }

    /// The routines that the reference BLAS has also print what its XERBLA does.
    fn reject(&mut self, Argument(argument, position): Argument) -> Status {
        if let Some((routine, _)) = self.name.trim_start_matches("cublas").split_once("_v2") {
            let routine = routine.to_uppercase();
            let line = format!(" ** On entry to {routine:6} parameter number {position} had an illegal value\n");
            if let Err(error) = self.process.channel.print(&line) {
                return error.into();
            }
        }
        self.process.invalid(format_args!("an invalid `{argument}`"))
    }

    pub fn size(&mut self, word: u64, argument: Argument) -> Result<usize> {
        usize::try_from(self.integer(word)).map_err(|_| self.reject(argument))
    }

    pub fn batches(&mut self, word: u64) -> Result<u64> {
        self.size(word, Argument("batchCount", 0)).map(|count| count as u64)
    }

    /// One of the two values of an enum.
    pub fn choice<T: Copy>(&mut self, word: u64, values: [T; 2], argument: Argument) -> Result<T> {
        values.get(word as u32 as usize).copied().ok_or_else(|| self.reject(argument))
    }

    pub fn operation(&mut self, word: u64, argument: Argument) -> Result<Operation> {
        Operation::of_code(word as u32).ok_or_else(|| self.reject(argument))
    }

    pub fn triangle(&mut self, word: u64, position: u8) -> Result<Triangle> {
        self.choice(word, [Triangle::Lower, Triangle::Upper], Argument("uplo", position))
    }

    /// From `uplo`, `trans` and `diag`, which follow one another.
    pub fn triangular(&mut self, [uplo, trans, diag]: [u64; 3], first: u8) -> Result<((Triangle, Rest), Operation)> {
        let (triangle, operation) = (self.triangle(uplo, first)?, self.operation(trans, Argument("trans", first + 1))?);
        Ok(((triangle, self.choice(diag, [Rest::Zeros, Rest::Identity], Argument("diag", first + 2))?), operation))
    }

    /// From its address and its leading dimension, which is the argument that may be wrong.
    pub fn matrix(&mut self, [address, leading]: [u64; 2], size: [usize; 2], argument: Argument) -> Result<Matrix> {
        let leading = self.integer(leading);
        if leading < size[0].max(1) as i64 {
            return Err(self.reject(argument));
        }
        Ok(Matrix::new(address, self.element, size, leading))
    }

    /// The same for an increment, which must not be zero.
    pub fn vector(&mut self, [address, increment]: [u64; 2], length: usize, argument: Argument) -> Result<Matrix> {
        match self.integer(increment) {
            0 => Err(self.reject(argument)),
            increment => Ok(Matrix::vector(address, self.element, length, increment)),
        }
    }

    /// Makes an operand one of a batch, from the address that was given and, unless that is a list's, the stride.
    pub fn batched(&self, matrix: Matrix, address: u64, stride: u64) -> Matrix {
        let is_listed = self.name.contains("Batched") && !self.name.contains("Strided");
        let batch = if is_listed { Batch::Listed(matrix.address - address) } else { Batch::Strided(stride as i64) };
        Matrix { batch, ..matrix }
    }

    pub fn data_type(&self, code: u64) -> Result<Element> {
        Element::of_code(code as u32).ok_or_else(|| self.process.lacks(format_args!("data type {}", code as i32)))
    }

    /// Alpha or beta, by the handle's pointer mode.
    pub fn factor(&mut self, pointer: u64) -> Result<Factor> {
        self.check_scalar(pointer, self.handle.has_scalars_on_device())?;
        if self.handle.has_scalars_on_device() {
            Ok(Factor::OnDevice(Matrix::scalar(pointer, self.scalar)))
        } else {
            self.host_factor(pointer)
        }
    }

    pub fn host_factor(&mut self, pointer: u64) -> Result<Factor> {
        self.check_scalar(pointer, false)?;
        Ok(Factor::Known(self.scalar.decode(&self.process.channel.read(pointer, self.scalar.bytes() as u64)?)))
    }

    pub fn check_scalar(&self, pointer: u64, is_on_device: bool) -> Result {
        self.process.expect(pointer != 0, "a null pointer to a scalar")?;
        let is_reachable = is_on_device || !DEVICE_ADDRESSES.contains(&pointer);
        self.process.expect(is_reachable, "a scalar in the device's memory, though the pointer mode is the host's")
    }

    pub fn submit(
        &mut self,
        compute: impl Fn(&mut Device) -> std::result::Result<(), Error> + Send + Sync + 'static,
    ) -> Result {
        Ok(self.process.submit(self.handle.stream, Work::Computed(self.name, Arc::new(compute)))?)
    }

    pub fn multiply(&mut self, product: Product) -> Result {
        if product.d.is_empty() || product.batches == 0 { Ok(()) } else { self.submit(move |it| product.run(it)) }
    }

    /// Submits work that comes to one number. If that is for the host, the call waits for it.
    pub fn reduce(
        &mut self,
        pointer: u64,
        compute: impl Fn(&Device) -> std::result::Result<Number, Error> + Send + Sync + 'static,
    ) -> Result {
        self.check_scalar(pointer, self.handle.has_scalars_on_device())?;
        let scalar = self.scalar;
        if self.handle.has_scalars_on_device() {
            return self.submit(move |device| device.write_at(pointer, &scalar.encoded(compute(device)?)));
        }
        let result = Arc::new(OnceLock::new());
        let kept = result.clone();
        self.submit(move |device| compute(device).map(|value| _ = kept.set(value)))?;
        self.process.synchronise_stream(self.handle.stream)?;
        Ok(self.process.channel.write(pointer, &scalar.encoded(*result.get().ok_or(Status::ExecutionFailed)?))?)
    }
}

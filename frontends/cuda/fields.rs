//! The fields of C structs, by their offsets in CUDA's headers, and the results that calls write through pointers.

use super::calls::{Dim3, Extent, PitchedPointer};
use super::error::Result;
use super::process::Process;

/// The bytes of a struct.
pub struct Fields(pub Vec<u8>);

/// A number as C stores it.
pub trait Scalar: Copy {
    const BYTES: usize;
    fn from_bytes(bytes: &[u8]) -> Self;
    fn write_to(self, bytes: &mut [u8]);
}

macro_rules! scalars {
    ($($ty:ty),*) => {$(
        impl Scalar for $ty {
            const BYTES: usize = size_of::<$ty>();

            fn from_bytes(bytes: &[u8]) -> Self {
                <$ty>::from_ne_bytes(*bytes.first_chunk().expect("the field lies in the struct"))
            }

            fn write_to(self, bytes: &mut [u8]) {
                bytes[..Self::BYTES].copy_from_slice(&self.to_ne_bytes());
            }
        }
    )*};
}

scalars!(u16, u32, i32, u64, f32);

impl Fields {
    pub fn zeroed(bytes: usize) -> Self {
        Fields(vec![0; bytes])
    }

    pub fn get<T: Scalar>(&self, offset: usize) -> T {
        T::from_bytes(&self.0[offset..])
    }

    /// Fields of one type that follow one another.
    pub fn array<T: Scalar, const N: usize>(&self, offset: usize) -> [T; N] {
        std::array::from_fn(|index| self.get(offset + index * T::BYTES))
    }

    pub fn dim3(&self, offset: usize) -> Dim3 {
        Dim3(self.array(offset))
    }

    pub fn extent(&self, offset: usize) -> Extent {
        let [width, height, depth] = self.array(offset);
        Extent { width, height, depth }
    }

    pub fn pitched_pointer(&self, offset: usize) -> PitchedPointer {
        let [address, pitch, _, height] = self.array(offset);
        PitchedPointer { address, pitch, height }
    }

    /// Sets fields of one type that follow one another.
    pub fn with<T: Scalar>(mut self, offset: usize, values: impl AsRef<[T]>) -> Self {
        for (index, value) in values.as_ref().iter().enumerate() {
            value.write_to(&mut self.0[offset + index * T::BYTES..]);
        }
        self
    }
}

impl Process {
    pub fn read_fields(&mut self, address: u64, bytes: u64) -> Result<Fields> {
        self.channel.read(address, bytes).map(Fields)
    }

    pub fn write_fields(&mut self, address: u64, fields: &Fields) -> Result {
        self.channel.write(address, &fields.0)
    }

    pub fn read_array<T: Scalar>(&mut self, address: u64, count: u64) -> Result<Vec<T>> {
        let bytes = self.channel.read(address, count.saturating_mul(T::BYTES as u64))?;
        Ok(bytes.chunks(T::BYTES).map(T::from_bytes).collect())
    }

    pub fn read_text(&mut self, address: u64) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.channel.read_string(address)?).into())
    }

    /// Writes a result through a pointer, which must not be null.
    pub fn give<T: Scalar>(&mut self, address: u64, value: T) -> Result {
        self.give_array(address, &[value])
    }

    /// The same for a result that the caller may decline with a null pointer.
    pub fn offer<T: Scalar>(&mut self, address: u64, value: T) -> Result {
        if address == 0 { Ok(()) } else { self.give(address, value) }
    }

    pub fn give_array<T: Scalar>(&mut self, address: u64, values: &[T]) -> Result {
        self.write_fields(address, &Fields::zeroed(values.len() * T::BYTES).with(0, values))
    }

    /// Writes as much of a text as fits a buffer, with its NUL.
    pub fn give_text(&mut self, address: u64, room: i32, text: &str) -> Result {
        super::error::valid(room > 0)?;
        self.channel.write(address, &[&text.as_bytes()[..text.len().min(room as usize - 1)], &[0]].concat())
    }
}

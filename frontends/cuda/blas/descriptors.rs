//! cuBLASLt's descriptors, each of which is a set of numbered attributes.

use std::collections::HashMap;

use super::status::Result;
use crate::cuda::process::Process;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Matmul,
    Layout,
    Preference,
}

#[derive(Clone, Copy)]
pub struct Attribute {
    number: u32,
    bytes: u64,
    default: i64,
}

#[derive(Clone)]
pub struct Descriptor {
    kind: Kind,
    values: HashMap<u32, i64>,
}

const fn attribute(number: u32, bytes: u64, default: i64) -> Attribute {
    Attribute { number, bytes, default }
}

/// Each is its number, its bytes and its default.
macro_rules! attributes {
    ($all:ident: $($name:ident $number:literal $bytes:literal $default:literal),*) => {
        $(pub const $name: Attribute = attribute($number, $bytes, $default);)*
        const $all: &[Attribute] = &[$($name),*];
    };
}

attributes! { OF_MATMUL:
    COMPUTE_TYPE 0 4 0, SCALE_TYPE 1 4 0, POINTER_MODE 2 4 0, TRANSA 3 4 0, TRANSB 4 4 0, EPILOGUE 7 4 1,
    BIAS 8 8 0, BIAS_STRIDE 10 8 0, BIAS_TYPE 26 4 -1, AUX 11 8 0, AUX_LEADING 12 8 0, AUX_STRIDE 13 8 0,
    AUX_TYPE 22 4 -1,
    ALPHA_VECTOR_STRIDE 14 8 0, A_SCALE 17 8 0, B_SCALE 18 8 0, C_SCALE 19 8 0, D_SCALE 20 8 0, D_AMAX 21 8 0,
    // These two are about speed alone.
    SM_COUNT_TARGET 15 4 0, FAST_ACCUMULATION 25 1 0
}

attributes! { OF_LAYOUT:
    TYPE 0 4 0, ORDER 1 4 0, ROWS 2 8 0, COLUMNS 3 8 0, LEADING 4 8 0, BATCH_COUNT 5 4 1, BATCH_STRIDE 6 8 0,
    BATCH_MODE 8 4 0
}

// They narrow the choice of an algorithm, and the one algorithm here needs nothing.
attributes! { OF_PREFERENCE:
    SEARCH_MODE 0 4 0, WORKSPACE_BYTES 1 8 0, REDUCTION_SCHEMES 3 4 7, A_ALIGNMENT 5 4 256, B_ALIGNMENT 6 4 256,
    C_ALIGNMENT 7 4 256, D_ALIGNMENT 8 4 256, WAVES 9 4 0, IMPLEMENTATIONS 12 8 -1
}

// These may only be given their defaults.
attributes! { FIXED_OF_MATMUL:
    TRANSC 5 4 0, FILL_MODE 6 4 2, AUX_SCALE 23 8 0, AUX_AMAX 24 8 0, A_SCALE_MODE 31 4 0, B_SCALE_MODE 32 4 0,
    C_SCALE_MODE 33 4 0, D_SCALE_MODE 34 4 0, AUX_SCALE_MODE 35 4 0
}

attributes! { FIXED_OF_LAYOUT: PLANE_OFFSET 7 8 0 }

impl Attribute {
    /// A value of four bytes is signed.
    fn cut(self, word: u64) -> i64 {
        if self.bytes == 4 { (word as i32).into() } else { word as i64 }
    }
}

impl Descriptor {
    pub fn matmul(compute: u64, scale: u64) -> Self {
        Descriptor::new(Kind::Matmul, &[(COMPUTE_TYPE, compute), (SCALE_TYPE, scale)])
    }

    pub fn layout(element: u64, rows: u64, columns: u64, leading: u64) -> Self {
        Descriptor::new(Kind::Layout, &[(TYPE, element), (ROWS, rows), (COLUMNS, columns), (LEADING, leading)])
    }

    pub fn new(kind: Kind, values: &[(Attribute, u64)]) -> Self {
        Descriptor { kind, values: values.iter().map(|&(it, word)| (it.number, it.cut(word))).collect() }
    }

    pub fn get(&self, attribute: Attribute) -> i64 {
        self.values.get(&attribute.number).copied().unwrap_or(attribute.default)
    }
}

impl Process {
    pub(super) fn create_descriptor(&mut self, pointer: u64, descriptor: Descriptor) -> Result {
        let handle = self.give_handle(pointer)?;
        self.place_descriptor(handle, descriptor)
    }

    /// One that the program has the memory for is kept here all the same, under its address.
    pub(super) fn place_descriptor(&mut self, address: u64, descriptor: Descriptor) -> Result {
        self.expect(address != 0, "a null descriptor")?;
        self.blas.descriptors.insert(address, descriptor);
        Ok(())
    }

    pub(super) fn destroy_descriptor(&mut self, kind: Kind, handle: u64) -> Result {
        if handle != 0 {
            self.descriptor(kind, handle)?;
            self.blas.descriptors.remove(&handle);
        }
        Ok(())
    }

    pub(super) fn descriptor(&self, kind: Kind, handle: u64) -> Result<Descriptor> {
        let found = self.blas.descriptors.get(&handle).filter(|found| found.kind == kind).cloned();
        found.ok_or_else(|| self.invalid(format_args!("a {kind:?} descriptor that was not created or initialised")))
    }

    pub(super) fn set_descriptor(
        &mut self,
        kind: Kind,
        handle: u64,
        number: u32,
        [pointer, bytes]: [u64; 2],
    ) -> Result {
        let (mut descriptor, (attribute, is_fixed)) =
            (self.descriptor(kind, handle)?, self.find_attribute(kind, number)?);
        self.check_attribute_size(attribute, bytes)?;
        let mut word = [0; 8];
        word[..bytes as usize].copy_from_slice(&self.channel.read(pointer, bytes)?);
        let value = attribute.cut(u64::from_le_bytes(word));
        if is_fixed && value != attribute.default {
            return Err(self.lacks(format_args!("attribute {number} other than its default")));
        }
        descriptor.values.insert(number, value);
        self.place_descriptor(handle, descriptor)
    }

    /// With no room for the value, it only tells the size.
    pub(super) fn give_of_descriptor(&mut self, kind: Kind, handle: u64, number: u32, results: [u64; 3]) -> Result {
        let (descriptor, (attribute, _)) = (self.descriptor(kind, handle)?, self.find_attribute(kind, number)?);
        let [pointer, bytes, written] = results;
        if bytes == 0 {
            return Ok(self.give(written, attribute.bytes)?);
        }
        self.check_attribute_size(attribute, bytes)?;
        self.channel.write(pointer, &descriptor.get(attribute).to_le_bytes()[..bytes as usize])?;
        Ok(self.offer(written, bytes)?)
    }

    /// With whether it must keep its default.
    fn find_attribute(&self, kind: Kind, number: u32) -> Result<(Attribute, bool)> {
        let (free, fixed) = match kind {
            Kind::Matmul => (OF_MATMUL, FIXED_OF_MATMUL),
            Kind::Layout => (OF_LAYOUT, FIXED_OF_LAYOUT),
            Kind::Preference => (OF_PREFERENCE, &[][..]),
        };
        let mut all = free.iter().map(|&it| (it, false)).chain(fixed.iter().map(|&it| (it, true)));
        all.find(|(it, _)| it.number == number).ok_or_else(|| self.lacks(format_args!("attribute {number}")))
    }

    fn check_attribute_size(&self, Attribute { number, bytes, .. }: Attribute, given: u64) -> Result {
        self.expect(given == bytes, format_args!("{given} bytes for attribute {number}, which has {bytes}"))
    }
}

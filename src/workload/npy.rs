//! NumPy's `.npy` files, read straight into device memory and written straight from it.
//!
//! The header is read here because `npyz` refuses two kinds of file that users have: those of ml_dtypes' 8-bit floats
//! (`<f1`), and those whose shapes Python 2 wrote (`3L`).

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::array::MAX_DIMENSIONS;
use super::{Array, Contents, Element};
use crate::diagnostic::{Code, Diagnostic};
use crate::{Error, parallel};

const MAGIC: &[u8] = b"\x93NUMPY";
const MAX_HEADER_BYTES: u64 = 1 << 16;
/// What one thread reads at a time.
const PART_BYTES: usize = 4 << 20;

/// Where an array's data lies, and how it differs from what a kernel expects.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct NpyFile {
    pub path: PathBuf,
    data_offset: u64,
    is_big_endian: bool,
    is_fortran_order: bool,
}

/// Reads the header only.
pub(super) fn open(path: &Path) -> Result<Array, Diagnostic> {
    read_header(path).map_err(|error| Code::InvalidValue.error(Error::read(path, error)))
}

fn read_header(path: &Path) -> io::Result<Array> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut start = Vec::new();
    File::open(path)?.take(MAX_HEADER_BYTES).read_to_end(&mut start)?;
    let (header, data_offset) = split_header(&start)?;
    let array = parse_header(&String::from_utf8_lossy(header), path, data_offset)?;
    let present = metadata.len().saturating_sub(data_offset);
    match array.checked_bytes() {
        Some(bytes) if bytes <= present => Ok(array),
        _ => Err(io::Error::other(format!("it is cut short: {present} bytes of data for the shape {:?}", array.shape))),
    }
}

fn split_header(start: &[u8]) -> io::Result<(&[u8], u64)> {
    let (length, rest) = match start.strip_prefix(MAGIC) {
        Some([1, _, a, b, rest @ ..]) => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
        Some([2 | 3, _, a, b, c, d, rest @ ..]) => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
        Some([version @ 4..=255, ..]) => {
            return Err(io::Error::other(format!("version {version} of the .npy format is not supported")));
        }
        _ if start.starts_with(b"PK") => {
            return Err(io::Error::other("it is an archive; save each array with numpy.save"));
        }
        _ => return Err(io::Error::other("it is not a .npy file; save the array with numpy.save")),
    };
    let header =
        rest.get(..length as usize).ok_or_else(|| io::Error::other("its header is cut short, or longer than 64 KB"))?;
    Ok((header, (start.len() - rest.len() + header.len()) as u64))
}

fn parse_header(header: &str, path: &Path, data_offset: u64) -> io::Result<Array> {
    let header: String = header.replace('"', "'").split_whitespace().collect();
    let field = |key: &str, open: &str, close: &[char]| {
        let (_, rest) = header.split_once(&format!("'{key}':{open}"))?;
        rest.split_once(close).map(|(value, _)| value)
    };
    if header.contains("'descr':[") {
        return Err(io::Error::other("it holds records; save their bytes with array.view(numpy.uint8)"));
    }
    let malformed = || io::Error::other("its header is malformed");
    let descriptor = field("descr", "'", &['\'']).ok_or_else(malformed)?;
    let is_fortran_order = match field("fortran_order", "", &[',', '}']) {
        Some("True") => true,
        Some("False") => false,
        _ => return Err(malformed()),
    };
    let sizes = field("shape", "(", &[')']).ok_or_else(malformed)?.split_terminator(',');
    // Python 2 wrote `3L`.
    let shape: Result<Vec<u64>, _> = sizes.map(|size| size.trim_end_matches('L').parse()).collect();
    let shape = shape.ok().filter(|shape| shape.len() <= MAX_DIMENSIONS).ok_or_else(malformed)?;
    let code = descriptor.trim_start_matches(['<', '>', '|', '=']);
    let (element, item_bytes) = item_type(code)
        .ok_or_else(|| io::Error::other(format!("its type `{descriptor}` is not one that a GPU computes with")))?;
    let file = NpyFile { path: path.into(), data_offset, is_big_endian: descriptor.starts_with('>'), is_fortran_order };
    Ok(Array { element, shape, item_bytes, descriptor: format!("<{code}"), contents: Contents::File(file) })
}

fn item_type(code: &str) -> Option<(Element, u64)> {
    let (kind, bytes) = code.split_at_checked(1)?;
    let bytes = bytes.parse().ok().filter(|&bytes| bytes > 0)?;
    let element = match (kind, bytes) {
        ("b" | "f", 1) | ("V" | "S", _) => Element::U8,
        ("c", 8) => Element::F32,
        ("c", 16) => Element::F64,
        _ => Element::ALL.into_iter().find(|&element| descriptor(element)[1..] == *code)?,
    };
    Some((element, bytes))
}

/// NumPy has no bfloat16 or 8-bit floats, so their bits are saved as integers.
pub(super) fn descriptor(element: Element) -> String {
    let kind = match element {
        Element::F16 | Element::F32 | Element::F64 => 'f',
        _ if element.is_signed() => 'i',
        _ => 'u',
    };
    format!("<{kind}{}", element.bytes())
}

/// Leaves the array in `memory` little-endian and in C order, however it was saved.
pub(super) fn read(file: &NpyFile, array: &Array, memory: &mut [u8], threads: usize) -> Result<(), Error> {
    let copy = |(index, part): (usize, &mut [u8])| {
        let mut data = File::open(&file.path)?;
        data.seek(SeekFrom::Start(file.data_offset + (index * PART_BYTES) as u64))?;
        data.read_exact(part)
    };
    let parts = memory.chunks_mut(PART_BYTES).enumerate();
    parallel::map(threads, parts, |part| copy(part).map_err(|cause| Error::read(&file.path, cause)))?;
    if file.is_big_endian {
        memory.chunks_exact_mut(array.element.bytes()).for_each(<[u8]>::reverse);
    }
    if file.is_fortran_order && array.shape.len() > 1 {
        to_c_order(memory, &array.shape, array.item_bytes as usize);
    }
    Ok(())
}

fn to_c_order(memory: &mut [u8], shape: &[u64], item_bytes: usize) {
    let saved = memory.to_vec();
    for (position, item) in saved.chunks_exact(item_bytes).enumerate() {
        let (_, target) = shape.iter().fold((position, 0), |(rest, target), &size| {
            (rest / size as usize, target * size as usize + rest % size as usize)
        });
        memory[target * item_bytes..][..item_bytes].copy_from_slice(item);
    }
}

impl Array {
    /// The type of its numbers. ml_dtypes saves bfloat16 and float8_e4m3fn as bare bytes, and float8_e5m2 as `f1`.
    pub(crate) fn number_type(&self) -> Element {
        match self.descriptor.as_str() {
            "<V2" => Element::Bf16,
            "<V1" => Element::E4m3,
            "<f1" => Element::E5m2,
            _ => self.element,
        }
    }

    /// Saves `memory` as a `.npy` file with this array's type and shape.
    pub fn save(&self, memory: &[u8], file: &mut dyn Write) -> io::Result<()> {
        let sizes: String = self.shape.iter().map(|size| format!("{size},")).collect();
        let fields = format!("{{'descr': '{}', 'fortran_order': False, 'shape': ({sizes})}}", self.descriptor);
        // The format pads the header so that the data starts at a multiple of 64.
        let length = (MAGIC.len() + 4 + fields.len() + 1).next_multiple_of(64) - MAGIC.len() - 4;
        let text = format!("{fields:0$}\n", length - 1);
        let header = [MAGIC, &[1, 0], &(length as u16).to_le_bytes(), text.as_bytes()].concat();
        file.write_all(&header)?;
        file.write_all(memory)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_are_read_in_any_order_and_spacing() {
        let header = r#"{"shape": (2L, 3L), "fortran_order": False, "descr": ">c8"}"#;
        let array = parse_header(header, Path::new("x"), 0).unwrap();
        assert_eq!((array.element, array.bytes(), array.descriptor.as_str()), (Element::F32, 48, "<c8"));
        let scalar = parse_header("{'descr': '|b1', 'fortran_order': False, 'shape': (), }", Path::new("x"), 0);
        assert_eq!(scalar.unwrap().bytes(), 1);
    }

    #[test]
    fn three_axes_change_order() {
        // Item [i][j][k] of a 2×3×2 array holds its C position, and is saved at i + 2j + 6k.
        let mut memory = [0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11];
        to_c_order(&mut memory, &[2, 3, 2], 1);
        assert_eq!(memory, std::array::from_fn(|position| position as u8));
    }
}

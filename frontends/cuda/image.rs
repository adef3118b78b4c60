//! Finding the PTX, or else the cubin, in what programs hand over as code: a fatbinary, a cubin, or the text itself.

use std::io::Read;

use gpusim::Ptx;
use object::{Object, ObjectSection};

use super::channel::{Channel, MOST_BYTES};
use super::error::Result;
use super::fields::Fields;

const WRAPPER_MAGIC: u32 = 0x4662_43b1;
const FATBINARY_MAGIC: u32 = 0xba55_ed50;
const ELF_MAGIC: u32 = u32::from_le_bytes(*b"\x7fELF");
const PTX_ENTRY: u16 = 1;
const CUBIN_ENTRY: u16 = 2;
const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;
/// Marks the code for `sm_90a` as against `sm_90`.
const ARCHITECTURE_SPECIFIC: u64 = 0x10_0000;
/// What `cuLinkComplete` puts between the modules that it was given.
pub const NEXT_PART: &str = "\n// gpusim: the next module\n";

/// One file's PTX.
#[derive(Debug, Default, PartialEq)]
pub struct Part {
    pub text: Vec<u8>,
    /// The source file, where the fatbinary names it.
    pub source: Option<String>,
    /// What ptxas was to be given with it.
    pub ptxas_flags: String,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ImageError {
    #[error("has no PTX")]
    NoPtx,
    #[error("is not a fatbinary, a cubin or PTX that gpusim can read: {0}")]
    Malformed(&'static str),
}

use ImageError::{Malformed, NoPtx};

/// What a module was handed over as.
pub struct Images {
    pub whole: Vec<u8>,
    /// Where device code was linked, the whole is the linked machine code, and these are what that was linked from.
    pub linked_from: Vec<Vec<u8>>,
}

impl From<Vec<u8>> for Images {
    fn from(whole: Vec<u8>) -> Self {
        Images { whole, linked_from: Vec::new() }
    }
}

/// Those at an address of the process.
pub fn fetch(channel: &mut Channel, address: u64) -> Result<Images> {
    let mut read = |address, bytes| channel.read(address, bytes).map(Fields);
    if read(address, 4)?.get::<u32>(0) != WRAPPER_MAGIC {
        return fetch_one(channel, address).map(Images::from);
    }
    let wrapper = read(address, 24)?;
    let ([own, list], mut addresses) = (wrapper.array::<u64, 2>(8), Vec::new());
    while wrapper.get::<u32>(4) == 2 && list != 0 {
        match read(list + 8 * addresses.len() as u64, 8)?.get(0) {
            0 => break,
            next => addresses.push(next),
        }
    }
    let linked_from = addresses.into_iter().map(|address| fetch_one(channel, address)).collect::<Result<_>>()?;
    Ok(Images { whole: fetch_one(channel, own)?, linked_from })
}

/// No call says how long an image is, so its header must.
fn fetch_one(channel: &mut Channel, address: u64) -> Result<Vec<u8>> {
    let mut read = |bytes| channel.read(address, bytes).map(Fields);
    let bytes = match read(4)?.get(0) {
        FATBINARY_MAGIC => read(16).map(|header| header.get::<u64>(8).saturating_add(header.get::<u16>(6).into()))?,
        ELF_MAGIC => {
            let header = read(64)?;
            let end = |table, sizes| {
                header.array::<u16, 2>(sizes).map(u64::from).iter().product::<u64>().saturating_add(header.get(table))
            };
            end(32, 54).max(end(40, 58))
        }
        _ => return channel.read_string(address),
    };
    channel.read(address, bytes)
}

/// The PTX of an image. Of a fatbinary's targets, it is that of the newest that is no newer than the chip, or else of
/// the oldest.
pub fn parts(image: &[u8], capability: u32) -> std::result::Result<Vec<Part>, ImageError> {
    match image.first_chunk().map(|&magic| u32::from_le_bytes(magic)) {
        Some(FATBINARY_MAGIC) => Ok(vec![in_fatbinary(image, capability)?]),
        Some(ELF_MAGIC) => Ok(vec![Part { text: in_cubin(image)?, ..Part::default() }]),
        _ => {
            let text = String::from_utf8_lossy(until_nul(image));
            Ok(text.split(NEXT_PART).map(|text| Part { text: text.into(), ..Part::default() }).collect())
        }
    }
}

/// The machine code of an image, for a target that is chosen in the same way.
pub fn cubin(image: &[u8], capability: u32) -> Option<Vec<u8>> {
    if image.starts_with(&ELF_MAGIC.to_le_bytes()) {
        return Some(image.into());
    }
    let entries = nearest_first(entries(image)?, capability);
    let cubins = entries.iter().filter(|entry| entry.header.get::<u16>(0) == CUBIN_ENTRY);
    cubins.min_by_key(|entry| !Ptx::CUBIN_CAPABILITIES.contains(&entry.header.get(28)))?.contents().ok()
}

struct Entry<'a> {
    header: Fields,
    payload: &'a [u8],
}

fn nearest_first(mut entries: Vec<Entry>, capability: u32) -> Vec<Entry> {
    entries.sort_by_key(|Entry { header, .. }| {
        let target = header.get::<u32>(28);
        (target > capability, target.abs_diff(capability), header.get::<u64>(40) & ARCHITECTURE_SPECIFIC == 0)
    });
    entries
}

fn in_fatbinary(image: &[u8], capability: u32) -> std::result::Result<Part, ImageError> {
    let entries = nearest_first(entries(image).ok_or(Malformed("its entries do not fit it"))?, capability);
    let of_kind = |kind| entries.iter().filter(move |entry| entry.header.get::<u16>(0) == kind);
    if let Some(entry) = of_kind(PTX_ENTRY).next() {
        let header = &entry.header;
        let text_at = |[offset, bytes]: [u32; 2]| {
            Some(
                String::from_utf8_lossy(until_nul(header.0.get(offset as usize..)?.get(..bytes as usize)?))
                    .into_owned(),
            )
        };
        let flags_at = Some(header.get::<u32>(20) as usize).filter(|&at| at > 0 && at + 8 <= header.0.len());
        return Ok(Part {
            text: until_nul(&entry.contents()?).into(),
            source: text_at(header.array(32)).filter(|name| !name.is_empty()),
            ptxas_flags: flags_at.and_then(|at| text_at(header.array(at))).unwrap_or_default(),
        });
    }
    let text = of_kind(CUBIN_ENTRY).find_map(|entry| in_cubin(&entry.contents().ok()?).ok());
    Ok(Part { text: text.ok_or(NoPtx)?, ..Part::default() })
}

fn entries(image: &[u8]) -> Option<Vec<Entry<'_>>> {
    let header = Fields(image.get(..16)?.into());
    let (mut rest, mut entries) =
        (image.get(header.get::<u16>(6).into()..)?.get(..header.get::<u64>(8) as usize)?, Vec::new());
    while !rest.is_empty() {
        let sizes = Fields(rest.get(..16)?.into());
        let (header, after) =
            rest.split_at_checked(sizes.get::<u32>(4) as usize).filter(|(header, _)| header.len() >= 64)?;
        let (payload, after) = after.split_at_checked(sizes.get::<u64>(8) as usize)?;
        entries.push(Entry { header: Fields(header.into()), payload });
        rest = after;
    }
    Some(entries)
}

impl Entry<'_> {
    fn contents(&self) -> std::result::Result<Vec<u8>, ImageError> {
        let [flags, _, bytes] = self.header.array::<u64, 3>(40);
        if flags & (LZ4 | ZSTD) == 0 {
            return Ok(self.payload.into());
        }
        let packed = self.payload.get(..self.header.get::<u32>(16) as usize).filter(|_| bytes <= MOST_BYTES);
        let unpacked = packed.and_then(|packed| match flags & LZ4 {
            0 => {
                let mut contents = Vec::new();
                ruzstd::decoding::StreamingDecoder::new(packed).ok()?.take(bytes).read_to_end(&mut contents).ok()?;
                Some(contents)
            }
            _ => lz4_flex::block::decompress(packed, bytes as usize).ok(),
        });
        unpacked.ok_or(Malformed("an entry cannot be decompressed"))
    }
}

/// A cubin that was built with line info holds its PTX, with NULs for line ends.
fn in_cubin(image: &[u8]) -> std::result::Result<Vec<u8>, ImageError> {
    let file = object::read::elf::ElfFile64::<object::Endianness>::parse(image)
        .map_err(|_| Malformed("its ELF is damaged"))?;
    let section =
        file.sections().find(|section| section.name().is_ok_and(|name| name.starts_with(".nv_debug_ptx_txt")));
    let text = section.and_then(|section| section.data().ok()).ok_or(NoPtx)?;
    Ok(Ptx::text_with_lines_of(image, text.iter().map(|&byte| if byte == 0 { b'\n' } else { byte }).collect()))
}

fn until_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(kind: u16, target: u32, flags: u64, payload: &[u8], bytes: usize) -> Vec<u8> {
        let header = Fields::zeroed(64).with(0, [kind]).with(4, [64u32]).with(8, [payload.len() as u64]);
        let header = header.with(16, [payload.len() as u32]).with(28, [target]).with(40, [flags, 0, bytes as u64]);
        [&header.0, payload].concat()
    }

    fn fatbinary(entries: &[Vec<u8>]) -> Vec<u8> {
        let header =
            Fields::zeroed(16).with(0, [FATBINARY_MAGIC]).with(6, [16u16]).with(8, [entries.concat().len() as u64]);
        [header.0, entries.concat()].concat()
    }

    #[test]
    fn the_newest_target_that_the_chip_runs_is_chosen() {
        let ptx = |target, flags, text: &str| entry(PTX_ENTRY, target, flags, text.as_bytes(), 0);
        let image =
            fatbinary(&[ptx(75, 0, "a\0\0"), ptx(90, 0, "b"), ptx(90, ARCHITECTURE_SPECIFIC, "c"), ptx(100, 0, "d")]);
        for (capability, text) in [(20, "a"), (89, "a"), (90, "c"), (120, "d")] {
            assert_eq!(parts(&image, capability).unwrap()[0].text, text.as_bytes());
        }
    }

    #[test]
    fn a_damaged_fatbinary_is_refused_or_read() {
        let text = b"ret; ret; ret; ret; ret; ret; ret;";
        let image = fatbinary(&[entry(PTX_ENTRY, 90, LZ4, &lz4_flex::block::compress(text), text.len())]);
        assert_eq!(parts(&image, 90).unwrap()[0].text, text);
        for length in 4..image.len() {
            assert!(matches!(parts(&image[..length], 90), Err(Malformed(_))), "{length}");
            let mut damaged = image.clone();
            damaged[length] ^= 0x41;
            assert!(parts(&damaged, 90).map_or(true, |parts| parts.len() == 1));
        }
        assert_eq!(parts(&fatbinary(&[entry(CUBIN_ENTRY, 90, 0, b"code", 0)]), 90), Err(NoPtx));
    }
}

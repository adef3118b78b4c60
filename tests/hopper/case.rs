//! A generated launch with what the card made of it, as record.py writes them.

use std::fs::File;
use std::io::{BufRead, BufReader};

use gpusim::tensor_map::{BadTensorMap, BoxShape, Fill, Interleave, L2Promotion, Swizzle, TensorElement, TensorMap};
use gpusim::{Buffer, Config, Device, Error, Launch, Ptx, Report};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Case {
    pub name: String,
    pub ptx: Option<String>,
    grid: [u32; 3],
    block: [u32; 3],
    cluster: Option<[u32; 3]>,
    shared: u64,
    buffers: Vec<Contents>,
    arguments: Vec<Argument>,
    pub outcome: Outcome,
    /// Each map's bytes after its address, in hexadecimal, less the zeros at the end.
    #[serde(default)]
    pub encoded: Vec<String>,
    /// Of each buffer afterwards, unless it holds an address.
    #[serde(default)]
    pub crc32: Vec<Option<u32>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub enum Outcome {
    #[serde(rename = "ok")]
    Ran,
    #[serde(rename = "map refused")]
    MapRefused,
    #[serde(rename = "fault")]
    Faulted,
}

#[derive(Deserialize)]
struct Contents {
    bytes: usize,
    seed: u64,
    and: String,
    or: String,
    patches: Vec<(usize, String)>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Argument {
    Map { map: Map },
    Pointer { buffer: usize, offset: u64 },
    Scalar { bytes: usize, value: u64 },
}

/// Choices have the driver's numbers.
#[derive(Deserialize)]
struct Map {
    buffer: usize,
    offset: u64,
    element: usize,
    interleave: usize,
    swizzle: usize,
    l2_promotion: usize,
    fill: usize,
    dims: Vec<u64>,
    strides: Vec<u64>,
    element_strides: Vec<u32>,
    #[serde(flatten)]
    shape: Shape,
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
enum Shape {
    Tiled { r#box: Vec<u32> },
    Im2col { lower_corner: Vec<i32>, upper_corner: Vec<i32>, channels: u32, pixels: u32 },
}

/// The committed sample, or the recording that `GPUSIM_RECORDING` names.
pub fn recorded() -> Vec<Case> {
    let path = std::env::var("GPUSIM_RECORDING").unwrap_or("tests/hopper/h100.jsonl.xz".into());
    let lines = BufReader::new(liblzma::read::XzDecoder::new(File::open(path).unwrap())).lines();
    lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect()
}

impl Contents {
    /// SplitMix64's outputs, masked, and then the patches.
    fn bytes(&self) -> Vec<u8> {
        let [keep, force] = [&self.and, &self.or].map(|mask| u64::from_str_radix(mask, 16).unwrap());
        let word = |index: u64| {
            let z = self.seed.wrapping_add(index.wrapping_mul(0x9e37_79b9_7f4a_7c15));
            let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
            (z ^ z >> 31) & keep | force
        };
        let mut bytes: Vec<u8> = (1..).flat_map(|index| word(index).to_le_bytes()).take(self.bytes).collect();
        for (offset, digits) in &self.patches {
            for at in 0..digits.len() / 2 {
                bytes[offset + at] = u8::from_str_radix(&digits[2 * at..2 * at + 2], 16).unwrap();
            }
        }
        bytes
    }
}

impl Map {
    fn encode(&self, buffer_address: u64) -> Result<[u8; TensorMap::BYTES], BadTensorMap> {
        let shape = match self.shape.clone() {
            Shape::Tiled { r#box } => BoxShape::Tiled { sizes: r#box },
            Shape::Im2col { lower_corner, upper_corner, channels, pixels } => {
                BoxShape::Im2col { lower_corner, upper_corner, channels, pixels }
            }
        };
        let map = TensorMap {
            address: buffer_address + self.offset,
            element: TensorElement::ALL[self.element],
            dims: self.dims.clone(),
            strides: self.strides.clone(),
            element_strides: self.element_strides.clone(),
            shape,
            interleave: Interleave::ALL[self.interleave],
            swizzle: Swizzle::ALL[self.swizzle],
            l2_promotion: L2Promotion::ALL[self.l2_promotion],
            fill: Fill::ALL[self.fill],
        };
        map.encode()
    }
}

impl Case {
    /// As the recording has them.
    pub fn encode_maps(&self) -> Result<Vec<String>, BadTensorMap> {
        let encode = |map: &Map| {
            let bytes = map.encode(1 << 32)?;
            let end = bytes.iter().rposition(|&byte| byte != 0).unwrap();
            Ok(bytes[8..=end].iter().map(|byte| format!("{byte:02x}")).collect())
        };
        let maps =
            self.arguments.iter().filter_map(|own| if let Argument::Map { map } = own { Some(map) } else { None });
        maps.map(encode).collect()
    }

    /// Returns each buffer's checksum too.
    pub fn run(&self, config: &Config, with_options: impl Fn(Launch) -> Launch) -> Result<(Vec<u32>, Report), Error> {
        let mut device = Device::new(config);
        let module = device.load(Ptx::parse("case.ptx", self.ptx.as_deref().unwrap())?)?;
        let kernel = device.compile(&module, "k", None)?;
        let mut buffers: Vec<Buffer> = Vec::new();
        for contents in &self.buffers {
            buffers.push(device.allocate("buffer", contents.bytes as u64)?);
            device.write(buffers[buffers.len() - 1], &contents.bytes())?;
        }
        let mut launch = Launch::new(self.grid, self.block).shared_bytes(self.shared);
        if let Some(blocks) = self.cluster {
            launch = launch.cluster(blocks);
        }
        for argument in &self.arguments {
            launch = match *argument {
                Argument::Map { ref map } => launch.arg(&map.encode(buffers[map.buffer].address()).unwrap()[..]),
                Argument::Pointer { buffer, offset } => launch.arg(buffers[buffer].address() + offset),
                Argument::Scalar { bytes, value } => launch.arg(&value.to_le_bytes()[..bytes]),
            };
        }
        let report = device.launch(&kernel, &with_options(launch))?;
        Ok((buffers.iter().map(|&buffer| crc32(device.read(buffer).unwrap())).collect(), report))
    }
}

fn crc32(bytes: &[u8]) -> u32 {
    let step = |crc: u32, _| crc >> 1 ^ (0xedb8_8320 * (crc & 1));
    !bytes.iter().fold(!0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), step))
}

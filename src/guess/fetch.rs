//! What an instruction shows of the texture or surface that it uses.

use gpusim_ir::{Instruction, Op, Type};

use super::flow::Node;

pub struct Fetch {
    pub line: u32,
    /// That of a channel.
    pub ty: Type,
    pub dimensions: u8,
    pub handle: Node,
    /// What a plain fetch gives of each.
    pub channels: Vec<Node>,
    /// How many it needs, whatever becomes of its results. A query needs none.
    pub least_channels: usize,
}

impl Fetch {
    pub fn of(instruction: &Instruction, handle: Node, results: &[Node]) -> Self {
        let line = instruction.position.line;
        let query = Fetch { line, ty: Type::F32, dimensions: 2, handle, channels: Vec::new(), least_channels: 0 };
        match instruction.op {
            Op::Texture(fetch) => Fetch {
                ty: if fetch.result.is_float() { Type::F32 } else { fetch.result },
                dimensions: fetch.geometry.dimensions(),
                channels: match (fetch.gathered, fetch.result) {
                    (Some(_), _) => Vec::new(),
                    (None, Type::F16x2) => results.iter().flat_map(|&pair| [pair; 2]).collect(),
                    (None, _) => results.to_vec(),
                },
                least_channels: 1 + usize::from(fetch.gathered.unwrap_or(0)),
                ..query
            },
            // Its bytes have no type, so each word is taken for a float.
            Op::Surface(surface, _) => Fetch {
                dimensions: surface.geometry.dimensions(),
                least_channels: surface.bytes.div_ceil(4).into(),
                ..query
            },
            _ => query,
        }
    }
}

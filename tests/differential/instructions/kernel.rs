//! The kernel in which each thread runs one form on its own operands.
//!
//! Memory is in columns of 8 bytes a thread: the operands, one for the instruction's own use, and the results.

use gpusim_ir::semantics::texture::{AddressMode, Channel, Filter, Texture};

use super::recording::{Form, Recording, THREADS};
use crate::job::{Argument, Job};

const COLUMN_BYTES: usize = 8 * THREADS;
const CARRY_OUT: &str = "%p63";

/// A register's letter gives its width.
fn bits(register: &str) -> usize {
    match &register[..2] {
        "%p" => 1,
        "%h" => 16,
        "%r" => 32,
        _ => 64,
    }
}

fn registers(text: &str) -> Vec<String> {
    let words = text.split(|c: char| c != '%' && !c.is_alphanumeric());
    words.filter(|word| word.starts_with('%') && *word != "%at").map(String::from).collect()
}

impl Form {
    pub fn has(&self, modifier: &str) -> bool {
        self.modifiers().any(|part| part == modifier)
    }

    /// The opcode first.
    pub fn modifiers(&self) -> impl Iterator<Item = &'static str> {
        self.text.split(' ').next().unwrap().split('.')
    }

    /// The results, and the operands.
    fn registers(&self) -> [Vec<String>; 2] {
        let end = if self.text.split(' ').nth(1).unwrap().starts_with('{') { '}' } else { ',' };
        let (results, operands) = self.text.split_once(end).unwrap();
        let mut results = registers(results);
        results.extend(self.has("cc").then(|| CARRY_OUT.into()));
        [results, registers(operands)]
    }

    pub fn kernel(&self, name: &str) -> String {
        let [results, mut operands] = self.registers();
        let [before, after] = self.surroundings(&results, &mut operands);
        let loads = operands.iter().enumerate().map(|(i, register)| match (bits(register), i * COLUMN_BYTES) {
            (1, at) => format!("ld.global.b32 %t, [%own+{at}]; setp.ne.u32 {register}, %t, 0;\n"),
            (bits, at) => format!("ld.global.b{bits} {register}, [%own+{at}];\n"),
        });
        let stores =
            (self.pools.len() + 1..).zip(&results).map(|(i, register)| match (bits(register), i * COLUMN_BYTES) {
                (1, at) => format!("selp.u32 %t, 1, 0, {register}; st.global.b32 [%own+{at}], %t;\n"),
                (bits, at) => format!("st.global.b{bits} [%own+{at}], {register};\n"),
            });
        let (loads, stores, text) = (String::from_iter(loads), String::from_iter(stores), self.text);
        format!(
            ".entry {name}(.param .u64 memory, .param .u64 texture) {{\n\
            .reg .pred %p<64>; .reg .b16 %h<64>; .reg .b32 %r<64>, %t, %thread; .reg .b64 %d<64>, %memory, %own, %at;\n\
            .shared .align 8 .b8 cells[256];\n\
            mov.u32 %t, %ctaid.x; mov.u32 %thread, %tid.x; mad.lo.u32 %thread, %t, 32, %thread;\n\
            ld.param.u64 %memory, [memory]; mad.wide.u32 %own, %thread, 8, %memory;\n\
            {loads}{before}\n{text};\n{after}\n{stores}ret;\n}}\n"
        )
    }

    /// What goes before and after the instruction. Adds the operands that its text does not show.
    fn surroundings(&self, results: &[String], operands: &mut Vec<String>) -> [String; 2] {
        let scratch = self.pools.len() * COLUMN_BYTES;
        let (mut before, mut after) = (String::new(), String::new());
        if self.has("atom") {
            let (space, bits) = (self.modifiers().nth(1).unwrap(), bits(&results[0]));
            before = match space {
                "shared" => "mov.u64 %at, cells; mov.u32 %t, %tid.x; mad.wide.u32 %at, %t, 8, %at;".into(),
                _ => format!("add.s64 %at, %own, {scratch};"),
            };
            // The answer is the value left in memory.
            for (i, result) in results.iter().enumerate() {
                let (old, at) = (format!("{}{}", &result[..2], 60 + i), i * bits / 8);
                before += &format!(" st.volatile.{space}.b{bits} [%at+{at}], {old};");
                after += &format!(" ld.volatile.{space}.b{bits} {result}, [%at+{at}];");
                operands.push(old);
            }
        } else if self.has("load") {
            before = format!("shr.u32 %t, %thread, 5; mad.wide.u32 %at, %t, 64, %memory; add.s64 %at, %at, {scratch};");
        } else if self.has("tex") {
            before = "ld.param.u64 %at, [texture];".into();
        } else if operands.len() < self.pools.len() {
            before = "selp.u32 %t, 1, 0, %p62; add.cc.u32 %t, %t, -1;".into();
            operands.push("%p62".into());
        }
        if self.has("cc") {
            after = format!("addc.u32 %t, 0, 0; setp.ne.u32 {CARRY_OUT}, %t, 0;");
        }
        [before, after]
    }

    pub fn job(&self, recording: &Recording, seed: u64) -> Job {
        let operands = recording.draw(self, seed);
        let mut memory: Vec<u8> = operands.iter().flatten().flat_map(|value| value.to_le_bytes()).collect();
        if self.has("load") {
            memory.extend(bytes_of_words(&operands[0]));
        }
        memory.resize((operands.len() + 1 + self.registers()[0].len()) * COLUMN_BYTES, 0);
        let argument = if self.has("tex") { texture(recording, &self.texture) } else { Argument::Bytes(vec![0; 8]) };
        Job { blocks: THREADS / 32, threads: 32, memory, argument }
    }

    pub fn answers_in(&self, memory: &[u8]) -> Vec<u64> {
        let (words, _) = memory[(self.pools.len() + 1) * COLUMN_BYTES..].as_chunks();
        words.iter().copied().map(u64::from_le_bytes).collect()
    }
}

fn bytes_of_words(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|&word| (word as u32).to_le_bytes()).collect()
}

fn texture(recording: &Recording, setup: &[&str]) -> Argument {
    fn named<T: Copy + std::fmt::Debug>(name: &str, choices: &[T]) -> T {
        *choices.iter().find(|choice| format!("{choice:?}").eq_ignore_ascii_case(name)).unwrap()
    }
    use {AddressMode::*, Channel::*};
    let [pool, channel, channels, width, height, read, filter, address, coordinates] = *setup else {
        panic!("{setup:?}")
    };
    let texture = Texture {
        width: width.parse().unwrap(),
        height: height.parse().ok().filter(|&height| height > 0),
        channels: channels.parse().unwrap(),
        channel: named(channel, &[U8, S8, U16, S16, U32, S32, F16, F32]),
        normalized_read: read == "normalized",
        normalized_coordinates: coordinates == "unit",
        address: [named(address, &[Wrap, Clamp, Mirror, Border]); 2],
        filter: named(filter, &[Filter::Point, Filter::Linear]),
    };
    let bytes = texture.width * texture.height.unwrap_or(1) * texture.texel_bytes();
    let texels = bytes_of_words(recording.pool(pool)).into_iter().cycle().take(bytes as usize).collect();
    // Integer coordinates in one dimension are `tex1Dfetch`.
    Argument::Texture { texture, texels, is_array: coordinates != "index" || texture.height.is_some() }
}

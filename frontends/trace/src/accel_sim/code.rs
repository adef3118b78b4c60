//! A kernel's code, pieced together from the instructions that its warps execute.

use std::collections::{BTreeSet, HashMap};

use gpusim_ir::Space;
use gpusim_ir::diagnostic::{Code, Diagnostic};
use gpusim_ir::trace::{
    Access, Arrival, CostClass, Effect, Instruction, MAX_INSTRUCTIONS, Part, Register, Step, TracedLaunch, Window, Work,
};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::heading::{Heading, WINDOW_BYTES};
use super::line::Line;
use super::opcodes::{self, Behaviour, Meaning};

/// It reads as zero.
const ZERO_REGISTER: u16 = 255;
/// From one instruction to the next: 16 bytes since Volta, and before that 8, or 16 across a control word.
const MAX_INSTRUCTION_BYTES: u64 = 16;
const MAX_NAMED_OPCODES: usize = 20;
const FRAME_ALIGN: u32 = 32;

pub struct KernelCode {
    /// In the order of their first appearance, after one that costs nothing and starts every warp.
    instructions: Vec<Instruction>,
    behaviours: Vec<Behaviour>,
    /// By a hash of the PC and the form, as each function's PCs start from 0.
    places: HashMap<u64, u32>,
    unmodelled: BTreeSet<String>,
    /// The lowest local address and the end of the highest.
    local: Option<(u32, u32)>,
    shared_end: u32,
}

impl Default for KernelCode {
    fn default() -> Self {
        let start =
            Instruction { instructions: 0, ..Instruction::single(Work::Other, CostClass::Free, vec![], vec![]) };
        KernelCode {
            instructions: vec![start],
            behaviours: vec![Behaviour::Computes],
            places: HashMap::new(),
            unmodelled: BTreeSet::new(),
            local: None,
            shared_end: 0,
        }
    }
}

impl KernelCode {
    pub fn step(&mut self, line: &Line, heading: &Heading) -> Result<Step, String> {
        let key = xxh3_64_with_seed(line.form.as_bytes(), line.pc);
        let instruction = match self.places.get(&key) {
            Some(&place) => place,
            None => self.add(line).inspect(|&place| _ = self.places.insert(key, place))?,
        };
        let effect = match self.behaviours[instruction as usize] {
            _ if line.lanes == 0 => Effect::None,
            Behaviour::Computes => Effect::None,
            Behaviour::Fences => Effect::Fenced,
            // A trace names neither the barrier nor its count of threads.
            Behaviour::Synchronizes => Effect::Arrived(Arrival { barrier: 0, expected_warps: None, waits: true }),
            Behaviour::Accesses { space, lanes, width, is_ordered } => {
                let access = Access { width, is_ordered, parts: parts(line, line.lanes & lanes, space, heading) };
                access.check().map_err(|problem| problem.message)?;
                access.parts.iter().for_each(|part| self.note_extent(part, width));
                Effect::Accessed(access)
            }
        };
        Ok(Step { instruction, lanes: line.lanes, effect, switches_path: false })
    }

    fn add(&mut self, line: &Line) -> Result<u32, String> {
        if self.instructions.len() == MAX_INSTRUCTIONS {
            return Err(format!("the kernel has more than {MAX_INSTRUCTIONS} distinct instructions"));
        }
        let Meaning { work, cost, behaviour, result_words } = opcodes::meaning(line).unwrap_or_else(|| {
            let name = line.opcode.split('.').next().filter(|_| self.unmodelled.len() < MAX_NAMED_OPCODES);
            self.unmodelled.extend(name.map(|name| format!("{name:.20}")));
            Meaning::computing(CostClass::Logic)
        });
        // A trace names only the first register of a wide value.
        let results = registers(line.results)?.into_iter().flat_map(|first| first..first + result_words);
        let (results, operands) =
            (results.map(Register::General), registers(line.operands)?.into_iter().map(Register::General));
        self.instructions.push(Instruction::single(work, cost, results.collect(), operands.collect()));
        self.behaviours.push(behaviour);
        Ok(self.instructions.len() as u32 - 1)
    }

    fn note_extent(&mut self, part: &Part, width: u8) {
        for offset in part.each_lane().map(|(_, address)| address as u32) {
            match part.window {
                Window::Shared => self.shared_end = self.shared_end.max(offset + u32::from(width)),
                Window::Local => {
                    let (start, end) = self.local.unwrap_or((offset, 0));
                    self.local = Some((start.min(offset), end.max(offset + u32::from(width))));
                }
                Window::Global | Window::Constant | Window::Remote => return,
            }
        }
    }

    /// A step after which its warp is not at the next PC has branched, or has made way for other lanes.
    pub fn note_flow(&self, step: &mut Step, from: u64, to: u64) {
        if (1..=MAX_INSTRUCTION_BYTES).contains(&to.wrapping_sub(from)) {
            return;
        }
        match self.instructions[step.instruction as usize].work {
            Work::Branch | Work::Call => step.effect = Effect::Jumped,
            _ => step.switches_path = true,
        }
    }

    /// Notes and warnings.
    pub fn remarks(&self) -> Vec<Diagnostic> {
        let note = "the trace does not tell spills from arrays, so all local traffic is counted as arrays";
        let names = Vec::from_iter(self.unmodelled.iter().map(String::as_str)).join(", ");
        let warning = format!(
            "these are timed as simple arithmetic, as gpusim does not model them or they have no addresses: {names}"
        );
        let note = self.local.map(|_| Code::Approximation.note(note));
        note.into_iter().chain((!names.is_empty()).then(|| Code::Approximation.warning(warning))).collect()
    }

    pub fn complete(self, mut launch: TracedLaunch) -> Result<TracedLaunch, String> {
        if self.places.is_empty() {
            return Err("no warp has an instruction".into());
        }
        launch.local = self.local.map_or(0..0, |(start, end)| start - start % FRAME_ALIGN..end);
        launch.reaches_reserved_shared = self.shared_end > launch.shared_bytes;
        let registers = &mut launch.registers;
        (registers.cap, registers.without_spills) = (registers.per_thread, registers.per_thread);
        registers.stack_bytes = launch.local.len() as u32;
        launch.code = self.instructions;
        launch.check().map(|()| launch).map_err(|problem| problem.message)
    }
}

fn registers(words: &str) -> Result<Vec<u16>, String> {
    let number = |word: &str| {
        let number = word.strip_prefix('R').and_then(|number| number.parse::<u8>().ok());
        number.map(u16::from).ok_or_else(|| format!("expected a register from R0 to R255, and found `{word:.40}`"))
    };
    words.split_ascii_whitespace().map(number).filter(|number| number != &Ok(ZERO_REGISTER)).collect()
}

fn parts(line: &Line, lanes: u32, space: Space, heading: &Heading) -> Vec<Part> {
    // Tracers differ in whether an address of a named space includes its window's base.
    let offset = |address| match heading.locate(address) {
        (Window::Global, address) => address % WINDOW_BYTES,
        (_, offset) => offset,
    };
    let places = line.addresses.map(|address| match space {
        Space::Generic => heading.locate(address),
        Space::Shared => (Window::Shared, offset(address)),
        Space::Local => (Window::Local, offset(address)),
        Space::Const => (Window::Constant, address),
        _ => (Window::Global, address),
    });
    let part = |window| {
        let inside = (0..32).fold(0, |inside, lane| inside | u32::from(places[lane].0 == window) << lane) & lanes;
        (inside != 0).then(|| Part::new(window, inside, |lane| places[lane].1))
    };
    [Window::Global, Window::Constant, Window::Shared, Window::Local].into_iter().filter_map(part).collect()
}

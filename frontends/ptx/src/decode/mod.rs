//! Instructions. To add one, give it a line in [`Decoder::decode`], or in `arithmetic::form` if it only computes.
//!
//! A decoder takes the suffixes that it knows and then reads operands in the order of the text. A suffix that is left
//! over makes the instruction unsupported; operands that do not fit a supported instruction are errors.

mod address;
mod arithmetic;
mod atomic;
mod bulk;
mod cluster;
mod compare;
mod compound;
mod control;
mod convert;
mod float;
mod matrix;
mod memory;
mod moves;
mod operands;
mod special;
mod stack;
mod suffixes;
mod surface;
mod synchronise;
mod tensor_map;
mod term;
mod texture;
mod video;
mod warp;
mod warpgroup;

use gpusim_ir::{Guard, Instruction, Op, Operand, Position, RegisterId, Type};
use suffixes::Suffixes;
pub use suffixes::type_named;

use crate::error::{Error, Result, fail};
use crate::lexer::{Kind, Token};
use crate::module::Parser;
use crate::names::Binding;

enum Refusal {
    Invalid(Error),
    /// Names the operand that is to blame, if it is not the instruction itself.
    Unsupported(Option<Box<str>>),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Refusal::Invalid(error)
    }
}

type Decoded<T = Op> = std::result::Result<T, Refusal>;

const UNSUPPORTED: Refusal = Refusal::Unsupported(None);

fn require(is_supported: bool) -> Decoded<()> {
    if is_supported { Ok(()) } else { Err(UNSUPPORTED) }
}

/// One instruction as it is read.
struct Decoder<'p, 'a> {
    parser: &'p mut Parser<'a>,
    opcode: Token<'a>,
    suffixes: Suffixes<'a>,
    guard: Option<Guard>,
    results: Vec<Option<RegisterId>>,
    operands: Vec<Operand>,
    /// How many of the text's comma-separated operands have been started.
    started: usize,
}

/// Reads what follows an `@`.
pub fn guarded_instruction(parser: &mut Parser) -> Result<()> {
    let negated = parser.tokens.eat("!");
    let name = parser.tokens.expect_kind(Kind::Name, "a predicate")?;
    let (declaration, index) = match parser.names.find(name.text) {
        Some((Binding::Register(declaration), index)) if declaration.ty == Type::Pred => (declaration, index),
        Some(_) => fail!(name.at, "`{}` is not a predicate", name.text),
        None => fail!(name.at, "`{}` is not declared", name.text),
    };
    let predicate = parser.function.registers.element(name.text, declaration, index, 0);
    let opcode = parser.tokens.expect_kind(Kind::Name, "an instruction")?;
    if parser.is_shared_between_functions(declaration) {
        let mut decoder = Decoder::new(parser, None, opcode)?;
        return decoder.finish(Err(term::shared_register(name.text)));
    }
    instruction(parser, Some(Guard { predicate, negated }), opcode)
}

pub fn instruction<'a>(parser: &mut Parser<'a>, guard: Option<Guard>, opcode: Token<'a>) -> Result<()> {
    let mut decoder = Decoder::new(parser, guard, opcode)?;
    let op = decoder.decode().and_then(|op| require(decoder.suffixes.is_empty()).map(|()| op));
    decoder.finish(op)
}

impl<'p, 'a> Decoder<'p, 'a> {
    fn decode(&mut self) -> Decoded {
        match self.opcode.text {
            "mov" => self.mov(),
            "ld" | "ldu" => self.load(),
            "st" | "red" if self.suffixes.flag("async") => self.remote_store(),
            "st" => self.store(),
            "mapa" => self.map_to_block(),
            "getctarank" => self.block_of_address(),
            "tensormap" => self.tensor_map(),
            "wgmma" => self.warpgroup(),
            "setmaxnreg" => self.set_registers(),
            "cvta" => self.convert_address(),
            "isspacep" => self.is_space(),
            "prefetch" | "prefetchu" => self.prefetch(),
            "cp" => self.async_copy(),
            "atom" | "red" => self.atomic(),
            "membar" | "fence" => self.fence(),
            "bar" | "barrier" => self.barrier(),
            "mbarrier" => self.mbarrier(),
            "bra" => self.branch(),
            "brx" => self.indexed_branch(),
            "call" => self.call(),
            "alloca" | "stacksave" | "stackrestore" => self.stack(),
            "ret" => self.uniform(Op::Return),
            "exit" => self.uniform(Op::Exit),
            "trap" | "brkpt" => Ok(Op::Trap),
            "nanosleep" => self.sleep(),
            "createpolicy" => self.create_policy(),
            "applypriority" | "discard" | "pmevent" | "griddepcontrol" => self.hint(),
            "shfl" => self.shuffle(),
            "vote" => self.vote(),
            "match" => self.match_lanes(),
            "redux" => self.reduce(),
            "elect" => self.elect(),
            "activemask" => self.active_mask(),
            "tex" | "tld4" => self.texture(),
            "txq" | "suq" => self.texture_query(),
            "suld" | "sust" | "sured" => self.surface(),
            "mma" => self.mma(),
            "wmma" => self.wmma(),
            "ldmatrix" | "stmatrix" => self.matrix_rows(),
            "movmatrix" => self.transpose(),
            "lop3" => self.lop3(),
            name if name.starts_with('v') => self.video(),
            _ => self.arithmetic(),
        }
    }

    fn new(parser: &'p mut Parser<'a>, guard: Option<Guard>, opcode: Token<'a>) -> Result<Self> {
        if !opcode.text.starts_with(|c: char| c.is_ascii_lowercase()) {
            fail!(opcode.at, "expected an instruction or a label, found `{}`", opcode.text);
        }
        let mut suffixes = Suffixes::default();
        while let Some(suffix) = parser.tokens.eat_kind(Kind::Dotted) {
            if !suffixes.push(&suffix.text[1..]) {
                fail!(suffix.at, "too many suffixes for one instruction");
            }
            // The bank of `ld.const[2]` adds nothing, as every constant has an address of its own.
            if suffix.text == ".const" && opcode.text == "ld" && parser.tokens.is("[") {
                parser.tokens.skip_group("[", "]")?;
            }
        }
        Ok(Decoder { parser, opcode, suffixes, guard, results: Vec::new(), operands: Vec::new(), started: 0 })
    }

    fn finish(&mut self, op: Decoded) -> Result<()> {
        match op {
            Ok(_) if self.has_operand() => fail!(self.parser.tokens.next.at, "too many operands for `{}`", self.name()),
            Ok(op) => self.emit(op),
            Err(Refusal::Invalid(error)) => return Err(error),
            Err(Refusal::Unsupported(operand)) => {
                self.parser.tokens.skip_operands();
                self.results.clear();
                self.operands.clear();
                self.emit(Op::Unsupported(operand.map_or_else(|| self.name(), String::from)));
            }
        }
        self.parser.tokens.expect(";")
    }

    /// Adds an instruction with the results and operands read so far. A decoder calls it for all but its last.
    fn emit(&mut self, op: Op) {
        let function = &mut self.parser.function;
        function.instructions.push(Instruction {
            guard: self.guard,
            op,
            results: std::mem::take(&mut self.results),
            operands: std::mem::take(&mut self.operands),
            position: Position { line: self.opcode.line, ..function.position },
        });
    }

    /// The opcode with all its suffixes.
    fn name(&self) -> String {
        self.suffixes.all().iter().fold(self.opcode.text.to_owned(), |name, suffix| name + "." + suffix)
    }
}

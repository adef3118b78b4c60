//! Modules, functions and variables.

use std::collections::{BTreeMap, BTreeSet};

use super::{Instruction, Op, Operand, Parts, Space, Type};

macro_rules! identifier {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

identifier!(
    /// An index into [`Module::functions`].
    FunctionId
);
identifier!(
    /// An index into [`Module::variables`].
    VariableId
);
identifier!(
    /// An index into [`Module::textures`].
    TextureId
);
identifier!(
    /// An index into [`Function::registers`].
    RegisterId
);
identifier!(
    /// An index into [`Body::labels`].
    LabelId
);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module {
    /// `.version` as (major, minor); a pasted fragment has none.
    pub version: Option<(u32, u32)>,
    /// The `.target` architecture, such as `sm_90a`.
    pub target: Option<String>,
    /// `.target … map_f64_to_f32`.
    pub maps_f64_to_f32: bool,
    /// `.target … debug`, as from `nvcc -G`: ptxas optimises none of it.
    pub is_debug_build: bool,
    /// 32 or 64: declared, or inferred from the registers used as global addresses.
    pub address_bits: u32,
    /// Every variable of every scope, parameters included.
    pub variables: Vec<Variable>,
    /// Those that are `.extern` with a size and never defined. As in ptxas, each has storage of its own.
    pub unresolved_externs: BTreeSet<VariableId>,
    pub functions: Vec<Function>,
    /// The functions that a call through a pointer may reach, in order.
    pub address_taken: Vec<FunctionId>,
    /// Names of texture references.
    pub textures: Vec<String>,
    /// The `-maxrregcount` of the module's build. It is in the bounds of each kernel that has none of its own.
    pub register_flag: Option<u32>,
    /// `.file` paths by number.
    pub source_files: BTreeMap<u32, String>,
    /// The definitions that other modules may use, by name. An alias has the symbol of the function that it stands for.
    pub exports: BTreeMap<String, Export>,
    /// The lines of its text, up to the end of its last statement.
    pub line_count: u32,
    pub parts: Parts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Export {
    pub symbol: Symbol,
    pub linkage: Linkage,
}

/// How a definition is exported. Of several with one name, linking takes one of the last kind here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Linkage {
    Weak,
    Common,
    Visible,
}

impl Module {
    pub fn function(&self, id: FunctionId) -> &Function {
        &self.functions[id.index()]
    }

    pub fn variable(&self, id: VariableId) -> &Variable {
        &self.variables[id.index()]
    }

    /// The kernels that have a body, in the order of the text.
    pub fn kernels(&self) -> impl Iterator<Item = (FunctionId, &Function)> {
        (0..).map(FunctionId).zip(&self.functions).filter(|(_, function)| function.is_kernel && function.body.is_some())
    }

    /// Every function, and then every variable.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        let functions = (0..self.functions.len() as u32).map(|index| Symbol::Function(FunctionId(index)));
        functions.chain((0..self.variables.len() as u32).map(|index| Symbol::Variable(VariableId(index))))
    }

    pub fn name_of(&self, symbol: Symbol) -> &str {
        match symbol {
            Symbol::Variable(id) => &self.variable(id).name,
            Symbol::Function(id) => &self.function(id).name,
        }
    }

    /// False for what is only declared.
    pub fn defines(&self, symbol: Symbol) -> bool {
        match symbol {
            Symbol::Variable(id) => !self.variable(id).is_extern && !self.unresolved_externs.contains(&id),
            Symbol::Function(id) => self.function(id).body.is_some(),
        }
    }

    /// Each symbol that a function's code or a variable's initial value names, with the line that names it.
    pub fn uses_in(&self, user: Symbol) -> impl Iterator<Item = (Symbol, u32)> {
        let (body, variable) = match user {
            Symbol::Function(id) => (self.function(id).body.as_ref(), None),
            Symbol::Variable(id) => (None, Some(self.variable(id))),
        };
        let in_code = body.into_iter().flat_map(|body| &body.instructions).flat_map(|instruction| {
            instruction.operands.iter().filter_map(|operand| match *operand {
                Operand::Variable(id, _) => Some((Symbol::Variable(id), instruction.position.line)),
                Operand::Function(id) => Some((Symbol::Function(id), instruction.position.line)),
                _ => None,
            })
        });
        let in_data = variable
            .into_iter()
            .flat_map(|variable| variable.relocations.iter().map(|relocation| (relocation.target, variable.line)));
        in_code.chain(in_data)
    }

    /// What [`Module::address_taken`] should hold.
    pub fn find_address_taken(&self) -> Vec<FunctionId> {
        let relocations = self.variables.iter().flat_map(|variable| &variable.relocations);
        let in_data = relocations.filter_map(|relocation| match relocation.target {
            Symbol::Function(id) => Some(id),
            Symbol::Variable(_) => None,
        });
        let code =
            self.functions.iter().filter_map(|function| function.body.as_ref()).flat_map(|body| &body.instructions);
        let operands =
            code.flat_map(|instruction| &instruction.operands[matches!(instruction.op, Op::Call { .. }).into()..]);
        let in_code = operands.filter_map(|operand| match *operand {
            Operand::Function(id) => Some(id),
            _ => None,
        });
        let is_callable = |&id: &FunctionId| {
            let function = self.function(id);
            !function.is_kernel && (function.body.is_some() || crate::SystemCall::named(&function.name).is_some())
        };
        let mut taken: Vec<_> = in_data.chain(in_code).filter(is_callable).collect();
        taken.sort_unstable();
        taken.dedup();
        taken
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub name: String,
    pub space: Space,
    /// The type of one scalar element.
    pub element: Type,
    /// Zero for an array of unknown size, such as dynamic shared memory.
    pub bytes: u64,
    /// A power of two.
    pub align: u32,
    /// Declared `.extern`, and without storage in this module. In shared memory that means sized at launch.
    pub is_extern: bool,
    /// Declared with `.ptr`.
    pub is_pointer: bool,
    /// The state space that its `.ptr` names, if it names one.
    pub pointee_space: Option<Space>,
    /// The function that declares it; `None` at module scope.
    pub owner: Option<FunctionId>,
    /// The first bytes of the initial value; the rest are zero.
    pub initial: Vec<u8>,
    /// Addresses to write over `initial` once variables are placed.
    pub relocations: Vec<Relocation>,
    pub line: u32,
}

impl Variable {
    /// Whether loading the module gives it an address and storage.
    pub fn is_in_device_memory(&self) -> bool {
        !self.is_extern && matches!(self.space, Space::Global | Space::Const)
    }
}

/// An address, or some bytes of one, inside an initialiser.
#[derive(Clone, Debug, PartialEq)]
pub struct Relocation {
    /// Byte offset in the initialised variable.
    pub offset: u64,
    /// Which bytes of the address go there: `0..8` for a whole one, `1..2` for `0xff00(name)`.
    pub address_bytes: std::ops::Range<u8>,
    pub target: Symbol,
    pub addend: i64,
    /// Written as `generic(name)`.
    pub is_generic: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Symbol {
    Variable(VariableId),
    Function(FunctionId),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub name: String,
    pub is_kernel: bool,
    /// A kernel's parameters are all variables.
    pub parameters: Vec<Parameter>,
    pub results: Vec<Parameter>,
    /// The scalar registers that are used, not all that are declared.
    pub registers: Vec<Register>,
    /// `None` for a function that is only declared, such as `vprintf`.
    pub body: Option<Body>,
    pub bounds: LaunchBounds,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    Variable(VariableId),
    Register(RegisterId),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Register {
    pub name: String,
    pub ty: Type,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Body {
    /// Running past the last one returns.
    pub instructions: Vec<Instruction>,
    pub labels: Vec<Label>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Label {
    /// The index of the instruction that follows, which may be one past the last.
    pub instruction: usize,
    /// `.pragma "nounroll"` covers the code that starts here.
    pub forbids_unrolling: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LaunchBounds {
    /// `.maxntid`
    pub max_block: Option<[u32; 3]>,
    /// `.reqntid`
    pub required_block: Option<[u32; 3]>,
    /// `.minnctapersm`
    pub min_blocks_per_sm: Option<u32>,
    /// `.maxnreg`
    pub max_registers: Option<u32>,
    /// `.reqnctapercluster`
    pub required_cluster: Option<[u32; 3]>,
    /// `.maxclusterrank`
    pub max_cluster_blocks: Option<u32>,
    /// `.explicitcluster`
    pub needs_clusters: bool,
    /// `.blocksareclusters`: a program gives its grid in clusters.
    pub grid_counts_clusters: bool,
}

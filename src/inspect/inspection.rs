//! An inspection as data. The field names are the JSON names.

use serde::{Deserialize, Serialize};

use super::Variable;
use crate::diagnostic::{Code, Diagnostic, Severity, Spelling};
use crate::gates::{Condition, Findings};
use crate::report::{BlockMemory, CompiledBy, Occupancy, Registers};

/// A module's kernels, as they compile for one chip.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Inspection {
    /// The version of this format.
    pub version: u32,
    /// The config's name.
    pub config: String,
    /// The card that the config describes.
    pub board: String,
    /// In the module's order.
    pub kernels: Vec<KernelInspection>,
}

/// One kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KernelInspection {
    /// Its name in the PTX.
    pub name: String,
    /// Its name in the source.
    pub demangled_name: String,
    /// The type of each parameter.
    pub parameters: Vec<String>,
    /// The name of each parameter, where the source says.
    pub parameter_names: Vec<Option<String>>,
    /// Its name and its parameters, for a reader.
    pub signature: String,
    /// What came of compiling it.
    #[serde(flatten)]
    pub compilation: Compilation,
}

/// What came of compiling a kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Compilation {
    /// It compiled.
    Compiled(Box<Resources>),
    /// It needs something that gpusim or the chip lacks.
    #[non_exhaustive]
    Refused {
        /// The reason in words.
        error: String,
        /// The same as data.
        diagnostic: Diagnostic,
    },
}

/// What a compiled kernel takes of an SM.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Resources {
    /// What made the machine code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compiler: Option<CompiledBy>,
    /// A thread's registers and spills.
    pub registers: Registers,
    /// The shared memory that a block declares.
    pub static_shared_bytes: u64,
    /// Whether it also has shared memory that is sized at launch.
    pub uses_dynamic_shared: bool,
    /// The local memory of a thread.
    pub local_bytes: u64,
    /// The block that `occupancy` assumes.
    pub block: [u32; 3],
    /// The cluster that it assumes, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<[u32; 3]>,
    /// How many such clusters the chip holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resident_clusters: Option<u32>,
    /// How many such blocks an SM holds.
    pub occupancy: Occupancy,
    /// Absent on a chip with none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub block_memory: Option<BlockMemory>,
    /// What a placement can name.
    pub placeables: Vec<Variable>,
    /// What explains the figures, in words.
    pub notes: Vec<String>,
    /// What is likely not meant, in words.
    pub warnings: Vec<String>,
    /// The notes and the warnings as data. If such a block does not fit the chip, the last is an error.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub diagnostics: Vec<Diagnostic>,
}

impl Inspection {
    /// Rewrites the errors, the notes and the warnings with settings as a front end writes them.
    pub fn spell(&mut self, spelling: Spelling) {
        for kernel in &mut self.kernels {
            match &mut kernel.compilation {
                Compilation::Refused { error, diagnostic } => *error = diagnostic.spelled(spelling),
                Compilation::Compiled(resources) => {
                    let texts = |are_notes| {
                        let chosen =
                            resources.diagnostics.iter().filter(|one| (one.severity == Severity::Note) == are_notes);
                        chosen.map(|one| one.spelled(spelling)).collect()
                    };
                    (resources.notes, resources.warnings) = (texts(true), texts(false));
                }
            }
        }
    }

    /// Holds each kernel's JSON to the conditions. A kernel that cannot be compiled or launched meets none.
    pub fn check(&self, conditions: &[Condition]) -> Findings {
        let mut findings = Findings::default();
        for kernel in self.kernels.iter().filter(|_| !conditions.is_empty()) {
            let name = &kernel.demangled_name;
            let Compilation::Compiled(resources) = &kernel.compilation else {
                findings.unmet.push(Code::NoVerdict.error("it cannot run, so it meets no condition").within(name));
                continue;
            };
            let refusals = resources.diagnostics.iter().filter(|one| one.severity == Severity::Error);
            findings.unmet.extend(refusals.map(|limit| limit.clone().within(name)));
            let fields = serde_json::to_value(kernel).expect("an inspection holds only what JSON can write");
            findings.require(conditions, &fields, Some(name));
        }
        findings.confirm(conditions.iter().map(Into::into));
        findings
    }
}

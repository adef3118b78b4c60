//! Where a kernel's variables live, and why.

use std::collections::BTreeMap;

use gpusim_compiler::{Owner, Placeable};
use serde::{Deserialize, Serialize};

use crate::{Home, Ptx};

/// A variable, or a register that is in local memory for some of its life.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Variable {
    /// What a placement calls it.
    pub name: String,
    /// Who has a copy of it.
    pub scope: Scope,
    /// Absent if it is sized at launch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
    /// Where it lives.
    pub home: Home,
    /// Why it is in local memory, if it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why_local: Option<Explanation>,
    /// An instruction that keeps it from moving to another space.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held_by: Option<Explanation>,
}

/// Who has a copy of a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Scope {
    /// Each thread.
    Thread,
    /// Each block.
    Block,
}

/// Why a variable is where it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The kind of reason, such as `dynamic_index` or `pressure`.
    pub cause: String,
    /// The line of the PTX that it arises at.
    pub ptx_line: u32,
    /// The reason in words, with the source's line where the PTX says which.
    pub text: String,
}

impl Variable {
    pub(super) fn of(placeable: Placeable, sources: &SourceLines) -> Self {
        let Placeable { name, scope, bytes, home, why_local, held_by, .. } = placeable;
        Variable {
            name,
            scope: if scope == Owner::Thread { Scope::Thread } else { Scope::Block },
            bytes,
            home,
            why_local: why_local.map(|reason| sources.explain(reason.cause, reason.ptx_line, reason.to_string())),
            held_by: held_by.map(|held| {
                let text = format!("{} at PTX line {}", held.hindrance.describe(), held.line);
                sources.explain(held.hindrance, held.line, text)
            }),
        }
    }

    pub(super) fn is_spilled(&self) -> bool {
        self.why_local.as_ref().is_some_and(|reason| reason.cause == "pressure")
    }
}

/// The source's file and line, by the line of the PTX.
pub(super) struct SourceLines<'a>(BTreeMap<u32, (&'a str, u32)>);

impl<'a> SourceLines<'a> {
    pub fn of(ptx: &'a Ptx) -> Self {
        let module = ptx.ir();
        let bodies = module.functions.iter().flat_map(|function| &function.body);
        let positions = bodies.flat_map(|body| &body.instructions).map(|instruction| instruction.position);
        let lines = positions.filter_map(|position| {
            let source = position.source?;
            Some((position.line, (&module.source_files.get(&source.file)?[..], source.line)))
        });
        SourceLines(lines.collect())
    }

    fn explain(&self, cause: impl Serialize, ptx_line: u32, mut text: String) -> Explanation {
        text.extend(self.0.get(&ptx_line).map(|(file, line)| format!(" ({file}:{line})")));
        let cause = serde_json::json!(cause).as_str().expect("a cause is a plain name").into();
        Explanation { cause, ptx_line, text }
    }
}

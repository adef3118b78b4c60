//! A problem that a profile shows, and the changes that might cure it.

use gpusim_engine::what_if::WhatIf;

use super::ProblemKind;
use super::case::Variable;
use crate::diagnostic::{Code, Hint, Setting, SettingValue};
use crate::workload::Placement;

pub struct Finding {
    pub kind: ProblemKind,
    pub problem: String,
    pub variable: Option<String>,
    /// Places in the profile's list, the worst first.
    pub instructions: Vec<usize>,
    /// Alternatives, the simplest first.
    pub remedies: Vec<Remedy>,
    /// What to say if none of them can be simulated.
    pub untested_remedy: Option<String>,
}

impl Finding {
    pub fn new(kind: ProblemKind, problem: String, remedies: Vec<Remedy>) -> Self {
        Finding { kind, problem, variable: None, instructions: Vec::new(), remedies, untested_remedy: None }
    }

    pub fn at(self, variable: &Variable, instructions: Vec<usize>) -> Self {
        Finding { variable: Some(variable.name.into()), instructions, ..self }
    }
}

pub struct Remedy {
    /// The words, with `{}` where they name the setting.
    template: String,
    setting: Option<SettingValue>,
    pub change: Change,
}

impl Remedy {
    pub fn new(words: String, change: Change) -> Self {
        let setting =
            if let Change::Config(all) = &change { all.last().map(|last| Setting::Set.with(last)) } else { None };
        Remedy { template: words, setting, change }
    }

    pub fn supposing(words: String, supposed: impl IntoIterator<Item = WhatIf>) -> Self {
        Remedy::new(words, Change::Suppose(supposed.into_iter().collect()))
    }

    /// A remedy whose words have `{}` where they name the setting.
    pub fn naming(setting: SettingValue, template: String, change: Change) -> Self {
        Remedy { template, setting: Some(setting), change }
    }

    /// The words with the setting as data, if there is one.
    pub fn hint(&self) -> Option<Hint> {
        Code::Approximation.note("").hint_all([self.setting.clone()?], &self.template).hint.map(|hint| *hint)
    }

    /// The words, with the library's name for the setting.
    pub fn words(&self) -> String {
        self.hint().map_or_else(|| self.template.clone(), |hint| hint.spelled(Setting::spell))
    }
}

pub enum Change {
    Suppose(Vec<WhatIf>),
    /// So many blocks share the whole grid's work.
    FewerBlocks(u64),
    /// These instructions are no barriers.
    NoBarriers(Vec<u32>),
    /// The work is split among more warps. The present ones stand for a part of those, and get as many of the SMs.
    Split {
        sms: u32,
        supposed: Vec<WhatIf>,
    },
    /// In the place of the launch's cap and the kernel's own.
    MaxRegisters(u32),
    Carveout(u32),
    Place(Placement),
    /// As [`Config::changed`] takes them. The last is the one that a hint names.
    Config(Vec<String>),
}

//! Dividing the command line into sides.

use std::path::{Path, PathBuf};

use crate::Config;
use crate::workload::LaunchSettings;
use gpusim_arch::config::Proposals;

use super::words::{SideFlags, Word, spell};
use crate::cuda::CudaOptions;
use crate::guess::quoted;
use crate::shell::failure::Failure;

/// The flags that say what is computed, rather than how it is compiled or laid out.
const WORK: [&str; 6] = ["kernel", "grid", "block", "shared", "arg", "launch"];

pub struct Side {
    pub label: String,
    pub config: Config,
    /// Its own PTX file or launch file.
    pub input: Option<PathBuf>,
    /// Its own and the common ones.
    pub launch: LaunchSettings,
    /// Likewise.
    pub cuda: CudaOptions,
    /// Its arguments take the place of any common ones.
    pub has_own_arguments: bool,
    /// What follows its `--config`, but for the label.
    pub own_flags: String,
}

impl Side {
    /// The failure as this side's.
    pub fn blame(&self, failure: impl Into<Failure>) -> Failure {
        blame(&self.label, failure)
    }
}

fn blame(label: &str, failure: impl Into<Failure>) -> Failure {
    Failure::BadInput(format!("{label}: {}", failure.into()))
}

pub struct Layout {
    common: Vec<Word>,
    /// Each starts with its `--config`.
    sides: Vec<Vec<Word>>,
}

impl Layout {
    pub fn of(words: &[Word]) -> Result<Self, Failure> {
        let (common, rest) = words.split_at(words.iter().take_while(|word| word.flag != "config").count());
        let sides: Vec<_> = rest.chunk_by(|_, next| next.flag != "config").map(<[Word]>::to_vec).collect();
        if let Some(word) = common.iter().find(|word| word.flag == "label" || word.flag == "ptx") {
            return Err(Failure::BadInput(format!("{word} belongs to one side; put it after that side's --config")));
        }
        if sides.len() < 2 {
            return Err(Failure::BadInput(
                "a comparison needs two sides or more, and each starts with --config; for before and after on one \
                 GPU, name it twice, as in --config sm_90 --config sm_90 --ptx after.ptx"
                    .into(),
            ));
        }
        Ok(Layout { common: common.into(), sides })
    }

    /// The first flag that makes a module or says what to compute.
    pub fn first_of_work(&self) -> Option<&Word> {
        let makes_module = |word: &Word| {
            ["ptx", "include-dir", "define", "compiler-flag", "compile-commands"].contains(&word.flag.as_str())
        };
        self.common.iter().chain(self.sides.iter().flatten()).find(|word| is_work(word) || makes_module(word))
    }

    /// In `--config A --config B --grid 64`, the grid is meant for both sides. Makes it so, and returns a note that
    /// says it. Where other flags stand among those of the launch, there is no telling whose they are.
    pub fn share_trailing_launch(&mut self, input: Option<&Path>) -> Result<Option<String>, Failure> {
        let Some((last, earlier)) = self.sides.split_last_mut() else { return Ok(None) };
        // A size that every GPU can give is part of the launch.
        let all_have = |has: fn(&Proposals) -> bool| {
            earlier.iter().all(|side| {
                Config::load(&side[0].value.to_string_lossy()).is_ok_and(|config| has(&config.machine().proposals))
            })
        };
        let is_work = |word: &Word| match word.flag.as_str() {
            "block-memory" => all_have(|proposals| proposals.block_memory.is_some()),
            "local" => all_have(|proposals| proposals.dynamic_local),
            _ => is_work(word),
        };
        let (work, rest): (Vec<Word>, Vec<Word>) = last.iter().cloned().partition(is_work);
        // These show that the last side is meant to run something else.
        let is_variant = has(last, "ptx")
            || work.iter().any(|word| has(&self.common, &word.flag))
            || earlier.iter().any(|side| gpu(side) == gpu(last) || side.iter().any(is_work));
        if work.is_empty() || is_variant {
            return Ok(None);
        }
        let launch = spell(&work);
        if let Some(other) = rest[1..].iter().find(|word| word.flag != "label") {
            let input = input.map_or(String::new(), |path| quoted(&path.to_string_lossy()) + " ");
            let reordered = spell(self.common.iter().chain(&work).chain(earlier.iter().flatten()).chain(&rest));
            return Err(Failure::BadInput(format!(
                "it is unclear whether the flags after the last --config are for that side or for all. Flags for \
                 every side go before the first --config. This shares the launch, and leaves {other} to the last \
                 side:\n  gpusim compare {input}{reordered}\nTo give the last side a launch of its own, give the \
                 others their --{} too",
                work[0].flag
            )));
        }
        *last = rest;
        self.common.extend(work);
        Ok(Some(format!("only the last side had a launch, so every side runs it: {launch}")))
    }

    pub fn sides(&self) -> Result<Vec<Side>, Failure> {
        let mut sides: Vec<Side> = Vec::new();
        for (number, own) in (1..).zip(&self.sides) {
            let kept = self.common.iter().filter(|common| !own.iter().any(|word| replaces(word, common)));
            let flags = SideFlags::of(kept.chain(own)).map_err(|error| blame(&format!("side {number}"), error))?;
            let label = match flags.label {
                Some(label) => label,
                None if self.sides.iter().filter(|side| side[0].value == own[0].value).count() == 1 => {
                    flags.config.clone()
                }
                None => format!("{} #{number}", flags.config),
            };
            if label.trim().is_empty() || label.contains(char::is_control) {
                return Err(Failure::BadInput(format!("side {number} needs a name on one line, not {label:?}")));
            } else if sides.iter().any(|side| side.label == label) {
                return Err(Failure::BadInput(format!("two sides are called `{label}`")));
            }
            let config = Config::load_with(&flags.config, &flags.sets).map_err(|error| blame(&label, error))?;
            let own_flags = spell(own[1..].iter().filter(|word| word.flag != "label"));
            let has_own_arguments = own.iter().any(gives_arguments);
            sides.push(Side {
                label,
                config,
                input: flags.ptx,
                launch: flags.launch,
                cuda: flags.cuda,
                has_own_arguments,
                own_flags,
            });
        }
        Ok(sides)
    }
}

fn is_work(word: &Word) -> bool {
    WORK.contains(&word.flag.as_str())
}

/// The flags that describe a side's GPU.
fn gpu(words: &[Word]) -> String {
    spell(words.iter().filter(|word| word.flag == "config" || word.flag == "set"))
}

fn has(words: &[Word], flag: &str) -> bool {
    words.iter().any(|word| word.flag == flag)
}

fn gives_arguments(word: &Word) -> bool {
    match word.flag.as_str() {
        "ptx" => crate::workload::is_launch_file(word.value.as_ref()),
        flag => flag == "arg" || flag == "launch",
    }
}

/// Whether a side's flag takes the place of a common one. Lists extend, but arguments count by position.
fn replaces(own: &Word, common: &Word) -> bool {
    (own.flag == common.flag && !own.is_list) || (gives_arguments(own) && gives_arguments(common))
}

//! Dividing the command line into sides.

use gpusim::compare::SideInput;
use gpusim::diagnostic::{Code, Diagnostic};
use gpusim::workload::is_launch_file;
use gpusim::{Backend, Config};

use super::words::{SideFlags, Word, spell};

/// The flags that say what is computed, rather than how it is compiled or laid out.
const LAUNCH: [&str; 7] = ["kernel", "grid", "block", "cluster", "shared", "arg", "launch"];
/// The flags that describe a GPU.
const GPU: [&str; 2] = ["config", "set"];
/// The flags that make a module.
const MODULE: [&str; 5] = ["ptx", "include-dir", "define", "compiler-flag", "compile-commands"];

/// The flags of a command line, by whose they are.
pub struct Division {
    common: Vec<Word>,
    /// Each starts with its `--config`.
    sides: Vec<Vec<Word>>,
}

impl Division {
    pub fn of(words: &[Word]) -> Result<Self, Diagnostic> {
        let (common, rest) = words.split_at(words.iter().take_while(|word| word.flag != "config").count());
        let sides: Vec<_> = rest.chunk_by(|_, next| next.flag != "config").map(<[Word]>::to_vec).collect();
        if let Some(word) = common.iter().find(|word| word.flag == "label" || word.flag == "ptx") {
            let problem = format!("{word} belongs to one side; put it after that side's --config");
            return Err(Code::ConflictingSettings.error(problem));
        }
        if sides.len() < 2 {
            return Err(Code::MissingSetting.error(
                "a comparison needs two sides or more, and each starts with --config; for before and after on one \
                 GPU, name it twice, as in --config sm_90 --config sm_90 --ptx after.ptx",
            ));
        }
        Ok(Division { common: common.into(), sides })
    }

    /// The first flag that makes a module or says what to compute.
    pub fn first_of_work(&self) -> Option<&Word> {
        self.common.iter().chain(self.sides.iter().flatten()).find(|word| is_in(&LAUNCH, word) || is_in(&MODULE, word))
    }

    /// Where the sides are nothing but different GPUs, as in `--config A --config B --grid 64`, the launch may stand at
    /// the end instead of the start. Moves it there, and returns a note that says so.
    pub fn share_trailing_launch(&mut self) -> Option<Diagnostic> {
        let (last, earlier) = self.sides.split_last_mut()?;
        let (launch, rest): (Vec<Word>, Vec<Word>) = last.iter().cloned().partition(|word| is_in(&LAUNCH, word));
        let gpu = |side: &[Word]| spell(side.iter().filter(|word| is_in(&GPU, word)));
        let are_only_gpus = earlier.iter().flatten().chain(&rest).all(|word| is_in(&GPU, word) || word.flag == "label");
        let is_at_the_start = launch.iter().any(|word| self.common.iter().any(|common| common.flag == word.flag));
        if launch.is_empty() || !are_only_gpus || is_at_the_start || earlier.iter().any(|side| gpu(side) == gpu(last)) {
            return None;
        }
        let note = format!("only the last side had a launch, so every side runs it: {}", spell(&launch));
        *last = rest;
        self.common.extend(launch);
        Some(Code::NotComparable.note(note))
    }

    /// For when the sides cannot be read: a note if only the last has a launch, which may have been meant for all.
    pub fn launch_left_to_the_last_side(&self) -> Option<Diagnostic> {
        let (last, earlier) = self.sides.split_last()?;
        let launch = spell(last.iter().filter(|word| is_in(&LAUNCH, word)));
        let others_have_one = earlier.iter().flatten().chain(&self.common).any(|word| is_in(&LAUNCH, word));
        let note =
            format!("these are the last side's own; for every side, put them before the first --config: {launch}");
        (!launch.is_empty() && !others_have_one).then(|| Code::MissingSetting.note(note))
    }

    pub fn sides(&self, compiler: Option<Backend>) -> Result<Vec<SideInput>, Diagnostic> {
        (1..).zip(&self.sides).map(|(number, own)| self.side(number, own, compiler)).collect()
    }

    fn side(&self, number: usize, own: &[Word], compiler: Option<Backend>) -> Result<SideInput, Diagnostic> {
        let kept = self.common.iter().filter(|common| !own.iter().any(|word| replaces(word, common)));
        let flags = SideFlags::of(kept.chain(own)).map_err(|error| error.within(format!("side {number}")))?;
        let label = match flags.label {
            Some(label) => label,
            None if self.sides.iter().filter(|side| side[0].value == own[0].value).count() == 1 => flags.config.clone(),
            None => format!("{} #{number}", flags.config),
        };
        let config =
            Config::load_with(&flags.config, &flags.sets).map_err(|error| error.diagnostic().clone().within(&label))?;
        let mut side = SideInput::new(label, config.with_compiler(compiler));
        side.file = flags.ptx;
        side.settings = flags.launch.settings();
        side.cuda = flags.cuda.options();
        side.has_own_arguments = own.iter().any(gives_arguments);
        side.variation = spell(own[1..].iter().filter(|word| word.flag != "label"));
        Ok(side)
    }
}

fn is_in(flags: &[&str], word: &Word) -> bool {
    flags.contains(&word.flag.as_str())
}

fn gives_arguments(word: &Word) -> bool {
    match word.flag.as_str() {
        "ptx" => is_launch_file(word.value.as_ref()),
        flag => flag == "arg" || flag == "launch",
    }
}

/// Whether a side's flag takes the place of a common one. Lists extend, but arguments count by position.
fn replaces(own: &Word, common: &Word) -> bool {
    (own.flag == common.flag && !own.is_list) || (gives_arguments(own) && gives_arguments(common))
}

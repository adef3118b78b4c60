//! The settings that a diagnostic can name.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How a front end writes a setting, with or without a value: as a flag, say, or as a keyword argument.
pub type Spelling = fn(Setting, Option<&str>) -> String;

macro_rules! settings {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// Something that a user can set.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Setting {
            $($(#[$doc])* #[serde(rename = $name)] $variant,)*
        }

        impl Setting {
            /// Every setting.
            pub const EVERY: &[Setting] = &[$(Setting::$variant),*];

            /// The library's name for the setting, such as `max_instructions`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Setting::$variant => $name,)*
                }
            }
        }
    };
}

settings! {
    /// The config: a built-in name or a file, with overlays.
    Config = "config",
    /// A change to one field of the config.
    Set = "set",
    /// The compiler from PTX to machine code.
    Compiler = "compiler",
    /// Which kernel of the module to launch.
    Kernel = "kernel",
    /// The blocks in the grid.
    Grid = "grid",
    /// The threads in a block.
    Block = "block",
    /// The dynamic shared memory of a block.
    Shared = "shared",
    /// The extern area of a block's block memory.
    BlockMemory = "block_memory",
    /// The scratch of a thread in local memory.
    Local = "local",
    /// An argument of the kernel.
    Arg = "arg",
    /// The launch file.
    Launch = "launch",
    /// The cap on a thread's registers.
    MaxRegisters = "max_registers",
    /// The blocks of a cluster.
    Cluster = "cluster",
    /// The shared memory of an SM.
    Carveout = "carveout",
    /// Where a variable or a register is to live.
    Place = "place",
    /// The space that an access is taken to point to.
    AssumeSpace = "assume_space",
    /// Running every kernel of a module.
    All = "all",
    /// Computing outputs with no timing.
    Functional = "functional",
    /// Timing only some waves of blocks.
    Sample = "sample",
    /// Timing a share of the blocks, and computing no outputs.
    Estimate = "estimate",
    /// Running once first to fill the caches.
    Warm = "warm",
    /// Going past faulting accesses.
    KeepGoing = "keep_going",
    /// The limit on a launch's warp instructions.
    MaxInstructions = "max_instructions",
    /// The number of host threads.
    Threads = "threads",
    /// A condition on a report.
    Require = "require",
    /// The earlier reports that costs are held to.
    Baseline = "baseline",
    /// A buffer to show.
    Print = "print",
    /// The folder that buffers are written to.
    Dump = "dump",
    /// The trace to write.
    Trace = "trace",
    /// The list of the costliest lines.
    Lines = "lines",
    /// The page to write.
    Html = "html",
    /// The report of a whole program to write.
    Report = "report",
    /// The folder that a program's launches are saved in.
    Capture = "capture",
    /// How many of a program's launches to pass over before the first that is timed.
    LaunchSkip = "launch_skip",
    /// Advising on a program's costliest kernels.
    Advise = "advise",
    /// The timeline to write.
    Timeline = "timeline",
    /// The SMs of the timeline.
    TimelineSms = "timeline_sms",
    /// The file or folder to write.
    Output = "output",
    /// Replacing files that exist.
    Force = "force",
    /// A flag for the CUDA compiler.
    CompilerFlag = "compiler_flag",
    /// The compilation database.
    CompileCommands = "compile_commands",
    /// A whole program, to run with its own launches.
    Program = "program",
    /// The set of built-in examples to compare on.
    Suite = "suite",
    /// The sweep file.
    File = "file",
    /// A parameter that a sweep varies.
    Vary = "vary",
    /// The part of a sweep or of the recordings to take.
    Only = "only",
    /// The folder that keeps a sweep's results.
    Store = "store",
    /// The share of a sweep's points to run.
    Shard = "shard",
    /// The plot to write.
    Plot = "plot",
    /// The number of a cluster job's tasks.
    Tasks = "tasks",
    /// The bound on a validation's mean error.
    MaxMeanError = "max_mean_error",
    /// The bound on a validation's median error.
    MaxMedianError = "max_median_error",
    /// The bound on a validation's worst error.
    MaxWorstError = "max_worst_error",
    /// The bound on a validation's correlation.
    MinCorrelation = "min_correlation",
    /// The bound on the share of a validation's counters that match.
    MinCounterMatches = "min_counter_matches",
    /// The file that a calibration's measurements are written to.
    SaveMeasurements = "save_measurements",
}

impl Setting {
    /// The setting with a value.
    pub fn with(self, value: impl fmt::Display) -> SettingValue {
        SettingValue { setting: self, value: Some(value.to_string()) }
    }

    /// The library's own [`Spelling`]: `name` or `name=value`.
    pub fn spell(self, value: Option<&str>) -> String {
        value.map_or_else(|| self.name().into(), |value| format!("{}={value}", self.name()))
    }
}

/// A setting, with its value if it has one.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SettingValue {
    /// The setting.
    pub setting: Setting,
    /// The value, as a user would type it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
}

impl SettingValue {
    /// As a front end writes it.
    pub fn spelled(&self, spelling: Spelling) -> String {
        spelling(self.setting, self.value.as_deref())
    }

    /// Several settings as a front end writes them, with spaces between.
    pub fn spell_all(settings: &[SettingValue], spelling: Spelling) -> String {
        settings.iter().map(|given| given.spelled(spelling)).collect::<Vec<_>>().join(" ")
    }
}

impl From<Setting> for SettingValue {
    fn from(setting: Setting) -> Self {
        SettingValue { setting, value: None }
    }
}

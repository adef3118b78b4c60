//! Runs a program on gpusim.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use gpusim::{CompileOptions, Config, Error, Home, Launch, Ptx};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::tree::Program;
use crate::job::Job;

pub const STACK_BYTES: usize = 8192;
pub const MAX_INSTRUCTIONS: u64 = 5_000_000;

#[derive(Clone, Copy, Debug)]
pub struct Setting {
    config: &'static str,
    /// A cap of 1 is raised to the fewest registers that the kernel can have.
    cap: Option<u32>,
    is_timed: bool,
    /// Whether to look for races and uninitialised reads, of which there are none.
    checks: bool,
    /// A bit for each built-in proposal.
    overlays: u16,
    /// For each of [`PLACED`]. One that is refused is left out.
    homes: [Option<Home>; PLACED.len()],
}

const PLACED: [&str; 5] = ["array", "k_shared", "k_total", "%host", "%output"];

/// With two SMs, blocks both share an SM and run apart.
fn load(config: &str) -> Config {
    Config::load_with(config, &["sms=2".into(), format!("limits.stack_bytes_per_thread={STACK_BYTES}")]).unwrap()
}

static CONFIGS: LazyLock<BTreeMap<&str, Config>> =
    LazyLock::new(|| ["sm_10", "sm_13", "sm_20", "sm_90"].map(|name| (name, load(name))).into());

impl Setting {
    /// No cap, the tightest and one between, with independent lanes and in lockstep; then two of those with proposals.
    pub fn choose(seed: u64, program: &Program) -> Vec<Setting> {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(!seed);
        let lockstep = if program.needs_sm_20 { "sm_20" } else { ["sm_10", "sm_13"][random.random_range(0..2)] };
        let mut settings = Vec::new();
        for (config, between) in [("sm_90", 25..64), (lockstep, 9..48)] {
            for cap in [None, Some(random.random_range(between)), Some(1)] {
                settings.push(Setting {
                    config,
                    cap,
                    is_timed: random.random_bool(0.4),
                    checks: random.random_bool(0.2),
                    overlays: 0,
                    homes: Default::default(),
                });
            }
        }
        for plain in [random.random_range(0..3), random.random_range(3..6)] {
            let home =
                |_| [Home::Register, Home::Local, Home::Shared, Home::Block].get(random.random_range(0..5)).copied();
            let homes = PLACED.map(home);
            settings.push(Setting { homes, overlays: random.random(), ..settings[plain] });
        }
        settings
    }

    /// The buffer after the launch.
    pub fn run(self, job: &Job, ptx: Ptx) -> Result<Vec<u8>, String> {
        let options =
            |launch: Launch| launch.functional(!self.is_timed).check(self.checks).max_instructions(MAX_INSTRUCTIONS);
        let config = self.load_config();
        let mut wishes: Vec<_> =
            PLACED.into_iter().zip(self.homes).filter_map(|(name, home)| Some((name, home?))).collect();
        loop {
            let capped = CompileOptions::default().max_registers(self.cap);
            let placed = wishes.iter().fold(capped, |options, &(name, home)| options.place(name, home));
            let error = match job.simulate((ptx.clone(), "k"), &config, &placed, options) {
                Ok((memory, _)) => return Ok(memory),
                Err(error) => error,
            };
            let message = error.to_string();
            let refused = match error.downcast_ref() {
                Some(Error::Ptx { .. }) => wishes.iter().position(|(name, _)| message.contains(&format!("`{name}`"))),
                Some(Error::Limit { .. }) => wishes.len().checked_sub(1),
                _ => None,
            };
            wishes.remove(refused.ok_or(message)?);
        }
    }

    fn load_config(self) -> Config {
        let chosen =
            Config::builtin_proposals().into_iter().enumerate().filter(|(bit, _)| self.overlays >> bit & 1 != 0);
        match chosen.map(|(_, (name, _))| format!("+{name}")).collect::<String>() {
            overlays if overlays.is_empty() => CONFIGS[self.config].clone(),
            overlays => load(&format!("{}{overlays}", self.config)),
        }
    }
}

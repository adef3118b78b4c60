//! `--require` and `--baseline`

use std::path::PathBuf;

use gpusim::gates::{Baseline, Condition, Gates, parse_bound};

use crate::failure::Failure;

#[derive(clap::Args)]
#[command(next_help_heading = "Checks of every launch; one that is unmet gives exit code 1")]
pub struct GateFlags {
    /// A condition on the JSON report, such as 'cycles<=20000'; repeatable
    #[arg(long, value_name = "CONDITION")]
    require: Vec<Condition>,
    /// An earlier --json or --report, whose costs must not grow
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// How far each cost may grow
    #[arg(long, value_name = "PERCENT", default_value_t = 0.0, requires = "baseline", value_parser = parse_bound)]
    tolerance: f64,
}

impl GateFlags {
    pub fn are_given(&self) -> bool {
        !self.require.is_empty() || self.baseline.is_some()
    }

    pub fn read(&self) -> Result<Gates, Failure> {
        let mut gates = Gates::default();
        gates.require = self.require.clone();
        gates.baseline = self.baseline.as_ref().map(Baseline::read).transpose()?;
        gates.tolerance_percent = self.tolerance;
        Ok(gates)
    }
}

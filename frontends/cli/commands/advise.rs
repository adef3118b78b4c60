//! `gpusim advise`

use gpusim::Unfit;
use gpusim::advise::{Advice, advise};
use gpusim::diagnostic::Code;
use gpusim::guess::GuessSize;

use crate::failure::Failure;
use crate::flags::{ARGUMENTS, InputFlags, SimulationFlags, preface};
use crate::output;
use crate::spelling::as_flag;

#[derive(clap::Args)]
#[command(after_help = ARGUMENTS)]
pub struct Flags {
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    simulation: SimulationFlags,
    /// Print JSON, and nothing else, on standard output
    #[arg(long, help_heading = "Output")]
    json: bool,
}

pub fn run(flags: &Flags) -> Result<(), Failure> {
    let ((config, input), options) = (flags.input.read()?, flags.simulation.options());
    let workload = input.workload(&config, &options, GuessSize::Large)?;
    output::for_reader(&preface(&input, &workload), flags.json)?;
    // The progress handle's listener prints the warnings.
    let mut advice = advise(&workload, &config, &options)?;
    check_verdict(&advice)?;
    advice.spell(as_flag);
    if flags.json { output::json(&advice) } else { output::result(&advice.text(as_flag)) }
}

/// Fails if the run got no advice.
fn check_verdict(advice: &Advice) -> Result<(), Failure> {
    if let Some(unfit) = advice.unfit {
        let reasons = vec![Code::NoVerdict.error(format!("there is no advice, as {unfit}"))];
        return Err(if unfit == Unfit::Faulted { Failure::Faulted(reasons) } else { Failure::BadInput(reasons) });
    }
    if advice.differences.is_empty() {
        return Ok(());
    }
    let refusal = Code::NoVerdict.error("there is no advice for a wrong result");
    let reasons = advice.differences.iter().cloned().chain([refusal]).collect();
    Err(Failure::Unmet { heading: "the outputs are not as expected", reasons })
}

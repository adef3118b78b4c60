//! `gpusim completions`

use clap::CommandFactory;
use clap_complete::Shell;

use crate::failure::Failure;
use crate::{Cli, output};

pub fn print(shell: Shell) -> Result<(), Failure> {
    // Straight to standard output, the generator would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "gpusim", &mut script);
    output::result(&String::from_utf8_lossy(&script))
}

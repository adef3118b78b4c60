//! `--dump`

use std::path::Path;

use gpusim::files::{Output, Outputs};
use gpusim::plan::{BufferId, Plan};
use rayon::prelude::*;

use crate::failure::Failure;
use crate::simulation::Simulation;

/// A file for each of the plan's buffers, in their order.
pub struct Dump(Vec<Output>);

impl Dump {
    pub fn reserve(outputs: &mut Outputs, folder: &Path, plan: &Plan) -> Result<Self, Failure> {
        if folder.is_file() {
            return Err(Failure::BadInput(format!("--dump takes a folder, but {} is a file", folder.display())));
        }
        outputs.allow_folder(folder)?;
        let paths = plan.buffers.iter().map(|buffer| folder.join(format!("{}.npy", buffer.name)));
        Ok(Dump(paths.map(|path| outputs.reserve("--dump", &path, "npy")).collect::<Result<_, _>>()?))
    }

    pub fn write(&self, outputs: &Outputs, simulation: &Simulation, plan: &Plan) -> Result<(), Failure> {
        let save = |(index, output)| {
            let (array, memory) = (&plan.buffer(BufferId(index)).array, simulation.contents(BufferId(index))?);
            Ok(outputs.write(output, |file| array.save(memory, file))?)
        };
        self.0.par_iter().enumerate().map(save).reduce(|| Ok(()), Result::and)
    }
}

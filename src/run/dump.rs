//! Saving a run's buffers as `.npy` files.

use std::path::Path;

use super::Run;
use crate::diagnostic::{Code, Place, Setting};
use crate::files::{Output, Outputs};
use crate::{Error, Workload, parallel};

/// A reserved file for each of a workload's buffers.
pub struct Dump<'a> {
    workload: &'a Workload,
    /// In the order of the buffers.
    files: Vec<Output>,
}

impl<'a> Dump<'a> {
    /// Reserves `NAME.npy` in the folder for each buffer. The folder need not exist yet.
    pub fn reserve(outputs: &mut Outputs, folder: &Path, workload: &'a Workload) -> Result<Self, Error> {
        if folder.is_file() {
            let problem = Code::InvalidValue.error(format!("{} is a file", folder.display()));
            return Err(problem.hint(Setting::Dump, "{} takes a folder").into());
        }
        outputs.allow_folder(folder)?;
        let mut files = Vec::new();
        for buffer in &workload.buffers {
            let file = format!("{}.npy", buffer.name);
            if Path::new(&file).file_name().is_none_or(|name| name != &*file) {
                let problem =
                    Code::InvalidValue.error(format!("the buffer's name `{}` is no file's name", buffer.name));
                return Err(problem.at(Place::from(Setting::Dump)).into());
            }
            files.push(outputs.reserve(Setting::Dump, &folder.join(file), "npy")?);
        }
        Ok(Dump { workload, files })
    }

    /// Writes the buffers as a run of the workload left them, on up to so many threads.
    pub fn write(&self, outputs: &Outputs, run: &Run, threads: usize) -> Result<(), Error> {
        if run.is_estimate {
            let problem = Code::ConflictingSettings.error("an estimate has no outputs to save");
            return Err(problem.hint(Setting::Estimate, "run without {}").into());
        }
        parallel::map(
            threads.min(parallel::cores()),
            self.workload.buffers().zip(&self.files),
            |((id, buffer), output)| outputs.write(output, |file| buffer.array.save(run.contents(id), file)),
        )?;
        Ok(())
    }
}

//! The kernels that a launch asks for, before there is a module to find them in.

use std::path::Path;

use super::{LaunchFlags, read_ron, schema};

impl LaunchFlags {
    /// As the flags and the launch file of `module` spell them. A file that is in error is reported with its plan.
    pub fn kernel_names(&self, module: &Path) -> Vec<String> {
        if let Some(name) = &self.kernel {
            return vec![name.clone()];
        }
        let beside = Some(module.with_extension("ron")).filter(|_| self.args.is_empty());
        // A pipe could be read only once.
        let path = self.launch.clone().or(beside).filter(|path| path.is_file());
        let file = path.and_then(|path| read_ron::<schema::File>(&path).ok());
        file.into_iter().flat_map(|file| file.launches).filter_map(|launch| launch.kernel).collect()
    }
}

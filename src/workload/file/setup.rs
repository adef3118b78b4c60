//! The fields that put a launch file's module and memory as a program had them.

use super::{LaunchFile, mistake};
use crate::workload::{Location, Movable, Workload, schema};
use crate::{Error, Progress, Ptx};

impl LaunchFile {
    /// The module with its flags of ptxas, and linked to the file's further modules.
    pub(super) fn whole_module(&self, first: &Ptx) -> Result<Ptx, Error> {
        let with_flags = |mut ptx: Ptx, flags: &Option<String>| {
            let Some(flags) = flags else { return Ok(ptx) };
            // A flag with no effect is a slip here, where a program's build only gets a warning for it.
            let (sender, warnings) = std::sync::mpsc::channel();
            let listener = Progress::with_listener(move |warning| drop(sender.send(warning.message.clone())));
            let refusal = ptx.apply_ptxas_flags(flags, &listener).err().map(|error| error.diagnostic().message);
            refusal.or(warnings.try_recv().ok()).map_or(Ok(ptx), |problem| Err(self.about(flags)(mistake(problem))))
        };
        let mut parts = vec![with_flags(first.clone(), &self.fields.ptxas)?];
        for schema::Linked { ptx, ptxas } in &self.fields.link {
            parts.push(with_flags(Ptx::read(self.path.with_file_name("").join(ptx))?, ptxas)?);
        }
        if parts.len() == 1 { Ok(parts.remove(0)) } else { Ptx::link(&parts) }
    }

    pub(super) fn add_setup(&self, workload: &mut Workload) -> Result<(), Error> {
        let fields = &self.fields;
        let buffer = |workload: &Workload, name: &str| {
            let found = workload.named(name).filter(|&id| !workload.buffer(id).is_variable());
            found.ok_or_else(|| self.about(name)(mistake(format!("`{name}` is not one of the file's `buffers`"))))
        };
        for (name, address) in &fields.addresses.0 {
            let id = buffer(workload, name)?;
            workload.buffers[id.0].location = Location::At(*address);
        }
        for (name, address) in &fields.variable_addresses.0 {
            // A preference need not suit another version of the module.
            let is_needed = fields.movable == Movable::Nothing;
            if is_needed && workload.modules[0].variables().all(|(declared, _)| declared != name) {
                let problem = format!("the module has no global or constant variable called `{name}`");
                return Err(self.about(name)(mistake(problem)));
            }
            workload.setup.layout.variables.insert(name.clone(), *address);
        }
        workload.setup.heap = fields.heap.as_ref().map(|name| buffer(workload, name)).transpose()?;
        let setup = &mut workload.setup;
        (setup.layout.first_function, setup.movable) = (fields.function_address, fields.movable);
        (setup.heap_bytes, setup.stack_bytes) = (fields.heap_bytes, fields.stack_bytes);
        Ok(())
    }
}

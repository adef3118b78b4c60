//! Whole CUDA programs. The program runs on the host, and its CUDA calls come to the simulator.
//!
//! Small C libraries stand in for NVIDIA's. They are generated from one table of calls, preloaded into the program, and do
//! no more than pass each call's arguments over a socket. Here a thread for each process serves the calls on a device of
//! that process's own, and reads and writes the process's memory by asking its forwarder to. So the simulator's threads
//! and allocator stay out of the program, and the report outlives the program's crash.
//!
//! Triton's launches are the exception: `python` says why.
//!
//! Work runs when it is submitted. That is one of the orders that streams allow, since a wait can only be for something
//! that was submitted earlier. Only a host function that has not ended can hold work back.
//!
//! The socket accepts only the same user. Where the runtime is linked statically, the stand-ins find its public
//! functions in the file's symbol table, and redirect them in memory. NVIDIA's other libraries hold a stripped runtime,
//! which is why they cannot be served. When the command ends, the stand-ins' folder is removed, and any process that
//! still uses the simulator is ended.

mod api;
mod blas;
mod calls;
mod channel;
mod child;
mod error;
mod fields;
mod image;
mod libraries;
mod presence;
mod process;
mod python;
mod server;

use std::io;
use std::path::Path;
use std::process::Command;

use gpusim::diagnostic::{Code, Diagnostic};
use gpusim::program::{Exit, Profiler};
use gpusim::progress::TemporaryFolder;
use gpusim::{Config, Progress};

pub use self::child::end_as;
use self::server::Server;
pub use self::server::{Adjustment, Served};

/// The stand-in libraries, in a folder that only the user can read and that goes when this does.
pub struct StandIns {
    folder: TemporaryFolder,
    socket: String,
}

impl StandIns {
    pub fn new(progress: &Progress) -> Result<Self, Diagnostic> {
        let cannot =
            |cause: io::Error| Code::Unwritable.error(format!("cannot write the stand-in CUDA libraries: {cause}"));
        let folder = progress.temporary_folder().map_err(cannot)?;
        if !libraries::can_load_from(folder.path()) {
            return Err(Code::Program.error(format!(
                "libraries cannot be loaded from {}, as it is mounted noexec or its path has a space, `:`, `;` or `$`; set TMPDIR to \
                 another folder",
                std::env::temp_dir().display()
            )));
        }
        Ok(StandIns { socket: libraries::write_to(folder.path()).map_err(cannot)?, folder })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Runs the command to its end. `launches` is the handle in the profiler's options, which is then cancelled.
    pub fn run(
        &self,
        mut command: Command,
        config: &Config,
        profiler: Profiler,
        launches: &Progress,
        adjust: Adjustment,
    ) -> Result<(Exit, Served), Diagnostic> {
        let python = self.folder().join("python");
        python::prepare(&mut command, &python, &profiler).map_err(|error| error.diagnostic())?;
        let server = Server::start(&self.socket, config.clone(), profiler, launches.clone(), adjust);
        let server =
            server.map_err(|cause| Code::Host.error(format!("cannot listen for the program's calls: {cause}")))?;
        libraries::give_to(&mut command, self.folder());
        let name = command.get_program().display().to_string();
        let exit = child::run(command).map_err(|cause| Code::Program.error(format!("cannot start {name}: {cause}")))?;
        Ok((exit, server.stop(&python)))
    }
}

//! Starting the program, passing signals on to it, and ending as it did.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;

use gpusim::program::Exit;
use rustix::process::{Pid, Resource, Rlimit, Signal};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use crate::interrupt;

const PASSED_ON: [i32; 7] =
    [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT, libc::SIGUSR1, libc::SIGUSR2, libc::SIGALRM];

/// Runs the command to its end. Meanwhile a signal that is sent to gpusim goes to it.
#[expect(unsafe_code, reason = "it runs a system call between fork and exec")]
pub fn run(mut command: Command) -> io::Result<Exit> {
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(interrupt::unless_ignored(PASSED_ON))?;
    // SAFETY: the closure makes one system call, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(|| Ok(rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?)) };
    let mut child = command.spawn()?;
    let (process, handle) = (Pid::from_child(&child), signals.handle());
    let status = std::thread::scope(|scope| {
        scope.spawn(|| {
            // A terminal sends its signals to the whole group, so the program has had those already.
            let sent = signals.forever().filter(|signal| signal.si_code != libc::SI_KERNEL);
            sent.filter_map(|signal| Signal::from_named_raw(signal.si_signo))
                .for_each(|signal| _ = rustix::process::kill_process(process, signal));
        });
        let status = child.wait();
        handle.close();
        status
    })?;
    Ok(status.code().map_or_else(|| Exit::Signal(status.signal().unwrap_or(libc::SIGKILL)), Exit::Code))
}

/// Dies of the program's signal, with no core file of its own, or else returns the program's exit code.
pub fn end_as(exit: Exit) -> u8 {
    match exit {
        Exit::Code(code) => code as u8,
        Exit::Signal(signal) => {
            let _ = rustix::process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
            let _ = signal_hook::low_level::emulate_default_handler(signal);
            128 + signal as u8
        }
    }
}

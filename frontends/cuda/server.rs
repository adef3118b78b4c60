//! Accepting the program's processes, each of which gets a thread and a device of its own.

use std::collections::BTreeSet;
use std::io;
use std::net::Shutdown;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gpusim::diagnostic::{Code, Diagnostic};
use gpusim::program::Profiler;
use gpusim::{Config, Progress, Ptx};
use rustix::process::{Pid, Signal};

use super::channel::Channel;
use super::error::{CudaError, Result};
use super::presence::Presence;
use super::process::Process;
use super::python;

/// Deep PTX expressions and the compiler's passes recurse, and are bounded for a main thread's stack.
const STACK_BYTES: usize = 16 << 20;

/// Changes each module as it is read.
pub type Adjustment = Box<dyn Fn(&mut Ptx) + Send + Sync>;

/// What the threads that serve processes have in common.
pub struct Shared {
    pub config: Config,
    pub progress: Progress,
    pub adjust: Adjustment,
    /// Until the program ends.
    profiler: Mutex<Option<Profiler>>,
    connected: Mutex<Vec<Pid>>,
    /// The files that asked for the driver's private tables.
    hidden_runtimes: Mutex<BTreeSet<PathBuf>>,
    was_called: AtomicBool,
    could_not_run: AtomicBool,
}

/// What serving a program came to.
pub struct Served {
    pub profiler: Profiler,
    /// Whether some of the program's code could not be simulated, so that its own results mean nothing.
    pub could_not_run: bool,
}

pub struct Server {
    shared: Arc<Shared>,
}

impl Server {
    /// Listens on a socket that has a name and no file.
    pub fn start(
        name: &str,
        config: Config,
        profiler: Profiler,
        progress: Progress,
        adjust: Adjustment,
    ) -> io::Result<Self> {
        let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(name)?)?;
        let shared = Arc::new(Shared {
            config,
            progress,
            adjust,
            profiler: Mutex::new(Some(profiler)),
            connected: Mutex::default(),
            hidden_runtimes: Mutex::default(),
            was_called: AtomicBool::new(false),
            could_not_run: AtomicBool::new(false),
        });
        let server = Server { shared: shared.clone() };
        std::thread::Builder::new().spawn(move || {
            // A process that cannot be served sees its connection close, and says so.
            listener.incoming().flatten().for_each(|stream| drop(admit(stream, &shared)));
        })?;
        Ok(server)
    }

    /// Ends the launch that is running, and the processes that still use the simulator. Then it adds the launches that
    /// Python processes have left in a folder.
    pub fn stop(self, python: &Path) -> Served {
        let shared = &self.shared;
        lock(&shared.connected).iter().for_each(|&process| _ = rustix::process::kill_process(process, Signal::KILL));
        shared.progress.cancel();
        let mut profiler = lock(&shared.profiler).take().expect("only this call takes it");
        shared.progress.resume();
        shared.could_not_run.fetch_or(!python::take_over(python, &mut profiler), Relaxed);
        let has_launched = profiler.launches() > 0;
        for file in lock(&shared.hidden_runtimes).iter() {
            let (known, file) = (python::explain_hidden_runtime(file), file.display());
            let problem = format!(
                "{file} has a copy of NVIDIA's runtime that gpusim cannot reach, because it is stripped, is older than \
                 CUDA 12, is not for x86-64, or was started without LD_PRELOAD\n  Its CUDA calls failed. If it is yours, \
                 rebuild it with `nvcc -cudart shared` (in CMake, \
                 -DCMAKE_CUDA_RUNTIME_LIBRARY=Shared), or without stripping"
            );
            let problem = known.unwrap_or(&problem);
            shared.could_not_run.fetch_or(!has_launched, Relaxed);
            profiler.say(if has_launched { Code::Program.warning(problem) } else { Code::Program.error(problem) });
        }
        if !shared.was_called.load(Relaxed) && !Profiler::has_delegates(python) {
            profiler.say(Code::Program.warning(
                "the program made no CUDA call that gpusim could see\n  If it has some, link it dynamically (no -static), \
                 and let LD_PRELOAD reach it; sudo, `env -i` and containers drop that variable",
            ));
        }
        Served { profiler, could_not_run: shared.could_not_run.load(Relaxed) }
    }
}

/// Anyone on the machine can find the socket, so the kernel is asked who has connected.
fn admit(stream: UnixStream, shared: &Arc<Shared>) -> io::Result<()> {
    let peer = rustix::net::sockopt::socket_peercred(&stream)?;
    if peer.uid != rustix::process::geteuid() {
        return Ok(());
    }
    let (channel, closing) = (Channel::new(stream.try_clone()?)?, Closing(stream.try_clone()?));
    let presence = Arc::new(Presence::default());
    let (own, watched) = (shared.clone(), presence.clone());
    shared.was_called.store(true, Relaxed);
    let watch = move || {
        watched.watch(&stream, &own.progress);
        // After `exec`, the same process may be connected again already.
        let mut connected = lock(&own.connected);
        connected.iter().position(|&process| process == peer.pid).map(|place| connected.swap_remove(place));
    };
    // It is listed before it is served, and the watch cannot strike it off sooner.
    let mut connected = lock(&shared.connected);
    std::thread::Builder::new().spawn(watch)?;
    connected.push(peer.pid);
    let shared = shared.clone();
    let serve = move || {
        let _closing = closing;
        Process::new(channel, peer.pid.as_raw_nonzero().get(), presence, shared).run();
    };
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(serve).map(drop)
}

/// Closes a connection, though the thread that watches it still has it open.
struct Closing(UnixStream);

impl Drop for Closing {
    fn drop(&mut self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}

impl Shared {
    /// `None` once the program has ended.
    pub fn with_profiler<T>(&self, work: impl FnOnce(&mut Profiler) -> T) -> Option<T> {
        lock(&self.profiler).as_mut().map(work)
    }

    pub fn cannot_run(&self, problem: Diagnostic) {
        self.mark_could_not_run();
        self.with_profiler(|profiler| profiler.say(problem));
    }

    pub fn mark_could_not_run(&self) {
        self.could_not_run.store(true, Relaxed);
    }

    /// NVIDIA's compilers ask too, and do without.
    pub fn refuse_private_table(&self, file: PathBuf) -> Result {
        let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        if !["nvrtc", "nvjitlink", "nvvm", "nvfatbin"].iter().any(|compiler| name.contains(compiler)) {
            lock(&self.hidden_runtimes).insert(file);
        }
        Err(CudaError::NotSupported)
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

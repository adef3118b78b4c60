//! Linking a program's objects against the stand-ins for CUDA's libraries.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::cuda::build::Build;
use crate::cuda::compiler::Kind;
use crate::cuda::job::Refusal;
use crate::cuda::nvcc;
use crate::cuda::settings::Linked;

/// The stand-ins take the place of these, so a flag that names one is dropped.
const REPLACED: [&str; 9] = [
    "cuda",
    "cudart",
    "cudart_static",
    "cudadevrt",
    "cublas",
    "cublas_static",
    "cublasLt",
    "cublasLt_static",
    "culibos",
];
/// nvcc links these with its static runtime, and programs have come to rely on that.
const SYSTEM_LIBRARIES: [&str; 3] = ["-lrt", "-lpthread", "-ldl"];
const EMPTY_ARCHIVE: &str = "!<arch>\n";

/// The libraries in `folder` for this major version of CUDA.
pub fn stand_ins(folder: &Path, version: Option<u32>) -> io::Result<Vec<PathBuf>> {
    let version = version.ok_or_else(|| io::Error::other("`nvcc --version` names no release"))?;
    let versioned = ["cublasLt", "cublas", "cudart"].map(|name| format!("lib{name}.so.{version}"));
    let names = versioned.iter().map(String::as_str).chain(["libcuda.so.1"]);
    let present = |name: &str| {
        let absent = || io::Error::other(format!("the compiler is of CUDA {version}, and gpusim has no {name}"));
        Some(folder.join(name)).filter(|path| path.exists()).ok_or_else(absent)
    };
    names.map(present).collect()
}

/// The source's name, as the program may print its own. nvcc takes only plain ones.
pub fn executable_name(source: &Path) -> PathBuf {
    let name = source.file_stem().map(Path::new).filter(|name| nvcc::is_plain(name) && *name != "..");
    Path::new("bin").join(name.filter(|name| *name != ".").unwrap_or("program".as_ref()))
}

pub struct Job<'a> {
    /// It gives the compiler and the linker's flags.
    pub leader: &'a Build,
    /// Those of every source. A flag such as `-fopenmp` in any of them is the linker's too.
    pub builds: &'a [&'a Build],
    pub folder: &'a Path,
    pub inputs: Vec<PathBuf>,
    /// The object that registers relocatable device code.
    pub registration: Option<PathBuf>,
    pub stand_ins: Vec<PathBuf>,
}

impl Job<'_> {
    pub fn run(&self, executable: &Path) -> io::Result<Result<String, Refusal>> {
        let Build { compiler, settings, .. } = self.leader;
        fs::create_dir_all(executable.parent().unwrap_or(self.folder))?;
        let mut arguments = match compiler.kind {
            Kind::Nvcc => {
                // nvcc wants an input of its own, and the real ones reach the host compiler past nvcc's shell.
                let nothing = self.folder.join("nothing.a");
                fs::write(&nothing, EMPTY_ARCHIVE)?;
                let own = ["-cudart=none", "-cudadevrt=none", "--no-device-link"].map(OsString::from).into();
                [own, nvcc::host_flags(settings, self.folder, self.linker_arguments())?, vec![nothing.into()]].concat()
            }
            Kind::Clang => {
                let own = ["--driver-mode=g++", "-Qunused-arguments"].into_iter();
                let own = own.chain(settings.others.iter().map(String::as_str));
                own.map(OsString::from).chain(self.linker_arguments()).collect()
            }
        };
        arguments.extend(["-o".into(), executable.into()]);
        compiler.attempt(&arguments)
    }

    /// As g++ and clang both take them.
    fn linker_arguments(&self) -> Vec<OsString> {
        let for_linker = |word: OsString| ["-Xlinker".into(), word];
        let found_at_run_time = |folder: &Path| [for_linker("-rpath".into()), for_linker(folder.into())].concat();
        let others = self.builds.iter().filter(|build| build.settings.host != self.leader.settings.host);
        let host = others.chain([&self.leader]).flat_map(|build| &build.settings.host);

        let mut words = found_at_run_time(self.folder);
        words.push("-Wl,--start-group".into());
        words.extend(self.inputs.iter().map(OsString::from));
        for linked in &self.leader.settings.linked {
            match linked {
                Linked::Library(name) if REPLACED.contains(&&name[..]) => {}
                Linked::Library(name) => words.push(format!("-l{name}").into()),
                Linked::Folder(folder) => {
                    words.extend(["-L".into(), folder.into()].into_iter().chain(found_at_run_time(folder)));
                }
                Linked::Flag(flag) => words.extend(for_linker(flag.into())),
            }
        }
        words.push("-Wl,--end-group".into());
        words.extend(host.map(OsString::from));
        words.extend(self.registration.iter().map(OsString::from));
        words.push("-Wl,--push-state,--as-needed".into());
        words.extend(self.stand_ins.iter().map(OsString::from).chain(SYSTEM_LIBRARIES.map(OsString::from)));
        words.push("-Wl,--pop-state".into());
        words
    }
}

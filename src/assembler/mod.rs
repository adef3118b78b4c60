//! The route through NVIDIA's tools: ptxas assembles the PTX, nvdisasm prints the cubin, and that text is read.
//!
//! The built-in compiler runs first either way. It gives the errors of bad PTX, it knows the source's variables, and its
//! program is the one that runs if this route gives none.
//!
//! Machine code takes its variables from the PTX, by its line table. With no PTX, the checks know no shared or local
//! variable. Lanes that a predicate turns off count as idle, also where ptxas chose predication for code with no
//! branch. A kernel whose behaviour is undefined may fault or deadlock by one compiler and not by the other.
//!
//! This route does not take surfaces, texture references, `fence.proxy.alias`, `mbarrier` before sm_90, or OpenCL's
//! parameters that point to shared or constant memory. Nor does it take a kernel that takes a function's address, if
//! the module keeps such addresses in memory.

mod cache;
mod choice;
mod job;
mod lines;
mod log;
mod tools;

use gpusim_compiler::{AssemblerSays, Program, adopt};
use gpusim_ir::{FunctionId, LoadedModule};
use gpusim_sass::{Listing, Request};

pub(crate) use self::choice::{common_backend, evident_backend, suits_ptxas, wanted_backend};
use self::choice::{obstacle_in_config, obstacle_in_request};
use self::job::Job;
pub(crate) use self::tools::Tools;
use crate::diagnostic::{Code, Diagnostic, Setting};
use crate::ptx::Outline;
use crate::{Backend, CompileOptions, Config, Error};

/// One kernel of a module on a device.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub module: &'a LoadedModule,
    pub outline: &'a Outline,
    pub kernel: FunctionId,
    pub config: &'a Config,
    pub options: &'a CompileOptions,
}

/// A cubin that came with no PTX.
#[derive(Debug)]
pub(crate) struct Cubin {
    pub bytes: Vec<u8>,
    pub listing: String,
}

/// Why this route gives no program.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("{0}")]
    Obstacle(String),
    #[error(
        "{0} is not on PATH, in a CUDA toolkit or in a Python package; `pip install nvidia-cuda-nvcc nvidia-cuda-nvdisasm` brings both tools"
    )]
    NoTool(&'static str),
    #[error("{0}")]
    Tool(String),
    #[error(transparent)]
    Reader(#[from] gpusim_sass::Error),
}

/// The kernel's program by the route that the config chooses; and the built-in compiler's too, if that is another of the same PTX.
pub(crate) fn choose(subject: Subject, mut builtin: Program) -> Result<(Program, Option<Program>), Error> {
    let (wanted, has_ptx) = (wanted_backend(subject.config.compiler())?, subject.outline.cubin.is_none());
    let name = || crate::demangle(&builtin.name);
    if wanted == Some(Backend::Builtin) {
        let problem = || {
            Code::Toolchain
                .error(format!("`{}` came as machine code alone, and the built-in compiler needs PTX", name()))
        };
        return if has_ptx {
            Ok((builtin, None))
        } else {
            Err(problem().hint_with(Setting::Compiler, Backend::Ptxas, "{} runs it").into())
        };
    }
    let refusal = match assemble(subject, &builtin) {
        Ok(program) => return Ok((program, has_ptx.then_some(builtin))),
        Err(refusal) => refusal,
    };
    if wanted.is_some() || !has_ptx {
        let what = if has_ptx {
            "cannot be run as ptxas compiles it"
        } else {
            "came as machine code alone, which cannot be run"
        };
        let code = if matches!(refusal, Refusal::Reader(_)) { Code::Unsupported } else { Code::Toolchain };
        let problem = code.error(format!("`{}` {what}: {refusal}", name()));
        let problem =
            if has_ptx { problem.hint_with(Setting::Compiler, Backend::Builtin, "{} needs no ptxas") } else { problem };
        return Err(match refusal {
            Refusal::Reader(gpusim_sass::Error::Unknown { ptx_line: line @ 1.., .. }) => {
                subject.outline.error_at(line, problem)
            }
            _ => problem.into(),
        });
    }
    // The user knows what is missing, or what was asked for.
    if matches!(refusal, Refusal::Tool(_) | Refusal::Reader(_)) {
        builtin.notes.push(Code::Toolchain.note(format!("the built-in compiler stands in for ptxas: {refusal}")));
    }
    Ok((builtin, None))
}

fn assemble(subject: Subject, builtin: &Program) -> Result<Program, Refusal> {
    let Subject { module, outline, kernel, config, .. } = subject;
    if let Some(obstacle) =
        obstacle_in_config(config, outline.cubin.is_none()).or_else(|| obstacle_in_request(subject, builtin))
    {
        return Err(Refusal::Obstacle(obstacle));
    }
    let chip = config.machine();
    let read = |listing: &Listing, has_ptx, spill_store_bytes| {
        listing.kernel(Request { module, kernel, has_ptx, spill_store_bytes, warps_per_sm: chip.limits.warps_per_sm })
    };
    if let Some(cubin) = &outline.cubin {
        let listing = Listing::new(&cubin.listing)?;
        let assembly = read(&listing, false, None)?;
        if let Some(cap) = subject.options.max_registers.filter(|&cap| cap < assembly.registers_per_thread) {
            let taken = assembly.registers_per_thread;
            return Err(Refusal::Obstacle(format!("it takes {taken} registers, and a cap of {cap} needs its PTX")));
        }
        let says = AssemblerSays {
            version: listing.assembler_version().into(),
            spill_bytes: None,
            registers_without_spills: None,
        };
        let mut program = adopt(assembly, says, builtin.clone(), module.ir(), chip);
        // More than the limit is in code that was built for a target with none.
        let is_limited = |&bytes: &u64| chip.shared.max_static_bytes.is_none_or(|limit| bytes <= limit.into());
        program.limited_shared_bytes = Some(program.static_shared_bytes).filter(is_limited).unwrap_or(0);
        program.notes.extend(note_of_other_chip(listing.capability(), config));
        return Ok(program);
    }

    let tools = Tools::with(outline.ptxas.as_deref())?;
    let job = Job::new(subject, builtin.register_limit)?;
    let output = job.output(&tools)?;
    let spill_bytes = log::spill_bytes(&output.log, &builtin.name);
    let assembly = read(&Listing::new(&output.listing)?, true, spill_bytes.map(|[stores, _]| stores))?;
    let is_capped = spill_bytes.is_some_and(|[stores, _]| stores > 0)
        && assembly.registers_per_thread < chip.registers.max_per_thread;
    let uncapped = is_capped.then(|| job.uncapped(chip.registers.max_per_thread).output(&tools)).transpose()?;
    let registers_without_spills = uncapped.and_then(|output| log::registers(&output.log, &builtin.name));
    let says = AssemblerSays { version: output.version, spill_bytes, registers_without_spills };
    Ok(adopt(assembly, says, builtin.clone(), module.ir(), chip))
}

/// A card runs a cubin of its own major version, and of no later minor one.
fn note_of_other_chip(capability: u32, config: &Config) -> Option<Diagnostic> {
    let own = config.compute_capability();
    (capability / 10 != own / 10 || capability > own).then(|| {
        let note = format!(
            "the machine code is for sm_{capability}, which the real {} would not run; simulated all the same",
            config.board()
        );
        Code::ChipLacks.note(note)
    })
}

impl Cubin {
    /// The PTX that a cubin keeps, with its source's lines, if it lacks them and nvdisasm can tell them.
    pub fn with_source_lines(bytes: &[u8], ptx: &[u8]) -> Option<String> {
        let ptx = std::str::from_utf8(ptx).ok().filter(|ptx| !ptx.lines().any(|line| line.starts_with(".file")))?;
        Some(lines::restored(ptx, &job::disassembled(bytes, &["-gi", "-gp"]).ok()?))
    }

    /// Also gives a module that declares what it has.
    pub fn read(bytes: Vec<u8>) -> Result<(Cubin, String), Refusal> {
        let listing = job::disassembled(&bytes, &["-gi"])?;
        let declarations = Listing::new(&listing)?.declarations()?;
        Ok((Cubin { bytes, listing }, declarations))
    }
}

//! What ptxas and nvdisasm are given for one kernel, and what they give back.

use std::path::Path;

use gpusim_ir::LaunchBounds;
use gpusim_ptx::{with_heading, with_register_cap};

use super::cache::cached;
use super::tools::{Tool, Tools};
use super::{Refusal, Subject};

/// nvdisasm takes half a second to start. Up to this size a whole module costs little more than one of its kernels.
const WHOLE_MODULE_BYTES: usize = 256 << 10;
const SOURCE: &str = "module.ptx";
const CUBIN: &str = "module.cubin";
/// What nvcc gives ptxas under `-G`.
const DEBUG_FLAGS: [&str; 3] = ["-g", "--dont-merge-basicblocks", "--return-at-end"];

#[derive(Clone)]
pub struct Job<'a> {
    kernel: &'a str,
    text: String,
    flags: Vec<String>,
    /// The kernel's own directives limit its registers.
    has_bounds: bool,
    /// The module's other kernels are left out.
    is_alone: bool,
    wants_listing: bool,
}

pub struct Output {
    /// That of ptxas.
    pub version: String,
    pub log: String,
    pub listing: String,
}

impl<'a> Job<'a> {
    /// `limit` is the tightest of the kernel's own bounds and the options' cap.
    pub fn new(
        Subject { module, outline, kernel, config, options }: Subject<'a>,
        limit: Option<u32>,
    ) -> Result<Self, Refusal> {
        let (module, capability) = (module.ir(), config.compute_capability());
        let mut units = outline.units();
        let (Some((text, flags)), None) = (units.next(), units.next()) else {
            return Err(Refusal::Tool("the module was linked from several, which ptxas cannot do".into()));
        };
        // Only comments and file names can have other characters, and ptxas refuses them even there.
        let mut text = text.replace(|c: char| !c.is_ascii(), "?");
        let mut flags: Vec<String> = flags.split_whitespace().map(String::from).collect();

        let own = module.target.as_deref().unwrap_or_default();
        let architecture = format!("sm_{capability}{}", if own == format!("sm_{capability}a") { "a" } else { "" });
        let number = own.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap_or(0);
        if module.version.is_none() && module.target.is_none() {
            text = format!(".version 99.0 .target {architecture} .address_size 64 {text}");
        } else if number > capability || own.ends_with(['a', 'f']) {
            text = with_heading(&text, ".target", &architecture);
        }
        flags.push(format!("-arch={architecture}"));
        let is_debug = module.is_debug_build && text.contains(".debug_info");
        flags.extend(if is_debug { &DEBUG_FLAGS[..] } else { &["-lineinfo"] }.iter().map(|&flag| flag.into()));

        let function = module.function(kernel);
        let LaunchBounds { max_registers, max_block, required_block, min_blocks_per_sm, .. } = function.bounds;
        let has_bounds = max_registers.or(min_blocks_per_sm).is_some() || max_block.or(required_block).is_some();
        if let Some(cap) = limit.filter(|_| options.max_registers.is_some()) {
            // The flag is what a build would use, but it gives way to a kernel's own bounds.
            match has_bounds {
                true => text = with_register_cap(&text, &[&function.name], cap),
                false => flags.push(format!("-maxrregcount={cap}")),
            }
        }
        let is_alone = text.len() > WHOLE_MODULE_BYTES;
        Ok(Job { kernel: &function.name, text, flags, has_bounds, is_alone, wants_listing: true })
    }

    /// The same kernel with no cap, for its log alone. Only where it has bounds is it told that it may take so many
    /// registers, as ptxas then takes more than it needs.
    pub fn uncapped(&self, registers: u32) -> Job<'a> {
        let flags = self.flags.iter().filter(|flag| !flag.starts_with("-maxrregcount")).cloned().collect();
        Job {
            kernel: self.kernel,
            text: if self.has_bounds {
                with_register_cap(&self.text, &[self.kernel], registers)
            } else {
                self.text.clone()
            },
            has_bounds: self.has_bounds,
            flags,
            is_alone: true,
            wants_listing: false,
        }
    }

    /// A kernel does not fail for another of its module, such as one that cannot keep to its cap.
    pub fn output(&self, tools: &Tools) -> Result<Output, Refusal> {
        match self.run(tools) {
            Err(_) if !self.is_alone => Job { is_alone: true, ..self.clone() }.run(tools),
            output => output,
        }
    }

    fn all_flags(&self) -> Vec<String> {
        self.flags.iter().cloned().chain(self.is_alone.then(|| format!("--entry={}", self.kernel))).collect()
    }

    fn run(&self, tools: &Tools) -> Result<Output, Refusal> {
        let Tools { ptxas, nvdisasm, .. } = tools;
        let key = format!("{} {} {:?} {}", ptxas.identity(), nvdisasm.identity(), self.all_flags(), self.wants_listing);
        let [version, log, listing] = cached(&[key.as_bytes(), self.text.as_bytes()], || {
            let folder = tempfile::tempdir().map_err(unwritable)?;
            let log = self.assemble(ptxas, folder.path())?;
            let listing = self.wants_listing.then(|| disassemble(nvdisasm, folder.path(), &["-gp"])).transpose()?;
            Ok([tools.version()?, log, listing.unwrap_or_default()])
        })?;
        Ok(Output { version, log, listing })
    }

    /// A module of a later PTX version than ptxas knows seldom uses anything new, so it is tried as of ptxas's own.
    fn assemble(&self, ptxas: &Tool, folder: &Path) -> Result<String, Refusal> {
        let attempt = |text: &str| {
            std::fs::write(folder.join(SOURCE), text).map_err(unwritable)?;
            ptxas.run(folder, self.all_flags().iter().map(String::as_str).chain(["-v", SOURCE, "-o", CUBIN]))
        };
        let mut said = attempt(&self.text)?;
        let newest = said.errors.split_once("current version is '").and_then(|(_, rest)| rest.split_once('\''));
        if let Some((newest, _)) = newest.filter(|_| !said.has_succeeded) {
            said = attempt(&with_heading(&self.text, ".version", newest))?;
        }
        if said.has_succeeded { Ok(said.errors + &said.output) } else { Err(ptxas.failure(&said)) }
    }
}

/// A cubin's listing, with the lines that these flags of nvdisasm ask for.
pub fn disassembled(cubin: &[u8], lines: &[&str]) -> Result<String, Refusal> {
    let nvdisasm = Tool::find("nvdisasm", None)?;
    let [listing] = cached(&[nvdisasm.identity().as_bytes(), lines.concat().as_bytes(), cubin], || {
        let folder = tempfile::tempdir().map_err(unwritable)?;
        std::fs::write(folder.path().join(CUBIN), cubin).map_err(unwritable)?;
        Ok([disassemble(&nvdisasm, folder.path(), lines)?])
    })?;
    Ok(listing)
}

fn disassemble(nvdisasm: &Tool, folder: &Path, lines: &[&str]) -> Result<String, Refusal> {
    let said = nvdisasm.run(folder, ["-hex"].iter().chain(lines).chain(&[CUBIN]))?;
    if said.has_succeeded { Ok(gpusim_sass::abridged(&said.output)) } else { Err(nvdisasm.failure(&said)) }
}

fn unwritable(error: std::io::Error) -> Refusal {
    Refusal::Tool(format!("no temporary file can be written for ptxas and nvdisasm: {error}"))
}

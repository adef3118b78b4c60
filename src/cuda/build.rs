//! How a source is to be built, from its project's database, the environment and the options, in rising rank.

use std::path::{Component, Path, PathBuf};
use std::{env, io};

use crate::diagnostic::{Code, Diagnostic, Setting};
use crate::{Config, Progress};

use super::CudaOptions;
use super::compiler::{Compiler, Kind, NVCC_VARIABLES};
use super::database::Database;
use super::hopper;
use super::nvcc_options::spell;
use super::ptxas::Effects;
use super::settings::{Choice, Context, Settings, split};
use super::target::Architecture;

pub struct Build {
    pub compiler: Compiler,
    pub settings: Settings,
    pub architecture: Architecture,
    pub effects: Effects,
    /// The one that gave flags.
    pub database: Option<PathBuf>,
    /// Those that were read for flags.
    pub files: Vec<PathBuf>,
    /// The folder of the source's project.
    root: PathBuf,
    /// The one that its command runs in.
    build_folder: Option<PathBuf>,
}

impl Build {
    pub fn new(source: &Path, flags: &CudaOptions, config: &Config, progress: &Progress) -> io::Result<Self> {
        let (source, here) = (source.canonicalize()?, env::current_dir()?);
        let database = Database::find(&source, flags.compile_commands.as_deref());
        let command = database.as_ref().map(|database| database.command(&source, progress)).transpose()?.flatten();
        let compiler = match &command {
            Some(command) => Compiler::find(command.kind, command.program.clone())?,
            None => Compiler::find(Kind::Nvcc, None)?,
        };

        let mut settings = Settings::default();
        let typed = Context { folder: &here, dialect: Kind::Nvcc, is_recorded: false };
        let [before, after] = NVCC_VARIABLES.map(|name| env::var(name).ok().filter(|_| compiler.kind == Kind::Nvcc));
        if let Some((database, command)) = database.as_ref().zip(command.as_ref()) {
            let recorded = Context { folder: &command.folder, dialect: command.kind, is_recorded: true };
            let blame = |error| io::Error::other(format!("{}: {error}", database.path.display()));
            settings.add(&command.words, recorded).map_err(blame)?;
            for flag in &settings.left_out {
                let warning = Code::Toolchain.warning(format!("the project's flag `{flag}` is left out"));
                progress.say(&warning.hint(Setting::CompilerFlag, "pass it with {}"));
            }
            let unused = settings.host_compiler.take_if(|program| !database.may_run(program));
            if let Some(program) = unused.filter(|_| compiler.kind == Kind::Nvcc) {
                let name = program.display();
                progress.say(
                    &Code::Toolchain
                        .warning(format!("the project's host compiler {name} is not used; name it with -ccbin")),
                );
            }
        }
        let of_project = std::mem::take(&mut settings.targets);
        settings.add(&split(&before.unwrap_or_default())?, typed)?;
        if let Some((folder, words)) = &flags.earlier_flags {
            settings.add(words, Context { folder: &here.join(folder), ..typed })?;
        }
        settings.add(&flags.compiler_flags, typed)?;
        settings.searched.extend(flags.include_folders.iter().map(|folder| ("-I", here.join(folder))));
        flags.definitions.iter().for_each(|definition| settings.add_macro(format!("-D{definition}")));
        settings.add(&split(&after.unwrap_or_default())?, typed)?;

        let insists = !settings.targets.is_empty();
        let targets = if insists { &settings.targets } else { &of_project };
        let wanted = Architecture::choose(targets, config, insists, || hopper::is_needed_by(&source, &settings));
        let architecture = compiler.nearest_architecture(wanted)?;
        let mut effects = settings.ptxas.effects(progress)?;
        effects.forbids_fusion |= settings.value("--fmad") == Some("false");
        effects.is_unoptimised |= settings.is_debug_build();
        let read = database.map(|database| database.path);
        let files = read.iter().chain(&settings.response_files).cloned().collect();
        let database = read.filter(|_| command.is_some());
        let root = root(&source, command.as_ref().map_or(&here, |command| &command.folder));
        let build_folder = command.and_then(|command| command.folder.canonicalize().ok());
        Ok(Build { compiler, settings, architecture, effects, database, files, root, build_folder })
    }

    /// The note that says how `name` was compiled.
    pub fn announcement(&self, name: &str) -> Diagnostic {
        let origin = self.database.as_ref().map_or(String::new(), |path| format!(", as {} says", path.display()));
        Code::Toolchain.note(format!("Compiled {name} with {} for sm_{}{origin}", self.compiler, self.architecture))
    }

    /// As a report shows them, which is the same in each checkout of a project.
    pub fn shown_flags(&self) -> Vec<String> {
        let Settings { searched, included, macros, options, others, host, ptxas, .. } = &self.settings;
        let own = options.iter().map(Choice::word).chain(ptxas.shown()).chain(others.iter().cloned());
        let texts = own.chain(macros.iter().cloned()).chain(host.iter().map(|flag| spell("-Xcompiler", flag)));
        let root = self.root.to_str().filter(|_| self.root.parent().is_some());
        let texts = texts.map(|text| root.map_or(text.clone(), |root| text.replace(root, ".")));
        let paths =
            searched.iter().map(|(flag, path)| (*flag, path)).chain(included.iter().map(|path| ("-include", path)));
        let paths = paths.map(|(flag, path)| spell(flag, &self.portable(path).to_string_lossy()));
        [format!("-arch=sm_{}", self.architecture)].into_iter().chain(texts).chain(paths).collect()
    }

    /// From the project's folder, unless it was given as a place outside.
    fn portable(&self, given: &Path) -> PathBuf {
        let path = given.canonicalize().ok().filter(|_| given.is_absolute()).unwrap_or(given.into());
        let generated = self.build_folder.as_ref().filter(|folder| !self.root.starts_with(folder));
        if let Some(rest) = generated.and_then(|folder| path.strip_prefix(folder).ok()) {
            return Path::new("BUILD").join(rest);
        }
        let moves_along = path.starts_with(&self.root) || given.components().any(|part| part == Component::ParentDir);
        let path = pathdiff::diff_paths(&path, &self.root).filter(|_| moves_along).unwrap_or(path);
        if path.as_os_str().is_empty() { ".".into() } else { path }
    }
}

/// The source's checkout, or else the folder that holds both it and the one where it is built.
fn root(source: &Path, built_in: &Path) -> PathBuf {
    let (mut folders, built_in) = (source.ancestors().skip(1), built_in.canonicalize().unwrap_or(built_in.into()));
    let checkout = folders.clone().find(|folder| folder.join(".git").exists());
    let shared = || folders.find(|folder| built_in.starts_with(folder) && folder.parent().is_some());
    checkout.or_else(shared).or(source.parent()).unwrap_or(source).into()
}

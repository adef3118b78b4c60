//! How a source is to be built, from its project's database, the environment and the command line, in rising rank.

use std::path::{Path, PathBuf};
use std::{env, io};

use gpusim::Config;

use super::CudaFlags;
use super::compiler::{Compiler, Kind, NVCC_VARIABLES};
use super::database::Database;
use super::ptxas::Effects;
use super::settings::{Context, Settings, split};
use super::target::Architecture;
use crate::output;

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
}

impl Build {
    pub fn new(source: &Path, flags: &CudaFlags, config: &Config) -> io::Result<Self> {
        let (source, here) = (source.canonicalize()?, env::current_dir()?);
        let database = Database::find(&source, flags.compile_commands.as_deref());
        let command = database.as_ref().map(|database| database.command(&source)).transpose()?.flatten();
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
            let unused = settings.host_compiler.take_if(|program| !database.may_run(program));
            if let Some(program) = unused.filter(|_| compiler.kind == Kind::Nvcc) {
                let name = program.display();
                output::warnings(&[format!("the project's host compiler {name} is not used; name it with -ccbin")]);
            }
        }
        let of_project = std::mem::take(&mut settings.targets);
        settings.add(&split(&before.unwrap_or_default())?, typed)?;
        if let Some((folder, words)) = &flags.listed {
            settings.add(words, Context { folder: &here.join(folder), ..typed })?;
        }
        settings.add(&flags.compiler_flags, typed)?;
        settings.searched.extend(flags.include_folders.iter().map(|folder| ("-I", here.join(folder))));
        flags.definitions.iter().for_each(|definition| settings.add_macro(format!("-D{definition}")));
        settings.add(&split(&after.unwrap_or_default())?, typed)?;

        let insists = !settings.targets.is_empty();
        let wanted = Architecture::choose(if insists { &settings.targets } else { &of_project }, config, insists);
        let architecture = compiler.nearest_architecture(wanted)?;
        let mut effects = settings.ptxas.effects()?;
        effects.forbids_fusion |= settings.value("--fmad") == Some("false");
        let read = database.map(|database| database.path);
        let files = read.iter().chain(&settings.response_files).cloned().collect();
        let database = read.filter(|_| command.is_some());
        let root = root(&source, command.as_ref().map_or(&here, |command| &command.folder));
        Ok(Build { compiler, settings, architecture, effects, database, files, root })
    }

    pub fn shown_flags(&self) -> Vec<String> {
        [vec![format!("-arch=sm_{}", self.architecture)], self.settings.shown(&self.root)].concat()
    }
}

/// The source's checkout, or else the folder that holds both it and the one where it is built.
fn root(source: &Path, built_in: &Path) -> PathBuf {
    let (mut folders, built_in) = (source.ancestors().skip(1), built_in.canonicalize().unwrap_or(built_in.into()));
    let checkout = folders.clone().find(|folder| folder.join(".git").exists());
    let shared = || folders.find(|folder| built_in.starts_with(folder) && folder.parent().is_some());
    checkout.or_else(shared).or(source.parent()).unwrap_or(source).into()
}

//! From a spec such as `base+overlay` to the layers that it stands for, following `extends`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use gpusim_arch::config::CONFIG_VERSION;

use super::layer::{self, Node};
use super::{Problem, builtin};
use crate::text::{decode_text, did_you_mean};

pub(super) const MAX_FILE_BYTES: usize = 64 << 10;
pub(super) const MAX_FILES: usize = 32;

/// What a spec stands for.
#[derive(Default)]
pub(super) struct Stack {
    /// Base first.
    pub(super) layers: Vec<Node>,
    /// Those that were read from disk.
    pub(super) files: Vec<PathBuf>,
    /// The built-in GPU that the rest lies on.
    pub(super) gpu: Option<&'static str>,
}

/// Files are looked for from `folder`; with none, the spec names only what is built in.
pub(super) fn stack(spec: &str, folder: Option<&Path>) -> Result<Stack, Problem> {
    let mut resolver = Resolver::default();
    let name = resolver.add_spec(spec, folder)?;
    let layers = &mut resolver.stack.layers;
    // A config that differs from its base must not report under the base's name.
    let last = layers.last().expect("a spec names at least one file");
    layers.push(Node::setting("name", &name, last.field("name").unwrap_or(last).place.clone()));
    Ok(resolver.stack)
}

#[derive(Clone, PartialEq)]
enum Origin {
    File(PathBuf),
    Builtin { name: &'static str, text: &'static str },
}

impl Origin {
    /// The same for every path to one file.
    fn identity(&self) -> Origin {
        match self {
            Origin::File(path) => Origin::File(path.canonicalize().unwrap_or_else(|_| path.clone())),
            builtin => builtin.clone(),
        }
    }

    fn builtin_name(&self) -> Option<&'static str> {
        if let Origin::Builtin { name, .. } = self { Some(name) } else { None }
    }

    fn label(&self) -> String {
        match self {
            Origin::File(path) => path.display().to_string(),
            Origin::Builtin { name, .. } => format!("{name}.ron (built in)"),
        }
    }

    fn stem(&self) -> String {
        match self {
            Origin::File(path) => path.file_stem().unwrap_or_default().to_string_lossy().into(),
            Origin::Builtin { name, .. } => (*name).into(),
        }
    }

    /// Where the files that it extends are looked for. A built-in extends only built-ins.
    fn folder(&self) -> Option<&Path> {
        match self {
            Origin::File(path) => path.parent(),
            Origin::Builtin { .. } => None,
        }
    }

    fn read(&self) -> Result<String, Problem> {
        let path = match self {
            Origin::File(path) => path,
            Origin::Builtin { text, .. } => return Ok(decode_text(text.as_bytes())),
        };
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|cause| Problem::Unreadable { path: self.label(), cause })?;
        if bytes.len() > MAX_FILE_BYTES {
            return Err(Problem::TooLarge { path: self.label() });
        }
        Ok(decode_text(&bytes))
    }
}

#[derive(Default)]
struct Resolver {
    stack: Stack,
    /// The files whose `extends` is being followed, outermost first.
    open: Vec<Origin>,
    files: usize,
}

impl Resolver {
    /// Returns the name of what the spec describes.
    fn add_spec(&mut self, spec: &str, folder: Option<&Path>) -> Result<String, Problem> {
        let parts: Vec<&str> = spec.splitn(MAX_FILES + 1, '+').collect();
        let (mut rest, mut names) = (&parts[..], Vec::new());
        while let Some(first) = rest.first() {
            // A path may itself hold a `+`, so the longest run of parts that names something wins.
            let found = (1..=rest.len()).rev().find_map(|run| Some((run, self.find(&rest[..run].join("+"), folder)?)));
            let (run, origin) = found.ok_or_else(|| not_found(first, folder))?;
            let board = builtin::boards().find(|&(_, name)| origin.builtin_name() == Some(name));
            let proposal = builtin::PROPOSALS.iter().find(|&&(name, _)| origin.builtin_name() == Some(name));
            let overlay = board.or(proposal.map(|&(name, _)| (builtin::GPUS[0].0, name)));
            if let Some((base, name)) = overlay.filter(|_| self.stack.layers.is_empty()) {
                return Err(Problem::BareOverlay { name, base });
            }
            let under = self.stack.layers.len();
            names.push(self.add_file(origin)?);
            if names.len() > 1 && self.stack.layers[under..].iter().any(Node::is_whole_gpu) {
                let base = parts[..parts.len() - rest.len()].join("+");
                return Err(Problem::GpuAsOverlay { name: rest[..run].join("+"), base });
            }
            rest = &rest[run..];
        }
        Ok(names.join("+"))
    }

    fn find(&self, name: &str, folder: Option<&Path>) -> Option<Origin> {
        let paths = folder.into_iter().flat_map(|folder| [folder.join(name), folder.join(format!("{name}.ron"))]);
        let file = paths.filter(|path| path.exists() && !path.is_dir()).map(Origin::File).next();
        let stem = name.strip_suffix(".ron").unwrap_or(name);
        let builtin = builtin::all().find(|&(name, _)| name == stem).map(|(name, text)| Origin::Builtin { name, text });
        // A user's sm_20.ron may extend the built-in sm_20.
        let is_itself =
            file.as_ref().is_some_and(|file| self.open.last().is_some_and(|open| open.identity() == file.identity()));
        if is_itself { builtin.or(file) } else { file.or(builtin) }
    }

    /// Returns the file's own `name`, or else its stem.
    fn add_file(&mut self, origin: Origin) -> Result<String, Problem> {
        if let Some(first) = self.open.iter().position(|open| open.identity() == origin.identity()) {
            return Err(Problem::Cycle(self.open[first..].iter().chain([&origin]).map(Origin::label).collect()));
        }
        self.files += 1;
        if self.files > MAX_FILES {
            return Err(Problem::TooManyFiles);
        }
        let mut layer = layer::read_file(&origin.label(), origin.read()?)?;
        check_version(&layer)?;
        if let Some(extends) = layer.take("extends") {
            let spec: String = extends.place.parse()?;
            self.open.push(origin.clone());
            self.add_spec(&spec, origin.folder()).map_err(|problem| match problem {
                Problem::InSource(error) => error,
                other => extends.place.error(other),
            })?;
            self.open.pop();
        }
        let name = layer.field("name").map_or(Ok(origin.stem()), |name| name.place.parse())?;
        self.stack.layers.push(layer);
        match origin {
            Origin::File(path) if !self.stack.files.contains(&path) => self.stack.files.push(path),
            Origin::Builtin { name, .. } if builtin::GPUS.iter().any(|gpu| gpu.0 == name) => {
                self.stack.gpu = Some(name)
            }
            _ => {}
        }
        Ok(name)
    }
}

/// Checked file by file, before a newer format's fields can be taken for mistakes.
fn check_version(layer: &Node) -> Result<(), Problem> {
    let Some(node) = layer.field("version") else { return Ok(()) };
    let version: u64 = node.place.parse()?;
    if version > CONFIG_VERSION.into() {
        let message =
            format!("the config has version {version}, but this gpusim reads up to {CONFIG_VERSION}; upgrade gpusim");
        return Err(node.place.error(message).into());
    }
    Ok(())
}

fn not_found(name: &str, folder: Option<&Path>) -> Problem {
    let builtins = || builtin::all().map(|(name, _)| name);
    let path = Path::new(name);
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let advice = if name.is_empty() {
        "write NAME, PATH or BASE+OVERLAY".into()
    } else if folder.is_some_and(|folder| folder.join(path).is_dir()) {
        "that is a folder".into()
    } else if let Some((gpu, board)) = gpu_of_board(&stem) {
        format!("for the {board}, use `{gpu}`")
    } else {
        // A name with other digits or another initial is another GPU, not a slip.
        let model = |text: &str| {
            (text.chars().next().map(|c| c.to_ascii_lowercase()), text.replace(|c: char| !c.is_ascii_digit(), ""))
        };
        let same_gpu = builtins().filter(|builtin| model(builtin) == model(&stem));
        let near = did_you_mean(&stem, same_gpu).map(|near| format!(" (did you mean `{near}`?)")).unwrap_or_default();
        format!("the built-in ones are {}{near}", builtins().collect::<Vec<_>>().join(", "))
    };
    Problem::NotFound { name: name.into(), advice }
}

/// The built-in GPU, and its board, that a name such as `h100` or `RTX-4090` means.
fn gpu_of_board(name: &str) -> Option<(String, String)> {
    let plain = |text: &str| text.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "");
    let wanted = Some(plain(name)).filter(|name| name.len() > 1 && name.contains(|c: char| c.is_ascii_digit()))?;
    let spec = |name: &str| {
        builtin::boards().find(|board| board.1 == name).map_or(name.to_owned(), |(gpu, _)| format!("{gpu}+{name}"))
    };
    builtin::all().find_map(|(gpu, text)| {
        let board: String = layer::read_file(gpu, text.into()).ok()?.field("board")?.place.parse().ok()?;
        let words: Vec<String> = board.split(' ').map(plain).collect();
        let mut runs = (1..=words.len()).flat_map(|length| words.windows(length));
        runs.any(|run| run.concat() == wanted).then(|| (spec(gpu), board))
    })
}

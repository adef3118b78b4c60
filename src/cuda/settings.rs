//! A build's flags, read as nvcc reads them and sorted by the tool that they are for.

use std::io;
use std::path::{Path, PathBuf};

use super::compiler::Kind;
use super::nvcc_options::{self, NvccOption, Role, spell};
use super::ptxas::Ptxas;
use super::target::Target;

const MAX_RESPONSE_BYTES: usize = 16 << 20;
const MAX_RESPONSE_FILES: usize = 256;

/// Where some flags come from.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// What their paths start from.
    pub folder: &'a Path,
    /// The compiler that they were written for.
    pub dialect: Kind,
    /// They are a whole command of a database's, and not the user's own words.
    pub is_recorded: bool,
}

#[derive(Default)]
pub struct Settings {
    /// Each with its flag, such as `-isystem`.
    pub searched: Vec<(&'static str, PathBuf)>,
    /// Headers that come before the source.
    pub included: Vec<PathBuf>,
    /// `-DNAME=VALUE` and `-UNAME`, the last for each name.
    pub macros: Vec<String>,
    pub targets: Vec<Target>,
    pub options: Vec<Choice>,
    /// Flags that nvcc is not known to have, for the compiler to judge.
    pub others: Vec<String>,
    pub host: Vec<String>,
    pub host_compiler: Option<PathBuf>,
    pub ptxas: Ptxas,
    /// In the order given.
    pub linked: Vec<Linked>,
    pub response_files: Vec<PathBuf>,
    /// A database's flags that could run programs or write files.
    pub left_out: Vec<String>,
}

/// An option of nvcc's own. A switch has an empty value.
pub struct Choice {
    pub name: &'static str,
    pub value: String,
    pub role: Role,
}

/// What a flag gives the linker.
pub enum Linked {
    Library(String),
    Folder(PathBuf),
    Flag(String),
}

impl Choice {
    pub fn word(&self) -> String {
        spell(self.name, &self.value)
    }
}

impl Settings {
    /// Later flags win over earlier ones, and later targets take the place of all that came before.
    pub fn add(&mut self, words: &[String], context: Context) -> io::Result<()> {
        let earlier = std::mem::take(&mut self.targets);
        self.read(words.to_vec(), context, false)?;
        if self.targets.is_empty() {
            self.targets = earlier;
        }
        Ok(())
    }

    pub fn add_macro(&mut self, word: String) {
        let name = |word: &str| word[2..].split(['=', '(']).next().map(String::from);
        self.macros.retain(|earlier| name(earlier) != name(&word));
        self.macros.push(word);
    }

    /// The compilers' inner tools get a macro as a word of its own, where `@FILE` would be a file of more flags.
    pub fn check_macros(&self) -> io::Result<()> {
        let has_name = |word: &&String| word[2..].starts_with(|first: char| first.is_alphabetic() || first == '_');
        let nameless = self.macros.iter().find(|word| !has_name(word));
        nameless.map_or(Ok(()), |word| Err(io::Error::other(format!("`{word}` does not start with a macro's name"))))
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.options.iter().find(|choice| choice.name == name).map(|choice| &choice.value[..])
    }

    pub fn is_debug_build(&self) -> bool {
        self.value("-G").is_some() && self.value("-dopt").is_none()
    }

    fn read(&mut self, mut words: Vec<String>, context: Context, is_for_host: bool) -> io::Result<()> {
        words.reverse();
        let is_nvccs = context.dialect == Kind::Nvcc && !is_for_host;
        while let Some(word) = words.pop() {
            // Elsewhere these mean something else, or take no value.
            let is_foreign = !is_nvccs && (word.starts_with("-W") || word.starts_with("-O"))
                || is_for_host && !["-I", "-D", "-U", "-i"].iter().any(|start| word.starts_with(start));
            if let Some(file) = word.strip_prefix('@') {
                words.extend(self.response_file(&context.folder.join(file))?.into_iter().rev());
            } else if let Some((option, value)) = nvcc_options::find(&word).filter(|_| !is_foreign) {
                let value = value
                    .map(String::from)
                    .or_else(|| if option.takes_value { words.pop() } else { Some(String::new()) });
                let value = value.ok_or_else(|| io::Error::other(format!("{word} needs a value")))?;
                if option.role == Role::ResponseFile {
                    for file in paths(&value, context.folder, true).iter().rev() {
                        words.extend(self.response_file(file)?.into_iter().rev());
                    }
                } else {
                    self.apply(option, value, context, is_nvccs)?;
                }
            } else if !context.is_recorded {
                if is_for_host { &mut self.host } else { &mut self.others }.push(word);
            } else if !word.starts_with('-')
                || ["-W", "-g", "-pedantic", "-pipe"].iter().any(|idle| word.starts_with(idle))
            {
                // The source, a launcher such as ccache, or a flag for warnings or debuggers.
            } else if only_sets_the_language(&word) {
                // nvcc hands the host compiler what it does not know.
                if context.dialect == Kind::Nvcc { &mut self.host } else { &mut self.others }.push(word);
            } else {
                let value = words.pop_if(|_| word.starts_with("-X") || word == "-mllvm");
                let flag = value.map_or(word.clone(), |value| format!("{word} {value}"));
                self.left_out.push(flag);
            }
        }
        Ok(())
    }

    fn apply(&mut self, option: &NvccOption, value: String, context: Context, is_nvccs: bool) -> io::Result<()> {
        let name = option.names[0];
        match option.role {
            Role::Search => {
                self.searched.extend(paths(&value, context.folder, is_nvccs).into_iter().map(|path| (name, path)))
            }
            Role::Include => {
                // One that is not in the folder is looked for as any header is.
                let locate = |path: PathBuf| match path.strip_prefix(context.folder) {
                    Ok(name) if !path.exists() => name.into(),
                    _ => path,
                };
                self.included.extend(paths(&value, context.folder, is_nvccs).into_iter().map(locate));
            }
            Role::Macro => {
                let is_macro = |text: &String| {
                    let name = text.split('=').next().unwrap_or_default();
                    name.starts_with(|c: char| !c.is_ascii_digit())
                        && name.chars().all(|c| c.is_alphanumeric() || c == '_')
                };
                let parts = Some(list(&value)).filter(|parts| is_nvccs && parts.iter().all(is_macro));
                for part in parts.unwrap_or(vec![value]) {
                    self.add_macro(format!("{name}{part}"));
                }
            }
            Role::Architecture => self.targets.push(Target::parse(name, &value)?),
            Role::Code | Role::Language => {
                let (name, value) = name.split_once('=').map_or((name, value), |(name, value)| (name, value.into()));
                let is_list = name.starts_with("-X") || name.starts_with("--diag");
                self.options.retain(|earlier| is_list || earlier.name != name);
                let mut values = if is_list { tool_words(&value)? } else { vec![value] };
                // nvcc's inner tools have flags that write files.
                let may_write = |value: &mut String| {
                    context.is_recorded
                        && name.starts_with("-X")
                        && !["--diag", "--display", "-O"].iter().any(|start| value.starts_with(start))
                };
                self.left_out.extend(values.extract_if(.., may_write).map(|value| spell(name, &value)));
                self.options.extend(values.into_iter().map(|value| Choice { name, value, role: option.role }));
            }
            Role::Host => self.read(tool_words(&value)?, context, true)?,
            Role::HostCompiler if value.contains('/') => self.host_compiler = Some(context.folder.join(value)),
            Role::HostCompiler => self.host_compiler = Some(value.into()),
            Role::Ptxas => self.ptxas.add(tool_words(&value)?),
            Role::RegisterCap => self.ptxas.add(vec![spell(name, &value)]),
            // A database's command only compiles.
            Role::Link if !context.is_recorded => match name {
                "-l" => self.linked.extend(list(&value).into_iter().map(Linked::Library)),
                "-L" => self.linked.extend(paths(&value, context.folder, true).into_iter().map(Linked::Folder)),
                _ => self.linked.extend(tool_words(&value)?.into_iter().map(Linked::Flag)),
            },
            Role::Link | Role::ResponseFile | Role::Idle | Role::Phase => {}
        }
        Ok(())
    }

    fn response_file(&mut self, path: &Path) -> io::Result<Vec<String>> {
        if self.response_files.len() == MAX_RESPONSE_FILES {
            return Err(io::Error::other(format!("the response file {} names itself", path.display())));
        }
        self.response_files.push(path.into());
        let bytes = crate::text::read_file(path, MAX_RESPONSE_BYTES).map_err(io::Error::other)?;
        split(&crate::text::decode_text(&bytes).replace('\r', "\n"))
    }
}

/// Reading a project's code must not run its programs or write its files, as `-fplugin`, `-B` and `-wrapper` would.
fn only_sets_the_language(flag: &str) -> bool {
    let reaches_out =
        ["plugin", "mllvm", "module", "dump", "time-", "profile", "record", "deps", "crash", "opt-info", "report"];
    let is_plain = ["-f", "-m", "-O", "-pthread", "-std"].iter().any(|start| flag.starts_with(start));
    is_plain && !reaches_out.iter().any(|part| flag.contains(part))
}

/// As a shell would.
pub fn split(text: &str) -> io::Result<Vec<String>> {
    shlex::split(text).ok_or_else(|| io::Error::other(format!("a quote is not closed in `{:.200}`", text.trim())))
}

/// The flags that `-Xcompiler` or `-Xptxas` holds.
fn tool_words(value: &str) -> io::Result<Vec<String>> {
    Ok(list(value).iter().map(|part| split(part)).collect::<io::Result<Vec<_>>>()?.concat())
}

/// nvcc parts a value at the commas that are neither in quotes nor after a backslash.
fn list(value: &str) -> Vec<String> {
    let (mut parts, mut part, mut is_quoted) = (Vec::new(), String::new(), false);
    let mut characters = value.chars().peekable();
    while let Some(character) = characters.next() {
        is_quoted ^= character == '"';
        match character {
            '\\' => part.push(characters.next_if(|next| [',', '"'].contains(next)).unwrap_or('\\')),
            ',' if !is_quoted => parts.push(std::mem::take(&mut part)),
            _ => part.push(character),
        }
    }
    parts.push(part);
    parts
}

fn paths(value: &str, folder: &Path, may_be_list: bool) -> Vec<PathBuf> {
    if !may_be_list || folder.join(value).exists() {
        return vec![folder.join(value)];
    }
    list(value).iter().map(|part| folder.join(part.trim_matches('"'))).collect()
}

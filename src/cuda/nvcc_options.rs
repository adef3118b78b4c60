//! The options of nvcc and ptxas: how they are spelled, and what they bear on.

use Role::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A folder of headers.
    Search,
    Include,
    Macro,
    Architecture,
    /// It changes the device code.
    Code,
    /// It changes what the compiler accepts or says, or only the host code.
    Language,
    /// It holds flags for the host compiler.
    Host,
    HostCompiler,
    /// It holds flags for ptxas.
    Ptxas,
    RegisterCap,
    ResponseFile,
    /// It is for the linker, so it bears only on a whole program.
    Link,
    /// It changes nothing that is simulated.
    Idle,
    /// It chooses what is made, how or where, which gpusim must.
    Phase,
}

pub struct NvccOption {
    /// Reports show the first.
    pub names: &'static [&'static str],
    pub takes_value: bool,
    pub role: Role,
}

const fn switch(role: Role, names: &'static [&'static str]) -> NvccOption {
    NvccOption { names, takes_value: false, role }
}

const fn valued(role: Role, names: &'static [&'static str]) -> NvccOption {
    NvccOption { names, takes_value: true, role }
}

/// An option that is not here is passed on as it is. Those whose role is `Idle` or `Phase` share rows.
const NVCC: &[NvccOption] = &[
    valued(Search, &["-I", "--include-path"]),
    valued(Search, &["-isystem", "--system-include"]),
    valued(Search, &["-iquote"]),
    valued(Search, &["-idirafter"]),
    valued(Include, &["-include", "--pre-include"]),
    valued(Macro, &["-D", "--define-macro"]),
    valued(Macro, &["-U", "--undefine-macro"]),
    valued(Architecture, &["-arch", "--gpu-architecture", "--cuda-gpu-arch", "--offload-arch"]),
    valued(Architecture, &["-gencode", "--generate-code"]),
    switch(Code, &["-G", "--device-debug"]),
    valued(Code, &["-dopt", "--dopt"]),
    switch(Code, &["--use_fast_math", "-use_fast_math", "--use-fast-math"]),
    valued(Code, &["--ftz", "-ftz"]),
    valued(Code, &["--prec-div", "-prec-div"]),
    valued(Code, &["--prec-sqrt", "-prec-sqrt"]),
    valued(Code, &["--fmad", "-fmad"]),
    valued(Code, &["-std", "--std"]),
    valued(Code, &["-rdc", "--relocatable-device-code"]),
    switch(Code, &["-rdc=true", "-dc", "--device-c"]),
    switch(Code, &["--restrict", "-restrict"]),
    switch(Code, &["--extra-device-vectorization", "-extra-device-vectorization"]),
    valued(Code, &["-Ofc", "--Ofast-compile"]),
    valued(Code, &["-jtd", "--jump-table-density"]),
    valued(Code, &["--device-stack-protector", "-device-stack-protector"]),
    valued(Code, &["-ftemplate-depth", "--ftemplate-depth"]),
    valued(Code, &["-Xcicc"]),
    switch(Code, &["-w", "--disable-warnings"]),
    valued(Language, &["-O", "--optimize"]),
    switch(Language, &["--expt-relaxed-constexpr", "-expt-relaxed-constexpr"]),
    switch(Language, &["--extended-lambda", "-extended-lambda", "--expt-extended-lambda", "-expt-extended-lambda"]),
    switch(Language, &["--allow-unsupported-compiler", "-allow-unsupported-compiler"]),
    switch(Language, &["--no-exceptions", "-noeh"]),
    switch(Language, &["-ewp", "--extensible-whole-program"]),
    switch(Language, &["-Wno-deprecated-declarations", "--Wno-deprecated-declarations"]),
    valued(Language, &["--default-stream", "-default-stream"]),
    valued(Language, &["--static-global-template-stub", "-static-global-template-stub"]),
    valued(Language, &["--device-entity-has-hidden-visibility", "-device-entity-has-hidden-visibility"]),
    valued(Language, &["--diag-suppress", "-diag-suppress"]),
    valued(Language, &["--diag-warn", "-diag-warn"]),
    valued(Language, &["-Xcudafe"]),
    valued(Host, &["-Xcompiler", "--compiler-options"]),
    valued(HostCompiler, &["-ccbin", "--compiler-bindir"]),
    valued(Ptxas, &["-Xptxas", "--ptxas-options", "-Xcuda-ptxas"]),
    valued(RegisterCap, &["-maxrregcount", "--maxrregcount"]),
    valued(ResponseFile, &["--options-file", "-optf"]),
    valued(Link, &["-l", "--library"]),
    valued(Link, &["-L", "--library-path"]),
    valued(Link, &["-Xlinker", "--linker-options"]),
    switch(Idle, &["-g", "--debug", "-lineinfo", "--generate-line-info", "-src-in-ptx", "--source-in-ptx"]),
    switch(Idle, &["-m64", "--m64", "-res-usage", "--resource-usage", "-dlto", "--dlink-time-opt"]),
    switch(Idle, &["-Wno-deprecated-gpu-targets", "--Wno-deprecated-gpu-targets"]),
    switch(Idle, &["-forward-unknown-to-host-compiler", "--forward-unknown-to-host-compiler"]),
    switch(Idle, &["-forward-unknown-to-host-linker", "--forward-unknown-to-host-linker"]),
    switch(Idle, &["-forward-unknown-opts", "--forward-unknown-opts"]),
    valued(Idle, &["-code", "--gpu-code", "-Werror", "--Werror", "-diag-error", "--diag-error"]),
    switch(Phase, &["-c", "--compile", "-dw", "--device-w", "-ptx", "--ptx", "-cubin", "--cubin", "-S"]),
    switch(Phase, &["-fatbin", "--fatbin", "-shared", "--shared", "-run", "--run", "-v", "--verbose"]),
    switch(Phase, &["-keep", "--keep", "-save-temps", "--save-temps", "-objtemp", "--objdir-as-tempdir"]),
    switch(Phase, &["-MD", "-MMD", "-MP", "--generate-dependencies-with-compile", "--generate-dependency-targets"]),
    switch(Phase, &["--generate-nonsystem-dependencies-with-compile", "-no-compress", "--no-compress"]),
    valued(Phase, &["-o", "--output-file", "-odir", "--output-directory", "-keep-dir", "--keep-dir", "-x", "--x"]),
    valued(Phase, &["-MF", "--dependency-output", "-MT", "--dependency-target-name", "-MQ", "-MJ"]),
    valued(Phase, &["-cudart", "--cudart", "-cudadevrt", "--cudadevrt"]),
    valued(Phase, &["-Xnvlink", "--nvlink-options", "-Xarchive", "-Xfatbin"]),
    valued(Phase, &["-t", "--threads", "-split-compile", "--split-compile", "-time", "--time", "--machine"]),
    valued(Phase, &["-compress-mode", "--compress-mode", "-frandom-seed", "--frandom-seed", "--cuda-path"]),
    valued(Phase, &["-fdevice-time-trace", "--fdevice-time-trace"]),
];

const PTXAS: &[NvccOption] = &[
    valued(Code, &["-maxrregcount", "--maxrregcount"]),
    valued(Code, &["-maxntid", "--maxntid"]),
    valued(Code, &["-minnctapersm", "--minnctapersm"]),
    switch(Code, &["--override-directive-values", "-override-directive-values"]),
    valued(Code, &["--fmad", "-fmad"]),
    valued(Code, &["-dlcm", "--def-load-cache"]),
    valued(Code, &["-flcm", "--force-load-cache"]),
    valued(Code, &["-dscm", "--def-store-cache"]),
    valued(Code, &["-fscm", "--force-store-cache"]),
    valued(Code, &["-O", "--opt-level"]),
    switch(Code, &["-g", "--device-debug"]),
    switch(Idle, &["-v", "--verbose", "-w", "--disable-warnings", "-Werror", "--warning-as-error"]),
    switch(Idle, &["-lineinfo", "--generate-line-info", "-warn-spills", "--warn-on-spills"]),
    switch(Idle, &["-warn-lmem-usage", "--warn-on-local-memory-usage"]),
    switch(Idle, &["-warn-double-usage", "--warn-on-double-precision-use"]),
    switch(Idle, &["-suppress-stack-size-warning", "--suppress-stack-size-warning"]),
];

/// A value may follow these with nothing between.
const JOINED: [&str; 9] = ["-I", "-D", "-U", "-O", "-isystem", "-iquote", "-idirafter", "-L", "-l"];

/// The option of nvcc's that a word names, and the value that the word holds.
pub fn find(word: &str) -> Option<(&'static NvccOption, Option<&str>)> {
    find_in(NVCC, word)
}

/// How many words of a command line belong to the option of nvcc's that starts with this word: 2 if the value is the
/// next word, and otherwise 1. It lets a front end take nvcc's options among its own.
///
/// It is `None` for any other word, and for options such as `-c` and `-o` that choose what nvcc makes.
pub fn nvcc_option_length(word: &str) -> Option<usize> {
    let (option, value) = find(word).filter(|(option, _)| option.role != Phase)?;
    Some(if option.takes_value && value.is_none() { 2 } else { 1 })
}

pub fn find_for_ptxas(word: &str) -> Option<(&'static NvccOption, Option<&str>)> {
    find_in(PTXAS, word)
}

fn find_in<'a>(options: &'static [NvccOption], word: &'a str) -> Option<(&'static NvccOption, Option<&'a str>)> {
    let named = |name: &str| options.iter().find(|option| option.names.contains(&name));
    let with_value =
        |(name, value): (&str, &'a str)| Some((named(name).filter(|found| found.takes_value)?, Some(value)));
    let joined = || JOINED.iter().find_map(|name| with_value((name, word.strip_prefix(name)?)));
    named(word).map(|option| (option, None)).or_else(|| word.split_once('=').and_then(with_value)).or_else(joined)
}

/// An option and its value as one word.
pub fn spell(name: &str, value: &str) -> String {
    let is_bare = value.is_empty() || name.len() == 2;
    format!("{name}{}{value}", if is_bare { "" } else { "=" })
}

//! Building whole programs, against a mock of CUDA's libraries that prints what it is given.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use gpusim::cuda::{CudaOptions, Executable, build_program};
use gpusim::diagnostic::Code;
use gpusim::{Config, Error, Progress};
use half::{bf16, f16};
use serde_json::json;
use tempfile::TempDir;

use crate::{in_checkout, output_of};

struct Project {
    folder: TempDir,
    compiler: &'static str,
}

impl Project {
    fn new(compiler: &'static str) -> Self {
        let project = Project { folder: TempDir::new().unwrap(), compiler };
        for entry in fs::read_dir(in_checkout("tests/toolchain/data")).unwrap().flatten() {
            fs::copy(entry.path(), project.folder.path().join(entry.file_name())).unwrap();
        }
        fs::create_dir(project.path("out")).unwrap();
        let versioned = |name| [12, 13].map(|version| format!("lib{name}.so.{version}"));
        for name in ["cudart", "cublas", "cublasLt"].into_iter().flat_map(versioned).chain(["libcuda.so.1".into()]) {
            project.run(&format!("cc -w -shared -fPIC mock.c -Wl,-soname,{name} -o out/{name}"));
        }
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn run(&self, line: &str) {
        output_of(Command::new("sh").args(["-c", line]).current_dir(self.folder.path()));
    }

    /// The project's database chooses the compiler.
    fn build(&self, sources: &[&str], flags: &[&str]) -> Result<Executable, Error> {
        let entry = |name| json!({"file": name, "arguments": [self.compiler, "-DFACTOR=7", "-c", name]});
        self.write("compile_commands.json", &json!(Vec::from_iter(sources.iter().map(entry))).to_string());
        let mut options = CudaOptions::default();
        options.earlier_flags = Some((self.path(""), flags.iter().map(|&flag| flag.into()).collect()));
        let sources = Vec::from_iter(sources.iter().map(|name| self.path(name)));
        build_program(&sources, &options, &Config::load("sm_80").unwrap(), &self.path("out"), &Progress::default())
    }

    #[track_caller]
    fn output(&self, sources: &[&str], flags: &[&str]) -> String {
        let program = self.build(sources, flags).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(program.compiler.name, self.compiler);
        output_of(&mut Command::new(program.path))
    }

    fn image(&self) -> &str {
        if self.compiler == "nvcc" { "image: fatbinary\n" } else { "image: PTX\n" }
    }
}

fn builds_three_languages_and_links_every_library(project: Project) {
    // Of the blocks that divide the mock's 1536 threads, 768 is the largest, and 10 SMs hold 20.
    let expected = "variable scale\nhost 7 2.5 8 9 16 5 0.5\nsymbol gets 3\nlaunch fill<<<2, 64>>>(5)\n\
                    launch fill<<<20, 768>>>(6)\ncuInit\ncublasCreate\ncublasLtCreate\n";
    let output = project.output(&["app.cu", "part.c", "part.cpp"], &["-lcublas", "-lcudart_static", "-std=c++17"]);
    assert_eq!(output, format!("register version 1\n{}{expected}", project.image()));
}

fn makes_device_code_relocatable_only_where_needed(project: Project) {
    let main = |start: &str, value: &str| {
        let kernel = format!("extern \"C\" __global__ void k(int n, int* p) {{ *p = {value}; }}");
        project.write("main.cu", &format!("{start}\n{kernel}\nint main() {{ k<<<1, 2>>>(3, 0); }}"));
    };
    project.write("other.cu", "__device__ int base = 4;\n__device__ int twice(int n) { return 2 * n; }");
    let shape = |flags| project.output(&["other.cu", "main.cu"], flags).replace("variable base\n", "");
    let (image, launch) = (project.image(), "launch k<<<1, 2>>>(3)\n");
    let linked = format!("register version 2\n{image}{image}{launch}");
    main("", "n");
    assert_eq!(shape(&[]), format!("register version 1\n{image}").repeat(2) + launch);
    assert_eq!(shape(&["-rdc=true"]), linked);
    main("__device__ int twice(int);", "twice(n)");
    assert_eq!(shape(&[]), linked);
    main("extern __device__ int base;", "base");
    assert_eq!(shape(&[]), linked);
    main("__device__ int thrice(int);", "thrice(n)");
    let error = project.build(&["other.cu", "main.cu"], &[]).unwrap_err();
    assert!(error.code() == Code::Link && error.to_string().contains("thrice"), "{error}");
}

fn keeps_the_static_names_of_relocatable_files_apart(project: Project) {
    let statics = "static __device__ int v;\nstatic __global__ void k(int n) { v = n; }\n";
    let body = "{ int n = 1; k<<<1, 1>>>(n); return cudaMemcpyToSymbol(v, &n, 4); }\n";
    project.write("a.cu", &format!("{statics}__device__ __noinline__ int one() {{ return 1; }}\nint a() {body}"));
    let caller = "__device__ int one();\n__global__ void calls(int* p) { *p = one(); }\n";
    project.write("b.cu", &format!("{statics}{caller}int b() {body}int a();\nint main() {{ return a() + b(); }}"));
    let output = project.output(&["a.cu", "b.cu"], &[]);
    let distinct = |start| HashSet::<&str>::from_iter(output.lines().filter(|line| line.starts_with(start))).len();
    assert!(distinct("launch") == 2 && distinct("variable") == 2 && !output.contains("missing"), "{output}");
}

fn takes_objects_archives_linker_flags_and_any_name(project: Project) {
    const MAIN: &str = "it's $HOME, \"or\" not.cu";
    for (name, value) in [("a", 1), ("b", 20), ("c", 300)] {
        project.write(&format!("{name}.c"), &format!("int {name}(void) {{ return {value}; }}"));
    }
    project.run("cc -c a.c b.c c.c && ar rc b.a b.o && mkdir 'my libs' && ar rc 'my libs/libc3.a' c.o");
    project.write("sum.h", "extern \"C\" { int a(); int b(); int c(); int alias(); }");
    project.write(
        MAIN,
        "#include <stdio.h>\n#include \"sum.h\"\nint main() { printf(\"%d\", a() + alias() + b() + c()); }",
    );
    let (sources, flags) = ([MAIN, "a.o", "b.a"], ["-L", "my libs", "-lc3", "-Xlinker", "--defsym=alias=a"]);
    let program = project.build(&sources, &flags).unwrap_or_else(|error| panic!("{error}"));
    assert!(output_of(&mut Command::new(&program.path)).ends_with("322"));
    for name in [MAIN, "sum.h", "a.o", "b.a", "compile_commands.json"] {
        assert!(program.files.contains(&project.path(name)), "{name} is not in {:?}", program.files);
    }
    let error = project.build(&sources, &[]).unwrap_err().to_string();
    assert!(error.contains("could not link") && error.contains("alias"), "{error}");
}

fn keeps_the_flags_of_ptxas_and_points_to_block_memory(project: Project) {
    project.write("k.cu", "__global__ void k() {}\nint main() {}");
    let program = project.build(&["k.cu"], &["-maxrregcount=16"]).unwrap();
    assert!(program.compiler.flags.contains(&"-maxrregcount=16".into()));
    // 40 values are live at once.
    let each = |line: fn(u32) -> String| (0..40).map(line).collect::<String>();
    let loads = each(|n| format!("ld.volatile.global.u32 r{n}, [a];"));
    let stores = each(|n| format!("st.volatile.global.u32 [a], r{n};"));
    let head = ".version 8.0\n.target sm_80\n.address_size 64\n.entry k(.param .u64 p) { .reg .b32 r<40>; .reg .b64 a;";
    let mut ptx = gpusim::Ptx::parse("k.ptx", format!("{head} ld.param.u64 a, [p]; {loads} {stores} ret; }}")).unwrap();
    let registers = |ptx: &gpusim::Ptx| {
        let found = gpusim::inspect::inspect(ptx, &Config::load("sm_80").unwrap(), &Default::default()).unwrap();
        serde_json::to_value(found).unwrap()["kernels"][0]["registers"]["per_thread"].as_u64().unwrap()
    };
    assert!(registers(&ptx) > 40);
    program.apply_flags(&mut ptx);
    assert!(registers(&ptx) <= 24);

    project.write("k.cu", "__global__ void k(int* p) { __device__ int table[100]; *p = table[*p]; }\nint main() {}");
    let error = project.build(&["k.cu"], &[]).unwrap_err().to_string();
    assert!(error.contains("k.cu") && error.contains("GPUSIM_BLOCK"), "{error}");
}

macro_rules! with_each_compiler {
    ($($test:ident),*) => {
        mod clang {
            $(#[test] #[ignore = "needs clang"] fn $test() { super::$test(super::Project::new("clang")) })*
        }
        mod nvcc {
            $(#[test] #[ignore = "needs nvcc"] fn $test() { super::$test(super::Project::new("nvcc")) })*
        }
    };
}

with_each_compiler!(
    builds_three_languages_and_links_every_library,
    makes_device_code_relocatable_only_where_needed,
    keeps_the_static_names_of_relocatable_files_apart,
    takes_objects_archives_linker_flags_and_any_name,
    keeps_the_flags_of_ptxas_and_points_to_block_memory
);

#[test]
#[ignore = "needs nvcc"]
fn a_flag_for_the_host_compiler_reaches_the_linker() {
    let project = Project::new("nvcc");
    let body = "int n = 0;\n#pragma omp parallel num_threads(3) reduction(+ : n)\nn++;\nprintf(\"%d threads\", n);";
    project.write("team.cu", &format!("#include <stdio.h>\n__global__ void k() {{}}\nint main() {{ {body} }}"));
    assert!(project.output(&["team.cu"], &["-Xcompiler", "-fopenmp", "-O2", "-G"]).ends_with("3 threads"));
}

#[test]
#[ignore = "needs clang"]
fn clang_has_what_cuda_13_removed_and_refuses_managed_variables() {
    let project = Project::new("clang");
    let expected = "1013 1015 1017 1020 1036\nprefetch to type 1, id 3\nprefetch to type 2, id 0\nsynchronize\n";
    assert!(project.output(&["removed.cu"], &[]).ends_with(expected));
    project.write("managed.cu", "__managed__ int n;\nint main() { return n; }");
    let error = project.build(&["managed.cu"], &[]).unwrap_err().to_string();
    assert!(error.contains("managed.cu:1") && error.contains("needs nvcc"), "{error}");
}

#[test]
#[ignore = "needs clang"]
fn clangs_host_code_rounds_to_16_bits_as_ieee_754_does() {
    let output = Project::new("clang").output(&["narrow.cpp"], &[]);
    assert!(output.lines().count() > 100_000);
    for line in output.lines() {
        let words = Vec::from_iter(line.split(' ').map(|word| word.parse::<u32>().unwrap()));
        let x = f32::from_bits(words[0]);
        let (a, b) = (f16::from_f32(x), bf16::from_f32(x));
        if x.is_nan() {
            assert_eq!([words[1], words[3]], [0x7fff; 2]);
        } else {
            let expected = [a.to_bits().into(), a.to_f32().to_bits(), b.to_bits().into(), b.to_f32().to_bits()];
            assert_eq!(words[1..], expected, "{x:e}");
        }
    }
}

#[test]
fn bad_inputs_are_named_with_no_compiler() {
    let folder = TempDir::new().unwrap();
    let config = Config::load("sm_80").unwrap();
    let error = |names: &[&str]| {
        let sources = Vec::from_iter(names.iter().map(|name| folder.path().join(name)));
        build_program(&sources, &CudaOptions::default(), &config, folder.path(), &Progress::default()).unwrap_err()
    };
    fs::create_dir(folder.path().join("folder.cu")).unwrap();
    assert_eq!(error(&[]).code(), Code::MissingSetting);
    for (name, code) in [("a.py", Code::WrongKindOfFile), ("a.cu", Code::Unreadable), ("folder.cu", Code::Unreadable)] {
        let error = error(&[name]);
        assert!(error.code() == code && error.to_string().contains(name), "{error}");
    }
}

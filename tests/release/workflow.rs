//! The commands of examples/ci/gpusim.yml, run by a shell on a pull request that changes saxpy.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use yaml_rust2::{Yaml, YamlLoader};

use crate::cli::Run;
use crate::support::EmptyFolder;

/// Each thread holds 64 words at once, in at most 32 registers.
const HOARDING_CUDA: &str = "
__global__ void __launch_bounds__(1024, 2) hoard(volatile int *p) {
  int words[64];
#pragma unroll
  for (int i = 0; i < 64; i++) words[i] = p[threadIdx.x + i];
#pragma unroll
  for (int i = 0; i < 64; i++) p[threadIdx.x + i] = words[63 - i];
}
";

/// The same as PTX.
fn hoarding_ptx() -> String {
    let loads = String::from_iter((0..64).map(|i| format!("ld.volatile.global.u32 %r{i}, [%p+{}];\n", 4 * i)));
    let stores = String::from_iter((0..64).map(|i| format!("st.volatile.global.u32 [%p+{}], %r{};\n", 4 * i, 63 - i)));
    let start = ".reg .b32 %r<65>; .reg .b64 %p, %offset;
        ld.param.u64 %p, [p]; mov.u32 %r64, %tid.x; mul.wide.u32 %offset, %r64, 4; add.s64 %p, %p, %offset;";
    format!(".visible .entry hoard(.param .u64 p) .maxnreg 32 {{\n{start}\n{loads}{stores}ret;\n}}\n")
}

/// The two checkouts, and the variables that a user has set in the workflow's `env`.
struct PullRequest {
    folder: EmptyFolder,
    settings: &'static [(&'static str, &'static str)],
}

impl PullRequest {
    fn new(settings: &'static [(&'static str, &'static str)], file: &str, change: impl Fn(&str) -> String) -> Self {
        let folder = EmptyFolder::new();
        folder.ok("gpusim example ci old");
        folder.ok("gpusim example ci new");
        let path = folder.path("new").join(file);
        fs::write(&path, change(&fs::read_to_string(&path).unwrap())).unwrap();
        PullRequest { folder, settings }
    }

    /// The name and the result of the first step of gpusim's that fails, or else of the last.
    fn check(&self) -> (String, Run) {
        let text = fs::read_to_string(self.folder.path("new/ci/gpusim.yml")).unwrap();
        let workflow = YamlLoader::load_from_str(&text).unwrap().remove(0);
        let mut last = None;
        for step in workflow["jobs"]["kernels"]["steps"].as_vec().unwrap() {
            let Some(script) = step["run"].as_str().filter(|script| script.starts_with("gpusim ")) else { continue };
            let (_, run) = last.insert((step["name"].as_str().unwrap().into(), self.run(script, &workflow["env"])));
            if run.code != Some(0) {
                break;
            }
        }
        last.expect("the workflow runs gpusim")
    }

    fn run(&self, script: &str, variables: &Yaml) -> Run {
        let binaries = Path::new(env!("CARGO_BIN_EXE_gpusim")).parent().unwrap().to_owned();
        let path = env::join_paths([binaries].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap())));
        let variables = variables.as_hash().unwrap().iter();
        let mut shell = Command::new("sh");
        shell.args(["-e", "-c", script]).current_dir(self.folder.path(".")).env("PATH", path.unwrap());
        shell.envs(variables.map(|(name, value)| (name.as_str().unwrap(), value.as_str().unwrap())));
        Run::of(shell.envs(self.settings.iter().copied()))
    }

    #[track_caller]
    fn passes(&self) {
        let (step, run) = self.check();
        run.exits(0);
        assert_eq!(step, "No launch gets slower");
    }

    #[track_caller]
    fn fails_at(&self, expected_step: &str, message: &[&str]) {
        let (step, run) = self.check();
        run.exits(1).says(message);
        assert_eq!(step, expected_step);
    }
}

/// So that it needs neither clang nor ptxas.
const WITH_NO_TOOLS: &[(&str, &str)] = &[("KERNELS", "saxpy.ptx"), ("GPUSIM_COMPILER", "builtin")];

#[test]
fn a_harmless_change_passes() {
    PullRequest::new(WITH_NO_TOOLS, "saxpy.ptx", |ptx| ptx.replace("%f4", "%f0")).passes();
}

#[test]
fn a_kernel_that_spills_fails() {
    let request = PullRequest::new(WITH_NO_TOOLS, "saxpy.ptx", |ptx| format!("{ptx}{}", hoarding_ptx()));
    request.fails_at("No kernel spills", &["hoard", "spill_store_bytes"]);
}

#[test]
fn a_kernel_that_gets_slower_fails() {
    // The results are the same, but neighbouring threads take elements that lie far apart.
    let strided = |ptx: &str| ptx.replace("%ntid.x", "%nctaid.x").replace("%r3, %r4, %r5", "%r5, %r4, %r3");
    let request = PullRequest::new(WITH_NO_TOOLS, "saxpy.ptx", strided);
    request.fails_at("No launch gets slower", &["cycles grew"]);
}

#[test]
#[ignore = "needs clang, ptxas and nvdisasm"]
fn the_same_holds_with_the_workflows_own_settings() {
    PullRequest::new(&[], "saxpy.cu", |cuda| cuda.replace("a * x[i] + y[i]", "y[i] + a * x[i]")).passes();

    let request = PullRequest::new(&[], "saxpy.cu", |cuda| format!("{cuda}{HOARDING_CUDA}"));
    request.fails_at("No kernel spills", &["hoard", "spill_store_bytes"]);

    let strided =
        |cuda: &str| cuda.replace("blockIdx.x * blockDim.x + threadIdx.x", "threadIdx.x * gridDim.x + blockIdx.x");
    let request = PullRequest::new(&[], "saxpy.cu", strided);
    request.fails_at("No launch gets slower", &["cycles grew"]);
}

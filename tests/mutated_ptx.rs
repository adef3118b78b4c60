//! Damaged PTX that still parses compiles and runs, or is refused: it never panics. `PROPTEST_CASES` asks for more.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use gpusim::{Config, Device, Error, Launch, Ptx};
use gpusim_ir::Parameter;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

/// Larger samples take too long to compile.
const MAX_SAMPLE_BYTES: usize = 30_000;

static CONFIGS: LazyLock<[Config; 3]> =
    LazyLock::new(|| ["sm_10", "sm_20", "sm_90"].map(|name| Config::load(name).unwrap()));

/// Each sample's folder and name, and its text.
static SAMPLES: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let roots = ["tests/faults", "tests/producers", "frontends/ptx/tests"];
    let folders = roots.iter().flat_map(|root| entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join(root)));
    let mut paths: Vec<_> = folders.flat_map(|folder| entries(&folder)).collect();
    paths.retain(|path| path.extension() == Some("ptx".as_ref()));
    paths.sort();
    let name = |path: &Path| {
        let folder = path.parent().unwrap().file_name().unwrap();
        format!("{}/{}", folder.display(), path.file_stem().unwrap().display())
    };
    let samples = paths.iter().map(|path| (name(path), fs::read_to_string(path).unwrap()));
    samples.filter(|(_, text)| text.len() < MAX_SAMPLE_BYTES && gpusim_ptx::parse(text.as_bytes()).is_ok()).collect()
});

#[derive(Clone, Debug)]
enum Edit {
    DeleteLine,
    CopyLine(Index),
    /// Replaces a word of the line with another of the file that starts alike, such as a register or a modifier.
    Word(Index, Index),
    Number(Index, &'static str),
}

fn edit() -> impl Strategy<Value = Edit> {
    let numbers = &["0", "1", "3", "33", "-1", "65536", "0x7fffffff", "0x80000000", "0x7fffffffffffffff"][..];
    prop_oneof![
        1 => Just(Edit::DeleteLine),
        2 => any::<Index>().prop_map(Edit::CopyLine),
        4 => any::<(Index, Index)>().prop_map(|(place, source)| Edit::Word(place, source)),
        2 => (any::<Index>(), prop::sample::select(numbers)).prop_map(|(place, number)| Edit::Number(place, number)),
    ]
}

/// Each piece starts at a separator or just after one; a dot starts its word.
fn words(text: &str) -> Vec<&str> {
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || b"%$_.".contains(&byte);
    let pieces = text.as_bytes().chunk_by(|&a, &b| is_word(a) == is_word(b) && b != b'.');
    pieces.map(|piece| str::from_utf8(piece).unwrap()).collect()
}

fn edited(text: &str, place: &Index, edit: &Edit) -> Option<String> {
    let mut lines: Vec<String> = text.lines().map(String::from).collect();
    let code: Vec<usize> = (0..lines.len()).filter(|&at| lines[at].contains([';', ':'])).collect();
    let pick = |index: &Index, among: &[usize]| among.get(index.index(among.len().max(1))).copied();
    let at = pick(place, &code)?;
    let mut line = words(&lines[at]);
    let starting = |line: &[&str], test: fn(char) -> bool| {
        Vec::from_iter((0..line.len()).filter(|&at| line[at].starts_with(test)))
    };
    lines[at] = match edit {
        Edit::DeleteLine => String::new(),
        Edit::CopyLine(source) => format!("{}\n{}", lines[pick(source, &code)?], lines[at]),
        Edit::Word(place, source) => {
            let place = pick(place, &starting(&line, |first| first.is_alphabetic() || ".%$".contains(first)))?;
            let class = |word: &str| word.chars().next().filter(|first| !first.is_alphabetic());
            let alike: Vec<_> = words(text).into_iter().filter(|word| class(word) == class(line[place])).collect();
            line[place] = alike[source.index(alike.len())];
            line.concat()
        }
        Edit::Number(place, number) => {
            let place = pick(place, &starting(&line, |first| first.is_ascii_digit()))?;
            line[place] = number;
            line.concat()
        }
    };
    Some(lines.join("\n")).filter(|text| gpusim_ptx::parse(text.as_bytes()).is_ok())
}

/// Every parameter is filled with a buffer's address if it is wide enough, and with a small number if not.
fn run(
    text: &str,
    kernel: impl Fn(usize) -> usize,
    config: &Config,
    [functional, check, spills]: [bool; 3],
) -> Result<(), Error> {
    let ir = gpusim_ptx::parse(text.as_bytes()).unwrap();
    let kernels: Vec<_> = ir.kernels().map(|(_, kernel)| kernel).collect();
    let Some(source) = kernels.get(kernel(kernels.len().max(1))) else { return Ok(()) };
    let mut device = Device::new(config);
    let module = device.load(Ptx::parse("damaged.ptx", text)?)?;
    let kernel = device.compile(&module, &source.name, spills.then_some(1))?;
    let address = device.allocate("buffer", 1 << 16)?.address().to_le_bytes();
    let mut launch = Launch::new([2, 1, 1], source.bounds.required_block.unwrap_or([40, 1, 1])).shared_bytes(8192);
    for parameter in &source.parameters {
        let Parameter::Variable(id) = *parameter else { continue };
        let bytes = ir.variable(id).bytes as usize;
        let pattern = if bytes >= address.len() { address } else { 4u64.to_le_bytes() };
        launch = launch.arg(&pattern.repeat(bytes.div_ceil(8))[..bytes]);
    }
    device
        .launch(&kernel, &launch.functional(functional).check(check).keep_going(true).max_instructions(5000))
        .map(drop)
}

/// The samples that cannot finish on the launch that [`run`] gives them.
const UNFINISHED: &[&str] = &[
    // These are written to be refused, to fault or to hang.
    "accesses/local_atomic",
    "accesses/parameter_store",
    "checks/mbarrier",
    "control/assert",
    "control/function_pointer",
    "control/indexed_branch",
    "control/pure_virtual",
    "control/trap",
    "progress/back_off",
    "progress/barrier_count",
    "progress/barrier_within_warp",
    "progress/barriers_between_warps",
    "progress/bounded_chase",
    "progress/empty_loop",
    "progress/grid_barrier",
    "progress/instruction_limit",
    "progress/two_spins",
    "valid/refused",
    // These only show the parser some syntax: a branch table for two threads, and a register at module scope.
    "valid/modern",
    "valid/old",
    // These need their own launches.
    "hopper/back_off",
    "hopper/cluster",
    "hopper/copies",
    "hopper/product",
    "hopper/tensor_map",
    // These need a texture.
    "control/texture",
    "nvopencc/kernels",
    "textures/nvcc",
    // These run for longer than the limit on instructions.
    "cupy_elementwise/cupy",
    "cupy_reduction/cupy",
    "progress/float_ticket",
    "progress/lock",
    "triton_matmul_int8/triton",
];

/// Damage to a sample that stops early would test little.
#[test]
fn every_other_sample_runs_to_its_end_undamaged() {
    for name in UNFINISHED {
        assert!(SAMPLES.iter().any(|(sample, _)| sample == name), "there is no sample {name}");
    }
    for (name, text) in SAMPLES.iter() {
        let outcome = run(text, |_| 0, &CONFIGS[2], [true, false, false]);
        assert_eq!(outcome.is_err(), UNFINISHED.contains(&name.as_str()), "{name}: {outcome:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 100,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_ptx_never_panics(
        sample: Index,
        edits in prop::collection::vec((any::<Index>(), edit()), 1..12),
        kernel: Index,
        config in 0..CONFIGS.len(),
        options: [bool; 3],
    ) {
        let apply = |text: String, (place, edit): &(Index, Edit)| edited(&text, place, edit).unwrap_or(text);
        let text = edits.iter().fold(sample.get(&SAMPLES).1.clone(), apply);
        let outcome = std::panic::catch_unwind(|| run(&text, |count| kernel.index(count), &CONFIGS[config], options).is_ok());
        prop_assert!(outcome.is_ok(), "this text panics:\n{text}");
    }
}

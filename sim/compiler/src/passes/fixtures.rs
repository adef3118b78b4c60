//! Runs the files in `fixtures`, each of which gives a pass some functions and says what must come out.
//!
//! A case is a line `run`, with any numbers that the pass takes; its settings; a function; the line `expect`; and the
//! result, or nothing if there must be no change. The settings are `config NAME` (otherwise sm_90), `ssa`,
//! `frame BYTES` and `local REGISTER`. Registers need only match up to their numbers.

use std::fs;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::*;
use crate::function::Function;
use crate::place::Placement;
use crate::text::parse::{parse, register};
use crate::{ssa, verify};
use gpusim_arch::config::Config;
use gpusim_ir::{Home, Space};

fn apply(pass: &str, numbers: &[usize], function: &mut Function, config: &Config) {
    let instruction_set = &config.instruction_set;
    match pass {
        "aggregate_atomics" => aggregate_atomics::run(function, config),
        "assume_spaces" => assume_spaces::run(function, &[(numbers[0] as u32, Space::Global)]),
        "coalesce_copies" => coalesce_copies::run(function),
        "copy_into_tuples" => copy_into_tuples::run(function),
        "copy_to_uniform" => copy_to_uniform::run(function, numbers[0], numbers[1]),
        "demote_registers" => _ = demote_registers::run(function, true),
        "eliminate_dead_code" => eliminate_dead_code::run(function),
        "emulate_atomics" => emulate_atomics::run(function, config),
        "emulate_block_base" => emulate_block_base::run(function, instruction_set.narrow_addresses),
        "expand_float_division" => expand_float_division::run(function),
        "expand_integer_division" => expand_integer_division::run(function),
        "fold_addresses" => fold_addresses::run(function),
        "fold_modifiers" => {
            fold_modifiers::run(function);
            eliminate_dead_code::run(function);
        }
        "fuse" => fuse::run(function),
        "gvn" => gvn::run(function),
        "hoist_loads" => hoist_loads::run(function, config, numbers[0]),
        "licm" => licm::run(function, numbers[0]),
        "load_operands" => load_operands::run(function, config, false),
        "merge_accesses" => merge_accesses::run(function),
        "narrow_addresses" => narrow_addresses::run(function),
        "narrow_loads" => narrow_loads::run(function),
        "predicate_branches" => predicate_branches::run(function, instruction_set.predicated_load_instructions),
        "promote_arrays" => _ = promote_arrays::frame(function, &Placement::default(), 0),
        "propagate" => propagate::run(function, 16),
        "reassociate" => reassociate::run(function),
        "reduce_pressure" => schedule::reduce_pressure::run(function, config, numbers[0]),
        "reduce_strength" => {
            reduce_strength::run(function, config);
            eliminate_dead_code::run(function);
        }
        "rematerialize" => rematerialize::run(function, numbers[0], 4),
        "reserve_temporaries" => reserve_temporaries::run(function, config, numbers[0], false),
        "resolve_spaces" => _ = resolve_spaces::run(function, config),
        "schedule" => schedule::run(function, config, numbers[0], schedule::Movable::All),
        "select_forms" => {
            select_forms::run(function, instruction_set.three_input_operations);
            eliminate_dead_code::run(function);
        }
        "select_words" => {
            *function =
                select_words::expanded(function, instruction_set.indexed_array_words).unwrap_or(function.clone())
        }
        "simplify_flow" => simplify_flow::run(function),
        "split_live_ranges" => split_live_ranges::run(function),
        // A hint does not show in the text, but what is done with it does.
        "spread_hints" => {
            spread_hints::run(function);
            demote_registers::run(function, true);
        }
        "ssa_construct" => ssa::construct(function),
        "ssa_destruct" => ssa::destruct(function),
        "unroll" => unroll::run(function, config, &FxHashSet::default()),
        "use_uniform_registers" => use_uniform_registers::run(function, numbers[0] as u32, true),
        _ => panic!("there is no pass called {pass}"),
    }
}

fn in_crate(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The names of a folder's entries, without their extensions.
fn names_in(folder: &str) -> Vec<String> {
    let paths = fs::read_dir(in_crate(folder)).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned()).collect()
}

/// With no blank lines or indents, and the registers numbered as they first appear.
fn canonical(text: &str) -> String {
    let mut numbers = FxHashMap::default();
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty()).map(|line| format!("{line}\n"));
    let text: String = lines.collect();
    let renumber = |piece: &str| {
        let (word, rest) = piece.split_at(piece.len() - 1);
        let next = numbers.len();
        register(word).map_or(piece.into(), |reg| format!("{}{}{rest}", &word[..1], numbers.entry(reg).or_insert(next)))
    };
    text.split_inclusive(|c: char| !c.is_alphanumeric() && c != '.').map(renumber).collect()
}

/// What came out, and what should have.
fn run_case(pass: &str, case: &str) -> [String; 2] {
    let (given, expected) = case.split_once("\nexpect\n").expect("a case has a line `expect`");
    let (head, input) = given.split_at(given.find("b0:").expect("a case has a function"));
    let (numbers, settings) = head.split_once('\n').unwrap_or_default();
    let (mut function, mut config) = (parse(input), "sm_90");
    for setting in settings.lines() {
        match setting.split_once(' ').unwrap_or((setting, "")) {
            ("config", name) => config = name,
            ("ssa", _) => function.is_ssa = true,
            ("frame", bytes) => function.array_bytes = bytes.parse().unwrap(),
            ("local", name) => function.registers[register(name).unwrap()].hint = Some(Home::Local),
            _ => panic!("there is no setting `{setting}`"),
        }
    }
    let config = ron::from_str(&fs::read_to_string(in_crate(&format!("../../configs/{config}.ron"))).unwrap()).unwrap();
    let numbers: Vec<usize> = numbers.split_whitespace().map(|number| number.parse().unwrap()).collect();
    verify::after("parsing", &function);
    let before = function.to_string();
    apply(pass, &numbers, &mut function, &config);
    verify::after(pass, &function);
    [function.to_string().as_str(), if expected.trim().is_empty() { &before } else { expected }].map(canonical)
}

#[test]
fn each_pass_gives_what_its_fixture_expects() {
    let mut failures = String::new();
    for pass in names_in("fixtures") {
        let text = fs::read_to_string(in_crate(&format!("fixtures/{pass}.ir"))).unwrap();
        let code: String = text.lines().filter(|line| !line.starts_with("//")).flat_map(|line| [line, "\n"]).collect();
        let cases = format!("\n{code}");
        assert!(cases.contains("\nrun"), "{pass}.ir has no case");
        for (number, case) in cases.split("\nrun").enumerate().skip(1) {
            let [found, expected] = run_case(&pass, &format!("{case}\n"));
            if found != expected {
                failures += &format!("\ncase {number} of {pass}.ir gave\n{found}and not\n{expected}");
            }
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn each_pass_has_a_fixture() {
    let fixtures = names_in("fixtures");
    let lacks_one = |name: &String| !["mod", "fixtures"].contains(&&**name) && !fixtures.contains(name);
    assert_eq!(names_in("src/passes").into_iter().filter(lacks_one).collect::<Vec<_>>(), [""; 0]);
}

use std::path::Path;

use gpusim_arch::config::{Coalescing, RegisterGoal};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use super::*;

/// Loads a spec in which `@` stands for a folder of these files.
fn load(files: &[(&str, &str)], spec: &str) -> Result<Config, String> {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let prefix = folder.path().join("").display().to_string();
    Config::load(&spec.replace('@', &prefix)).map_err(|error| error.to_string().replace(&prefix, ""))
}

fn changed(spec: &str, changes: &[&str]) -> Result<machine::Config, String> {
    Config::load_with(spec, changes).map(|config| config.machine().clone()).map_err(|error| error.to_string())
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, String>, start: &str) {
    let message = result.expect_err(start);
    assert!(message.starts_with(start), "{message}\ndoes not start with\n{start}");
}

#[test]
fn every_shipped_file_is_built_in_and_survives_printing() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("configs");
    let files = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file());
    assert_eq!(files.count(), Config::builtin_names().len());
    for (name, text) in builtin::GPUS {
        let config = Config::load(name).unwrap();
        assert_eq!(config.name(), *name);
        if !text.contains("extends:") {
            let measured_error = config.machine().measured_error;
            assert_eq!(config.machine(), &machine::Config { measured_error, ..ron::from_str(text).unwrap() });
        }
        assert_eq!(Config::load(&format!("{name}.ron")).unwrap(), config);
        let unchecked = Config::load_with(name, &["checked_against=Nothing"]).unwrap();
        assert_eq!(load(&[("shown.ron", &config.to_ron())], "@shown").unwrap(), unchecked);
        let saved = format!("\u{feff}{}// the end", text.replace('\n', "\r\n"));
        assert_eq!(load(&[("saved.ron", &saved)], "@saved.ron").unwrap(), config);
    }
}

#[test]
fn layers_merge_field_by_field_in_order() {
    let files = [
        ("c++/small.ron", r#"(extends: "parts/base", sms: 4, l1: Some((ways: 2)), dram: ( /* as it is */ ))"#),
        ("c++/parts/base.ron", r#"Config(extends: "sm_20", sms: 8, l1: L1(latency_cycles: 7), l2: None)"#),
        ("wide.ron", "(sms: 5, shared: (carveouts_bytes: [8192]), operations: (float: (passes: 2)))"),
    ];
    let mut expected = changed("sm_20", &["checked_against=Nothing"]).unwrap();
    (expected.name, expected.sms, expected.l2) = ("small+wide".into(), 5, None);
    let l1 = expected.l1.as_mut().unwrap();
    (l1.ways, l1.latency_cycles) = (2, 7);
    expected.shared.carveouts_bytes = vec![8192];
    expected.operations.float.passes = 2;
    assert_eq!(load(&files, "@c++/small+@wide.ron").unwrap().machine(), &expected);
}

#[test]
fn a_file_wins_over_a_built_in_and_may_extend_it() {
    let files = [("sm_20.ron", r#"(extends: "sm_20", sms: 3)"#), ("mine.ron", r#"(extends: "sm_20", name: "x")"#)];
    let config = load(&files, "@mine").unwrap();
    assert_eq!((config.name(), config.machine().sms), ("x", 3));
}

#[test]
fn a_changed_config_claims_no_check() {
    use crate::report::CheckedAgainst::*;
    let (_, shipped) = builtin::GPUS.iter().find(|(name, _)| *name == "sm_90").unwrap();
    let files = [
        ("mine.ron", r#"(extends: "sm_90", sms: 114)"#),
        ("own.ron", "(sms: 114, checked_against: Card)"),
        ("edited.ron", &shipped.replace("sms: 132", "sms: 114")),
        ("copy.ron", shipped),
    ];
    let specs = ["sm_90", "@copy", "@mine", "sm_90+@own", "@edited", "sm_90+block_memory"];
    let claims = specs.map(|spec| load(&files, spec).unwrap().checked_against());
    assert_eq!(claims, [Card, Card, Nothing, Nothing, Nothing, Nothing]);
    assert_eq!(Config::load_with("sm_90", &["sms=114", "checked_against=Card"]).unwrap().checked_against(), Nothing);
}

#[test]
fn the_compute_capability_is_a_field_and_not_a_name() {
    for name in Config::builtin_names() {
        assert_eq!(format!("sm_{}", Config::load(name).unwrap().compute_capability()), name);
    }
    let files = [("turing.ron", r#"(extends: "sm_75")"#), ("sm_20_fast.ron", r#"(extends: "sm_86")"#)];
    assert_eq!(["@turing", "@sm_20_fast"].map(|spec| load(&files, spec).unwrap().compute_capability()), [75, 86]);
}

#[test]
fn a_whole_config_without_a_compute_capability_takes_that_of_its_original() {
    let is_kept = |line: &&str| !["compute_cap", "barriers_per", "max_static"].iter().any(|new| line.contains(new));
    for name in Config::builtin_names() {
        for called in [&format!("{name}+block_memory"), "mine"] {
            let config = Config::load_with(name, &[&format!("name={called}"), "board=Mine", "sms=3"]).unwrap();
            let saved = config.to_ron().lines().filter(is_kept).collect::<Vec<_>>().join("\n");
            assert_eq!(load(&[("saved.ron", &saved)], "@saved").unwrap(), config);
        }
    }
}

#[test]
fn a_whole_gpu_is_no_overlay() {
    let whole = Config::load("sm_20").unwrap().to_ron();
    let files =
        [("whole.ron", &*whole), ("child.ron", r#"(extends: "sm_75")"#), ("two.ron", r#"(extends: "block_stack")"#)];
    for name in ["sm_10", "sm_86", "whole", "child"] {
        let spec = format!("sm_90+{}{name}", if name.starts_with("sm_") { "" } else { "@" });
        assert_refused(load(&files, &spec), &format!("`{name}` is a whole GPU, so it cannot be laid over `sm_90`"));
    }
    assert_eq!(load(&files, "sm_90+@two").unwrap().name(), "sm_90+two");
}

#[test]
fn files_and_changes_are_known_however_they_came() {
    let files = [
        ("top.ron", r#"(extends: "under", sms: 132, l2: None)"#),
        ("under.ron", r#"(extends: "sm_90", dram: (latency_cycles: 3000))"#),
        ("over.ron", "(operations: (copy: (alternative_pipe: None)), registers: (goal: AtMost(32)))"),
        ("whole.ron", &Config::load("sm_20").unwrap().to_ron()),
    ];
    let config = load(&files, "@top+@over").unwrap();
    let read: Vec<_> = config.files().iter().map(|path| path.file_name().unwrap()).collect();
    assert_eq!(read, ["under.ron", "top.ron", "over.ron"]);
    let changes: Vec<_> = config.changes().iter().map(|(path, value)| format!("{path}={value}")).collect();
    let expected =
        ["dram.latency_cycles=3000", "l2=None", "operations.copy.alternative_pipe=None", "registers.goal=AtMost(32)"];
    assert_eq!(changes, expected);
    assert_eq!(Config::load_with("sm_90", &changes).unwrap().changes(), config.changes());
    assert_eq!(Config::load("sm_86.ron").unwrap().changes(), []);
    assert!(load(&files, "@whole").unwrap().changes().contains(&("l1.ways".into(), "4".into())));
}

#[test]
fn counts_take_their_suffixes() {
    let changes = ["l2.bytes=1M", "shared.carveouts_bytes=[16k, 48K]", "dram=(capacity_bytes: 2G)", "board=4M"];
    let config = changed("sm_20", &changes).unwrap();
    assert_eq!((config.l2.unwrap().bytes, config.dram.capacity_bytes), (1 << 20, 2 << 30));
    assert_eq!((config.shared.carveouts_bytes, config.board), (vec![16 << 10, 48 << 10], "4M".into()));
    let text = "(extends: \"sm_20\", // a 12\" card\n board: \"\\\" 2M\", /* \" */ l2: (bytes: 2M))";
    let config = load(&[("o.ron", text)], "@o").unwrap();
    assert_eq!((config.board(), config.machine().l2.as_ref().unwrap().bytes), ("\" 2M", 2 << 20));
}

#[test]
fn a_board_is_checked_only_on_its_own_base() {
    use crate::report::CheckedAgainst::*;
    for spec in Config::builtin_boards() {
        let claim = match spec.as_str() {
            "sm_90+h200" => Card,
            "sm_75+t4" | "sm_80+a100_80gb" | "sm_89+l4" => Nothing,
            _ => PublishedFigures,
        };
        assert_eq!(Config::load(&spec).unwrap().checked_against(), claim, "{spec}");
    }
    let files = [("mine.ron", "(l1: (ways: 2))")];
    for spec in ["sm_90+v100", "sm_70+@mine+v100", "sm_100+h200"] {
        assert_eq!(load(&files, spec).unwrap().checked_against(), Nothing, "{spec}");
    }
    assert_refused(load(&[], "v100"), "`v100` is an overlay; use `sm_70+v100`");
}

#[test]
fn a_card_is_pointed_to_its_own_gpu_or_to_none() {
    for (card, gpu) in [("h100", "sm_90"), ("A100", "sm_80"), ("rtx-4090", "sm_89"), ("2080ti", "sm_75")] {
        assert!(load(&[], card).unwrap_err().ends_with(&format!("use `{gpu}`")), "{card}");
    }
    for card in ["p100", "a10"] {
        assert!(load(&[], card).unwrap_err().ends_with("tagged_pointers, spill_to_shared"), "{card}");
    }
}

#[test]
fn changes_are_checked_only_at_the_end() {
    let changes = [
        "shared.carveouts_bytes=[65536]",
        "l1.bytes_with_shared = 131072",
        "sms=0",
        "sms=2",
        "clock_mhz=900",
        "registers.goal=AtMost(20)",
        "load_store.coalescing=Sectors",
        "board=GTX 480 (slow)",
        "name=2",
    ];
    let config = changed("sm_20", &changes).unwrap();
    assert_eq!((config.sms, config.clock_mhz, config.l1.unwrap().bytes_with_shared), (2, 900.0, 131072));
    assert_eq!((config.registers.goal, config.load_store.coalescing), (RegisterGoal::AtMost(20), Coalescing::Sectors));
    assert_eq!((config.name.as_str(), config.board.as_str()), ("2", "GTX 480 (slow)"));
}

#[test]
fn a_wrong_change_is_explained() {
    for (change, start) in [
        ("l1.wasy=2", "set:1:4: in l1: unknown field `wasy`; did you mean `ways`?\n 1 | l1.wasy=2\n   |    ^"),
        ("l1.ways=0", "set:1:9: l1.ways is 0, but must be from 1 to 64"),
        ("l1.ways=many", "set:1:9: in l1.ways: expected integer"),
        ("l1.ways=2.5", "set:1:10: in l1.ways: expected a whole number"),
        ("sms=-1", "set:1:6: in sms: "),
        ("sms=1,version:1", "set:1:6: "),
        ("sms.count=1", "set:1:5: in sms: expected integer"),
        ("dram.mapping=hashed", "set:1:14: in dram.mapping: unknown variant `hashed`; did you mean `Hashed`?"),
        ("sms", "set:1:1: a change is written as path.to.field=value"),
        ("l1..ways=1", "set:1:1: a change is written as"),
        ("sms=", "set:1:1: a change is written as"),
    ] {
        assert_refused(changed("sm_20", &[change]), start);
    }
    assert_refused(changed("sm_10", &["l1.ways=2"]), "set:1:4: in l1: the field `bytes_with_shared` is missing");
}

#[test]
fn errors_point_into_the_overlay() {
    for (text, start) in [
        (
            "(\n  dram: (\n    latency: 3))",
            "o.ron:3:5: in dram: unknown field `latency`; did you mean `latency_cycles`?",
        ),
        ("(capabilities: (lacks: [\n  WarpVote,\n  AsynCopy]))", "o.ron:3:3: in capabilities.lacks: unknown variant"),
        ("(\n  sms: 0,\n)", "o.ron:2:8: sms is 0, but must be from 1 to 4096\n 2 |   sms: 0,\n   |        ^"),
        ("(sms: 1\n clock_mhz: 2)", "o.ron:2:2: expected comma"),
        ("(sms: 1, sms: 2)", "o.ron:1:10: the field `sms` is given twice"),
        ("(l1: L2(ways: 2))", "o.ron:1:6: in l1: expected struct `L1`"),
        ("(name: 3)", "o.ron:1:8: expected string"),
        ("(extend: \"sm_10\")", "o.ron:1:2: unknown field `extend`; did you mean `extends`?"),
        ("(version: 2, novelty: 1)", "o.ron:1:11: the config has version 2, but this gpusim reads up to 1"),
        ("(extends: \"sm20\")", "o.ron:1:11: there is no file or built-in config named `sm20`"),
        ("(extends: \"o\")", "o.ron:1:11: these configs extend one another in a circle: o.ron -> o.ron"),
        ("{\"sms\": 1}", "o.ron:1:1: a config is a list of fields"),
        (" \n", "o.ron:1:1: the file is empty"),
    ] {
        assert_refused(load(&[("o.ron", text)], "sm_20+@o"), start);
    }
    assert_refused(load(&[("o.ron", "(sms: 1)")], "@o"), "o.ron:1:1: the field `version` is missing");
}

#[test]
fn a_wrong_spec_is_explained() {
    assert!(changed("sm20", &[]).unwrap_err().contains("did you mean `sm_20`?"));
    assert!(
        changed("sm_60", &[]).unwrap_err().contains("sm_13, sm_20")
            && !changed("sm_60", &[]).unwrap_err().contains("mean")
    );
    assert_refused(changed("sm_20+", &[]), "there is no file or built-in config named ``");
    assert!(load(&[("a/b.ron", "()")], "@a").unwrap_err().ends_with("that is a folder"));
    let circle = [("a.ron", r#"(extends: "b")"#), ("b.ron", r#"(extends: "./a.ron")"#)];
    assert!(load(&circle, "@a").unwrap_err().contains("circle: a.ron -> b.ron -> ./a.ron"));
}

#[test]
fn size_nesting_and_file_counts_are_limited() {
    let refusal = |text: String| load(&[("o.ron", &text)], "sm_20+@o").unwrap_err();
    assert!(refusal(" ".repeat(300_000)).contains("limit of 64 KB"));
    assert!(refusal("(a:".repeat(10_000)).contains("nested too deeply"));
    assert!(refusal(format!("(a:{}", "Some(".repeat(10_000))).contains("nested too deeply"));
    assert!(refusal(format!("({})", (0..5000).map(|n| format!("f{n}:1,")).collect::<String>())).contains("256 fields"));
    assert_refused(
        changed(&format!("sm_20{}", "+block_stack".repeat(32)), &[]),
        "a config may be built from at most 32 files",
    );
}

/// A field with no bound could overflow the simulator's arithmetic, or exhaust the host.
#[test]
fn every_number_has_an_upper_bound() {
    let text = Config::load("sm_20").unwrap().to_ron();
    let (mut section, mut checked) = (String::new(), 0);
    for line in text.lines() {
        let Some((key, value)) = line.trim().trim_end_matches(',').split_once(": ") else { continue };
        if !line.starts_with("        ") {
            section = if value == "(" { format!("{key}.") } else { String::new() };
        }
        if value.parse::<f64>().is_ok() {
            let huge = if ["capacity_bytes", "bytes"].contains(&key) && section != "constant." {
                u64::MAX
            } else {
                u32::MAX.into()
            };
            let message = changed("sm_20", &[&format!("{section}{key}={huge}")]).unwrap_err();
            assert!(message.contains(&format!("{section}{key} is ")), "{message}");
            checked += 1;
        }
    }
    assert!(checked > 70);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damaged_text_never_panics(
        at in any::<prop::sample::Index>(),
        removed in 0..12usize,
        inserted in prop::collection::vec(prop::sample::select(
            &["(", ")", "[", "]", "{", ",", ":", "\"", "é", "//", "/*", "\n", "Some(", "None", "r#", "..", "1", "-", "a", "."][..]
        ), 0..5),
    ) {
        let inserted = inserted.concat();
        let mut text = Config::load("sm_20").unwrap().to_ron();
        let at = at.index(text.len() - removed);
        text.replace_range(at..at + removed, &inserted);
        if let Err(message) = load(&[("o.ron", &text)], "@o") {
            prop_assert!(message.starts_with("o.ron:"), "{}", message);
        }
        if let Err(message) = changed("sm_20", &[&format!("l1={inserted}"), &format!("board={inserted}")]) {
            prop_assert!(message.starts_with("set:"), "{}", message);
        }
    }
}

//! Whole configs and an overlay.

use serde_json::Value;

use crate::support::{Samples, assert_keeps};

/// A RON value as JSON whose leaves are the RON's own text, as `ron::Value` would drop the names of variants.
fn fields_of(ron: &str) -> Value {
    let ron = ron.trim();
    let Some((variant, inside)) = ron.strip_suffix([')', '}']).and_then(|rest| rest.split_once(['(', '{'])) else {
        return ron.into();
    };
    let mut depth = 0;
    let items = inside.split(|character| {
        depth += i32::from("([{".contains(character)) - i32::from(")]}".contains(character));
        character == ',' && depth == 0
    });
    let field = |(index, item): (usize, &str)| match item.split_once(':').filter(|(key, _)| !key.contains('(')) {
        Some((key, value)) => (format!("{variant}{}", key.trim()), fields_of(value)),
        None => (format!("{variant}{index}"), fields_of(item)),
    };
    items.filter(|item| !item.trim().is_empty()).enumerate().map(field).collect()
}

/// Leaves out comments and attributes.
fn fields_of_file(text: &str) -> Value {
    fields_of(&String::from_iter(text.lines().filter(|line| !line.starts_with(['#', '/']))))
}

#[test]
fn a_whole_config_keeps_every_value() {
    let samples = Samples::new();
    for name in ["tesla", "gt200", "fermi", "hopper"] {
        let file = format!("configs/{name}.ron");
        let old = fields_of_file(&samples.text(&file));
        assert!(old["dram"]["peak_gb_per_s"].is_string(), "{old}");
        let shown = samples.run(&format!("config show {file}")).exits(0).stdout;
        // A config is named after its file.
        assert_keeps(&fields_of_file(&shown), &old, |pointer| pointer != "/name");
        samples.run(&format!("run sweep/saxpy.ron --config {file}")).exits(0);
    }
}

#[test]
fn an_overlay_sets_its_fields_and_no_others() {
    let samples = Samples::new();
    let shown = fields_of_file(&samples.run("config show configs/hopper.ron+configs/overlay.ron").exits(0).stdout);
    let [base, overlay] =
        ["hopper", "overlay"].map(|name| fields_of_file(&samples.text(&format!("configs/{name}.ron"))));
    assert_keeps(&shown, &overlay, |_| true);
    assert_keeps(&shown, &base, |pointer| pointer != "/name" && overlay.pointer(pointer).is_none());
}

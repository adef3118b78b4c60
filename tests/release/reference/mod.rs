//! docs/config-fields.md, which is made from the types of a config and their doc comments.

mod definitions;

use definitions::{Definitions, Field, Shape, Variant};

use crate::cli::source;

const PREFACE: &str = "\
# Config fields

<!-- Generated from sim/arch/src/config by `UPDATE_EXPECT=1 cargo test --bin gpusim --test release reference`. -->

A field is a whole number unless it says otherwise, and † marks one that may be fractional. An optional one may be `None`.
Cycles are the SM's, and a latency runs from an instruction's issue until one that uses its result can issue.
The [source's comments](../sim/arch/src/config) give the finer points, and [configs.md](configs.md) says how to set a field.
";

/// One item of a list, for neighbouring fields that are described alike.
struct Item {
    names: Vec<String>,
    description: String,
}

/// What the field's own comment says, or else that of a type that only it has.
fn summary<'a>(field: &'a Field, definitions: &'a Definitions) -> &'a str {
    match definitions.private_to(field) {
        Some(definition) if field.summary.is_empty() => &definition.summary,
        _ => &field.summary,
    }
}

/// Such as `optional` and `default 1`.
fn traits(field: &Field, definitions: &Definitions) -> Vec<String> {
    let mut traits = Vec::from_iter(field.wrapper.clone());
    match field.type_name.as_str() {
        "String" => traits.push("text".into()),
        "bool" => traits.push("bool".into()),
        name if definitions.is_shared(name) => traits.push(format!("[{name}](#{})", name.to_lowercase())),
        _ => {}
    }
    traits.extend(field.default.iter().map(|value| format!("default {value}")));
    traits
}

/// Those with no comment are named in a sentence, and the others get an item each.
fn choices(variants: &[Variant], indent: &str) -> String {
    let (plain, described): (Vec<_>, Vec<_>) = variants.iter().partition(|variant| variant.summary.is_empty());
    let names = Vec::from_iter(plain.iter().map(|variant| format!("`{}`", variant.name))).join(", ");
    let sentence = match (plain.len(), described.len()) {
        (0, _) => String::new(),
        (_, 0) => format!(" The choices are {names}."),
        _ => format!(" The choices are {names} and:"),
    };
    let items = described.iter().map(|variant| format!("\n{indent}- `{}`: {}", variant.name, variant.summary));
    sentence + &String::from_iter(items)
}

/// With the fields of each struct indented under it.
fn list<'a>(fields: impl IntoIterator<Item = &'a Field>, definitions: &Definitions, indent: &str) -> String {
    let (mut items, deeper) = (Vec::<Item>::new(), format!("{indent}  "));
    for field in fields {
        let (summary, traits) = (summary(field, definitions), traits(field, definitions));
        let details = match definitions.private_to(field).map(|definition| &definition.shape) {
            Some(Shape::Struct(fields)) => list(fields, definitions, &deeper),
            Some(Shape::Enum(variants)) => choices(variants, &deeper),
            None => String::new(),
        };
        assert!(!summary.is_empty() || !details.is_empty(), "the config's `{}` needs a doc comment", field.name);
        let traits = if traits.is_empty() { String::new() } else { format!(" ({})", traits.join(", ")) };
        let description = format!("{traits}: {summary}").trim_end().to_owned() + &details;
        let name = format!("`{}`{}", field.name, if field.type_name == "f64" { "†" } else { "" });
        match items.last_mut() {
            Some(last) if last.description == description => last.names.push(name),
            _ => items.push(Item { names: vec![name], description }),
        }
    }
    items.iter().map(|item| format!("\n{indent}- {}{}", item.names.join(", "), item.description)).collect()
}

fn section(title: &str, introduction: &str, list: &str) -> String {
    let parts = [&format!("## {title}"), introduction.trim(), list.trim()];
    String::from_iter(parts.iter().filter(|part| !part.is_empty()).map(|part| format!("\n{part}\n")))
}

fn page(definitions: &Definitions) -> String {
    let (mut plain, mut sections) = (Vec::new(), String::new());
    for field in definitions.fields_of_config() {
        let Some(Shape::Struct(fields)) = definitions.private_to(field).map(|definition| &definition.shape) else {
            plain.push(field);
            continue;
        };
        let form = match field.wrapper.as_deref() {
            Some("optional") => "It is optional.".into(),
            Some(wrapper) => format!("It is a {wrapper}."),
            None => String::new(),
        };
        let introduction = format!("{} {form}", summary(field, definitions));
        sections += &section(&format!("`{}`", field.name), &introduction, &list(fields, definitions, ""));
    }
    for (name, definition) in definitions.shared() {
        sections += &match &definition.shape {
            Shape::Struct(fields) => section(name, &definition.summary, &list(fields, definitions, "")),
            Shape::Enum(variants) => section(name, &(definition.summary.clone() + &choices(variants, "")), ""),
        };
    }
    format!("{PREFACE}{}\n{sections}", list(plain, definitions, ""))
}

#[test]
fn the_page_of_config_fields_is_current() {
    let definitions = Definitions::read(&source("sim/arch/src/config"));
    expect_test::expect_file![source("docs/config-fields.md")].assert_eq(&page(&definitions));
}

//! docs/flags.md, which is made from the definitions of the commands.

use clap::{Arg, ArgAction, Command, CommandFactory};

const PREFACE: &str = "\
# Flags

<!-- Generated from frontends/cli by `UPDATE_EXPECT=1 cargo test --bin gpusim --test release reference`. -->

Flags that several commands share come first, and then each command's own. One that ends in `...` may be repeated.
[cli.md](cli.md) has the syntax of arguments.
";

/// A flag or a positional argument, with every command in whose help it reads the same.
struct Entry<'a> {
    /// As the first of those commands has it.
    arg: &'a Arg,
    commands: Vec<&'a str>,
}

/// The commands that have none under them, by the words that follow `gpusim`.
fn commands_under(parent: &Command) -> Vec<(String, &Command)> {
    let mut found = Vec::new();
    for command in parent.get_subcommands() {
        let name = command.get_name();
        if command.has_subcommands() {
            found.extend(commands_under(command).into_iter().map(|(inner, leaf)| (format!("{name} {inner}"), leaf)));
        } else {
            found.push((name.into(), command));
        }
    }
    found
}

fn entries<'a>(commands: &'a [(String, &Command)]) -> Vec<Entry<'a>> {
    let mut entries = Vec::<Entry>::new();
    for (name, command) in commands {
        for arg in command.get_arguments().filter(|arg| !arg.is_hide_set()) {
            match entries.iter_mut().find(|entry| usage(entry.arg) == usage(arg) && help(entry.arg) == help(arg)) {
                Some(entry) => entry.commands.push(name),
                None => entries.push(Entry { arg, commands: vec![name] }),
            }
        }
    }
    entries
}

/// Such as `--grid X[,Y[,Z]]`.
fn usage(arg: &Arg) -> String {
    let name = arg.get_value_names().unwrap_or_default().join(" ");
    let choices = Vec::from_iter(arg.get_possible_values().iter().map(|value| value.get_name().to_owned()));
    match arg.get_long() {
        None => name,
        Some(long) if !arg.get_action().takes_values() => format!("--{long}"),
        Some(long) if arg.is_require_equals_set() => format!("--{long}[={name}]"),
        Some(long) if choices.is_empty() => format!("--{long} {name}"),
        Some(long) => format!("--{long} {}", choices.join("|")),
    }
}

fn help(arg: &Arg) -> String {
    let text = arg.get_help().unwrap_or_else(|| panic!("`{}` needs a doc comment", arg.get_id()));
    match arg.get_default_values() {
        [default] => format!("{text} [default: {}]", default.display()),
        _ => text.to_string(),
    }
}

fn line(entry: &Entry) -> String {
    let short = entry.arg.get_short().map(|letter| format!("`-{letter}`, ")).unwrap_or_default();
    let usage = usage(entry.arg);
    let repeats = matches!(entry.arg.get_action(), ArgAction::Append) && !usage.ends_with("...");
    format!("- {short}`{usage}{}`: {}\n", if repeats { "..." } else { "" }, help(entry.arg))
}

/// In the order of their first items.
fn grouped<T, K: PartialEq>(items: impl IntoIterator<Item = T>, key_of: impl Fn(&T) -> K) -> Vec<(K, Vec<T>)> {
    let mut groups = Vec::<(K, Vec<T>)>::new();
    for item in items {
        let key = key_of(&item);
        match groups.iter_mut().find(|group| group.0 == key) {
            Some(group) => group.1.push(item),
            None => groups.push((key, vec![item])),
        }
    }
    groups
}

/// The heading in the help, less any remark after a semicolon.
fn topic(arg: &Arg) -> &str {
    arg.get_help_heading().and_then(|heading| heading.split(';').next()).unwrap_or("Input")
}

fn page(cli: &Command) -> String {
    let commands = commands_under(cli);
    let (shared, own): (Vec<_>, Vec<_>) = entries(&commands).into_iter().partition(|entry| entry.commands.len() > 1);
    let mut page = PREFACE.to_owned();
    for (topic, entries) in grouped(shared, |entry| topic(entry.arg)) {
        page += &format!("\n## {topic}\n");
        for (names, entries) in grouped(entries, |entry| entry.commands.join("`, `")) {
            page += &format!("\nFor `{names}`:\n\n");
            page.extend(entries.iter().map(line));
        }
    }
    for (name, command) in &commands {
        page += &format!("\n## `{name}`\n\n{}.\n", command.get_about().expect("every command has a doc comment"));
        let lines = String::from_iter(own.iter().filter(|entry| entry.commands == [name.as_str()]).map(line));
        if !lines.is_empty() {
            page += &format!("\n{lines}");
        }
    }
    page
}

#[test]
fn the_page_of_flags_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/flags.md");
    expect_test::expect_file![path].assert_eq(&page(&crate::Cli::command()));
}

//! `gpusim completions`

use crate::support::{EmptyFolder, subcommands};

#[test]
fn each_shell_gets_every_command_and_the_flags_of_nested_groups() {
    let commands = subcommands("gpusim");
    let mut words: Vec<_> = commands.iter().map(String::as_str).collect();
    words.extend(["max-registers", "label"]);
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        EmptyFolder::new().ok(&format!("gpusim completions {shell}")).shows(&words);
    }
}

#[test]
fn an_unknown_shell_is_refused_with_the_known_ones() {
    EmptyFolder::new().run("gpusim completions csh").exits(2).says(&["csh", "bash", "fish"]);
}

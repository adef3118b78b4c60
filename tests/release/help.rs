//! The examples in `--help`.

use crate::support::{EmptyFolder, subcommands};

fn run_examples(command: &str) {
    let folder = EmptyFolder::new();
    let help = folder.ok(&format!("{command} --help")).stdout;
    // Any later paragraph would be taken for a command, and fail.
    let (_, examples) = help.split_once("\nExamples:\n").expect("every help has examples");
    for line in examples.lines().filter(|line| !line.contains("# needs ")) {
        folder.ok(line);
    }
    subcommands(command).iter().for_each(|name| run_examples(&format!("{command} {name}")));
}

#[test]
fn every_help_ends_with_examples_that_work_in_an_empty_folder() {
    assert!(subcommands("gpusim").contains(&"run".into()));
    run_examples("gpusim");
}

#[test]
fn the_notes_of_a_command_stay_above_its_examples() {
    let notes = [("", "Exit codes"), ("run", "@x.npy"), ("advise", "@x.npy"), ("compare", "starts a side")];
    for (command, note) in notes {
        EmptyFolder::new().ok(&format!("gpusim {command} --help")).shows(&[note]);
    }
}

//! The commands and flags in the help of release 0.1.0.

use crate::support::Samples;

/// Nothing is run: a switch is followed by `--help`, and any other flag is refused only for lacking its value.
#[test]
fn every_command_and_flag_is_still_accepted() {
    let samples = Samples::new();
    for line in samples.text("commands.txt").lines() {
        println!("{line}");
        match line.split_once(" <") {
            Some((words, _value)) => samples.run(words).exits(2).says(&["a value is required"]),
            None => samples.run(&format!("{line} --help")).exits(0),
        };
    }
    // The same test fails for what never was a flag or a command.
    samples.run("run --absent --help").exits(2);
    samples.run("absent --help").exits(2);
}

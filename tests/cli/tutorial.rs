//! Runs the commands of docs/tutorial.md, and holds the page to what they print.

use crate::support::{Folder, Run};

const PAGE: &str = include_str!("../../docs/tutorial.md");

#[test]
fn the_tutorial_is_true() {
    let (folder, mut printed, mut commands) = (Folder::new(), String::new(), 0);
    let mut here = folder.path("");
    for (language, text) in PAGE.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()) {
        match language {
            "sh" => {
                printed.clear();
                for (program, rest) in text.lines().map(|line| line.split_once(' ').unwrap()) {
                    if program == "cd" {
                        here.push(rest);
                    } else {
                        printed += &Run::of(folder.command(rest).current_dir(&here)).exits(0).stdout;
                        commands += 1;
                    }
                }
            }
            "text" => text.lines().for_each(|line| assert!(printed.contains(line), "`{line}` is not in:\n{printed}")),
            _ => {
                let read = |name| std::fs::read_to_string(here.join(name)).unwrap();
                let sources = ["naive.cu", "tiled.cu", "padded.cu"].map(read);
                assert!(sources.iter().any(|source| text.lines().all(|line| source.contains(line))), "{text}");
            }
        }
    }
    assert!(commands > 5);
}

//! Runs the commands of docs/tutorial.md, and holds the page to what they print.

use crate::support::Folder;

const PAGE: &str = include_str!("../../docs/tutorial.md");

#[test]
fn the_tutorial_is_true() {
    let (folder, mut printed, mut commands) = (Folder::new(), String::new(), 0);
    for (language, text) in PAGE.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()) {
        match language {
            "sh" => {
                printed.clear();
                for line in text.lines() {
                    printed += &folder.ok(line.strip_prefix("gpusim ").unwrap()).stdout;
                    commands += 1;
                }
            }
            "text" => text.lines().for_each(|line| assert!(printed.contains(line), "`{line}` is not in:\n{printed}")),
            _ => {
                let sources = ["naive", "tiled", "padded"]
                    .map(|name| String::from_utf8(folder.read(&format!("{name}.cu"))).unwrap());
                text.lines()
                    .for_each(|line| assert!(sources.iter().any(|source| source.contains(line.trim())), "{line}"));
            }
        }
    }
    assert!(commands > 5);
}

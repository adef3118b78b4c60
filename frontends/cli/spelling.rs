//! The library's settings as flags.

use gpusim::diagnostic::{Diagnostic, Setting};

/// `--max-instructions N`, as a shell reads it.
pub fn as_flag(setting: Setting, value: Option<&str>) -> String {
    let flag = match setting {
        Setting::Program => "gpusim exec".into(),
        _ => format!("--{}", setting.name().replace('_', "-")),
    };
    match value {
        // Most conditions need quotes, so all are shown with them.
        Some(condition) if setting == Setting::Require && !condition.contains('\'') => format!("{flag} '{condition}'"),
        Some(value) => format!("{flag} {}", quoted(value)),
        None => flag,
    }
}

/// A diagnostic's whole text, with flags.
pub fn spelled(diagnostic: &Diagnostic) -> String {
    diagnostic.spelled(as_flag)
}

/// One word of a shell's command. Commas and equals signs, which most arguments have, need no quotes there.
pub fn quoted(word: &str) -> String {
    match shlex::try_quote(&word.replace([',', '='], "-")) {
        Ok(std::borrow::Cow::Owned(_)) => shlex::try_quote(word).map_or_else(|_| word.into(), String::from),
        _ => word.into(),
    }
}

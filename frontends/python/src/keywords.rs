//! The library's settings as Python's keyword arguments.

use gpusim::diagnostic::Setting;

/// `max_instructions=N`, as Python reads it.
pub fn as_keyword(setting: Setting, value: Option<&str>) -> String {
    use Setting::*;
    let pair = value.and_then(|value| value.rsplit_once('='));
    let name = match setting {
        Arg => "args",
        CompilerFlag => "compiler_flags",
        Suite | File | Program => return crate::spelling::as_flag(setting, value),
        _ => setting.name(),
    };
    match (setting, value, pair) {
        (Functional | Sample | Estimate | Warm | KeepGoing | Advise | Lines, None, _) => format!("{name}=True"),
        (Set, None, _) => "Config(...)".into(),
        (Set, Some(change), _) => {
            let (path, value) = change.split_once('=').unwrap_or((change, "..."));
            format!("Config({}={})", path.replace('.', "__"), literal(value))
        }
        (Place | AssumeSpace | Vary, _, Some((key, value))) => {
            format!("{name}={{{}: {}}}", literal(key), literal(value))
        }
        (Grid | Block | Cluster, Some(sizes), _) if sizes.contains(',') && sizes.split(',').all(is_number) => {
            format!("{name}=({})", sizes.replace(',', ", "))
        }
        (Arg | CompilerFlag, Some(text), _) => format!("{name}=[{}]", literal(text)),
        (_, Some(value), _) => format!("{name}={}", literal(value)),
        (_, None, _) => format!("{name}="),
    }
}

fn is_number(text: &str) -> bool {
    text.parse::<f64>().is_ok_and(f64::is_finite)
}

/// A word in capitals stands for a value.
fn literal(text: &str) -> String {
    match text {
        "true" => "True".into(),
        "false" => "False".into(),
        _ if is_number(text) || (!text.is_empty() && text.chars().all(|c| c.is_ascii_uppercase())) => text.into(),
        _ => serde_json::Value::from(text).to_string(),
    }
}

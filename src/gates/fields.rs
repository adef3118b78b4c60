//! The fields of a report's JSON, by paths such as `dram.read_bytes` and `grid_size.0`.

use serde_json::Value;

use crate::diagnostic::Setting;

/// The path as a JSON pointer.
pub fn pointer(path: &str) -> String {
    format!("/{}", path.replace('.', "/"))
}

pub fn get<'a>(report: &'a Value, path: &str) -> Option<&'a Value> {
    report.pointer(&pointer(path)).filter(|value| !value.is_null())
}

/// The fields of an object, or the items of an array under their indices.
pub fn members(value: &Value) -> Vec<(String, &Value)> {
    match value {
        Value::Object(fields) => fields.iter().map(|(name, field)| (name.clone(), field)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect(),
        _ => Vec::new(),
    }
}

/// The path of every field that is not an object. It does not look into arrays.
pub fn paths(value: &Value) -> Vec<String> {
    let under = |(name, field): (&String, &Value)| match field {
        Value::Object(_) => paths(field).iter().map(|rest| format!("{name}.{rest}")).collect(),
        _ => vec![name.clone()],
    };
    value.as_object().into_iter().flatten().flat_map(under).collect()
}

pub fn is_timed(report: &Value) -> bool {
    get(report, "cycles").is_some()
}

/// The setting by which a report's timing was extrapolated.
pub fn shortcut_of(report: &Value) -> Setting {
    if get(report, "sampled.timed_sms").is_some() { Setting::Estimate } else { Setting::Sample }
}

/// What to say of a path that the report lacks.
pub fn explain_absence(report: &Value, path: &str) -> String {
    let mut ancestors = path.rmatch_indices('.').map(|(end, _)| &path[..end]);
    let parent = ancestors.find_map(|ancestor| Some((ancestor, get(report, ancestor)?)));
    let all = paths(report);
    let near = crate::text::did_you_mean(path, all.iter().map(String::as_str).filter(|other| *other != path));
    let hint = match (near.filter(|near| parent.is_none_or(|(name, _)| *near != name)), parent) {
        (Some(near), _) => format!("did you mean `{near}`?"),
        (None, Some((name, value))) => format!("`{name}` has {}", names(value)),
        (None, None) => format!("it has {}", names(report)),
    };
    let cause = match (parent.is_none() && !is_timed(report), get(report, "kernel")) {
        (false, _) => "",
        (true, Some(_)) => " of a functional run",
        (true, None) => " of `inspect`, which runs nothing,",
    };
    format!("the report{cause} has no field `{path}`; {hint}")
}

pub fn names(value: &Value) -> String {
    let names: Vec<String> = members(value).into_iter().map(|(name, _)| name).collect();
    if names.is_empty() { "no parts".into() } else { names.join(", ") }
}

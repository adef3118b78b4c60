//! Reading back reports that were saved as JSON.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::Error;
use crate::diagnostic::{Code, Diagnostic, Place};
use crate::program::ProgramReport;
use crate::report::{REPORT_VERSION, Report, Timing};
use crate::text::{decode_text, read_file};

const MAX_BYTES: usize = 64 << 20;

/// Reads a JSON file of one report, or of a list of them, from this release or an earlier one. The file may have up
/// to 64 MB.
pub fn read_reports(path: impl AsRef<Path>) -> Result<Vec<Report>, Error> {
    let (path, code) = (path.as_ref(), Code::WrongKindOfFile);
    let values = parse(&read(path)?, code).map_err(|problem| problem.at(Place::file(path)))?;
    let report = |(value, number): (&Value, usize)| {
        // Serde would take a report whose timing is malformed for one that has none.
        let timing = value.get("cycles").map(|_| Timing::deserialize(value)).transpose();
        timing.and_then(|_| Report::deserialize(value)).map_err(|error| {
            let problem = code.error(format!("report {number} is malformed: {:.200}", error.to_string()));
            Error::from(problem.at(Place::file(path)))
        })
    };
    values.iter().zip(1..).map(report).collect()
}

/// Reads the report of a whole program. It returns `None` for a file of any other kind.
pub fn read_program_report(path: impl AsRef<Path>) -> Result<Option<ProgramReport>, Error> {
    let refusal = |problem| Error::from(Code::WrongKindOfFile.error(problem).at(Place::file(path.as_ref())));
    parse_program(&read(path.as_ref())?).transpose().map_err(refusal)
}

/// `None` unless the text is meant as a program's report.
pub(crate) fn parse_program(text: &str) -> Option<Result<ProgramReport, String>> {
    let program = serde_json::from_str::<Value>(text).ok().filter(|found| found["command"].is_array())?;
    Some(match program["version"].as_u64().filter(|&version| version > REPORT_VERSION.into()) {
        Some(version) => Err(too_new(version)),
        None => ProgramReport::deserialize(program)
            .map_err(|error| format!("the program's report is malformed: {:.200}", error.to_string())),
    })
}

fn too_new(version: u64) -> String {
    format!("its format is version {version}, and this gpusim reads up to {REPORT_VERSION}; update it")
}

/// The text of a file of reports.
pub(crate) fn read(path: &Path) -> Result<String, Error> {
    Ok(decode_text(&read_file(path, MAX_BYTES)?))
}

/// The JSON of each report, of which there is at least one, in a format that this release reads. Errors have `code`.
pub(crate) fn parse(text: &str, code: Code) -> Result<Vec<Value>, Diagnostic> {
    let reports = match serde_json::from_str(text) {
        Ok(Value::Array(reports)) if !reports.is_empty() => reports,
        // A program's report stands for those of its chosen launches.
        Ok(mut program) if program["launches"].is_array() && program["command"].is_array() => {
            let Value::Array(mut launches) = program["launches"].take() else { unreachable!("it is an array") };
            launches.retain(|launch| launch["chosen"] == true);
            if launches.is_empty() {
                return Err(code.error("it is the report of a program that had no launch to report"));
            }
            launches
        }
        Ok(report) => vec![report],
        Err(error) => return Err(not_a_report(code, &format!("it is not JSON: {error}"))),
    };
    for report in &reports {
        let version = report["version"].as_u64();
        let version = version.ok_or_else(|| not_a_report(code, "it has no whole number in `version`"))?;
        if version > REPORT_VERSION.into() {
            return Err(code.error(too_new(version)));
        }
        if let Some(name) = ["kernel", "config"].into_iter().find(|&name| !report[name].is_string()) {
            return Err(not_a_report(code, &format!("it names no `{name}`")));
        }
    }
    Ok(reports)
}

pub(crate) fn not_a_report(code: Code, reason: &str) -> Diagnostic {
    code.error(format!("this is not a JSON report of `gpusim run`, as {reason}"))
}

//! Telling the user early that work will take long.

use std::time::Duration;

use gpusim_engine::progress::Done;

use crate::diagnostic::{Code, Diagnostic, Setting};

/// It takes this long to know the pace.
const EARLIEST: Duration = Duration::from_secs(3);
const LONG: Duration = Duration::from_secs(60);

/// The setting that would shorten the work.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Shortcut {
    #[default]
    None,
    Estimate,
    Sample,
    Functional,
}

/// A note on `work`, such as "the launch", if it has gone on for so long and will take over a minute.
pub(crate) fn forecast(work: &str, elapsed: Duration, done: Done, shortcut: Shortcut) -> Option<Diagnostic> {
    let (Done::About(share) | Done::AtMost(share)) = done;
    let whole = elapsed.as_secs_f64() / share;
    if elapsed < EARLIEST || !whole.is_finite() || whole <= LONG.as_secs_f64() {
        return None;
    }
    let left = whole - elapsed.as_secs_f64();
    let note = Code::LongRun.note(match done {
        Done::About(_) => format!("{work} will take about {} more", in_words(left)),
        Done::AtMost(_) if left < EARLIEST.as_secs_f64() => {
            format!("{work} has run for a minute, and its blocks are still running")
        }
        Done::AtMost(_) => format!("{work} will take at least {} more", in_words(left)),
    });
    Some(match shortcut {
        Shortcut::None => note,
        Shortcut::Estimate => note.hint(Setting::Estimate, "{} gives times and counters in seconds, but no outputs"),
        Shortcut::Sample => note.hint(Setting::Sample, "{} times only some of the blocks and launches"),
        Shortcut::Functional => note.hint(Setting::Functional, "{} is faster, but gives no times"),
    })
}

fn in_words(seconds: f64) -> String {
    let units = [(86_400.0, "days"), (3600.0, "hours"), (60.0, "minutes")];
    let (length, name) = units.into_iter().find(|(length, _)| seconds >= 1.5 * length).unwrap_or((1.0, "seconds"));
    format!("{:.0} {name}", (seconds / length).max(2.0))
}

#[test]
fn work_of_over_a_minute_is_foretold_once_its_pace_is_known() {
    let told =
        |seconds, done| forecast("it", Duration::from_secs(seconds), done, Shortcut::None).map(|note| note.to_string());
    assert_eq!(told(1, Done::About(0.001)), None);
    assert_eq!(told(5, Done::About(0.1)), None);
    assert_eq!(told(5, Done::About(0.0)), None);
    assert_eq!(told(5, Done::About(0.0625)).unwrap(), "it will take about 75 seconds more");
    assert_eq!(told(6, Done::About(1.0 / 51.0)).unwrap(), "it will take about 5 minutes more");
    assert_eq!(told(4, Done::AtMost(1.0 / 2701.0)).unwrap(), "it will take at least 3 hours more");
    assert_eq!(told(61, Done::AtMost(1.0)).unwrap(), "it has run for a minute, and its blocks are still running");
}

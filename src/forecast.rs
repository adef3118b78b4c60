//! Telling the user early that work will take long.

use std::time::{Duration, Instant};

use gpusim_engine::progress::Done;

use crate::diagnostic::{Code, Diagnostic, Setting};

/// It takes this long to know the pace.
const EARLIEST: Duration = Duration::from_secs(3);
const LONG: Duration = Duration::from_secs(60);
const FAR_LONGER: f64 = 4.0;

/// The setting that would shorten the work.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Shortcut {
    #[default]
    None,
    Estimate,
    Sample,
    Functional,
}

/// Work that may take long.
#[derive(Clone, Copy)]
pub(crate) struct Forecaster {
    started: Instant,
    shortcut: Shortcut,
    /// The whole time in seconds above which it speaks.
    threshold: f64,
}

impl Forecaster {
    pub fn start(shortcut: Shortcut) -> Self {
        Forecaster { started: Instant::now(), shortcut, threshold: LONG.as_secs_f64() }
    }

    /// A note on `work`, such as "the launch", if it will take over a minute, or far longer than the last note said.
    pub fn note(&mut self, work: &str, done: Done) -> Option<Diagnostic> {
        self.note_after(self.started.elapsed(), work, done)
    }

    fn note_after(&mut self, elapsed: Duration, work: &str, done: Done) -> Option<Diagnostic> {
        let (Done::About(share) | Done::AtMost(share)) = done else {
            self.started = Instant::now();
            return None;
        };
        let whole = Some(elapsed.as_secs_f64() / share).filter(|whole| whole.is_finite() && *whole > self.threshold)?;
        if elapsed < EARLIEST {
            return None;
        }
        self.threshold = FAR_LONGER * whole;
        Some(forecast(work, whole - elapsed.as_secs_f64(), done, self.shortcut))
    }
}

fn forecast(work: &str, left: f64, done: Done, shortcut: Shortcut) -> Diagnostic {
    let note = Code::LongRun.note(match done {
        Done::About(_) => format!("{work} will take about {} more", in_words(left)),
        _ if left < EARLIEST.as_secs_f64() => {
            format!("{work} has run for over a minute, and its blocks are still running")
        }
        _ => format!("{work} will take at least {} more", in_words(left)),
    });
    match shortcut {
        Shortcut::None => note,
        Shortcut::Estimate => note.hint(Setting::Estimate, "{} gives times and counters in seconds, but no outputs"),
        Shortcut::Sample => note.hint(Setting::Sample, "{} times only some of the blocks and launches"),
        Shortcut::Functional => note.hint(Setting::Functional, "{} is faster, but gives no times"),
    }
}

fn in_words(seconds: f64) -> String {
    let units = [(86_400.0, "days"), (3600.0, "hours"), (60.0, "minutes")];
    let (length, name) = units.into_iter().find(|(length, _)| seconds >= 1.5 * length).unwrap_or((1.0, "seconds"));
    format!("{:.0} {name}", (seconds / length).max(2.0))
}

#[test]
fn work_of_over_a_minute_is_foretold_once_its_pace_is_known() {
    let told = |seconds, done| {
        Forecaster::start(Shortcut::None)
            .note_after(Duration::from_secs(seconds), "it", done)
            .map(|note| note.to_string())
    };
    assert_eq!(told(1, Done::About(0.001)), None);
    assert_eq!(told(5, Done::About(0.1)), None);
    assert_eq!(told(5, Done::About(0.0)), None);
    assert_eq!(told(5, Done::About(0.0625)).unwrap(), "it will take about 75 seconds more");
    assert_eq!(told(6, Done::About(1.0 / 51.0)).unwrap(), "it will take about 5 minutes more");
    assert_eq!(told(4, Done::AtMost(1.0 / 2701.0)).unwrap(), "it will take at least 3 hours more");
    assert_eq!(told(61, Done::AtMost(1.0)).unwrap(), "it has run for over a minute, and its blocks are still running");
}

#[test]
fn a_forecast_is_repeated_only_if_it_was_far_too_short() {
    let mut forecaster = Forecaster::start(Shortcut::None);
    let moments = [(5, 0.05), (10, 0.06), (30, 0.07), (60, 0.08)];
    let told = moments.map(|(seconds, share)| {
        forecaster.note_after(Duration::from_secs(seconds), "it", Done::About(share)).is_some()
    });
    assert_eq!(told, [true, false, true, false]);
}

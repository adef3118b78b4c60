//! Where values lie along an axis, and which of them get a label.

use crate::render::count;

const MOST_STEPS: f64 = 5.0;
/// These bound an axis whose values are absurd.
const MOST_TICKS: u32 = 100;
const MOST_POWER: i32 = 300;
/// Values that are further apart than this factor get a logarithmic axis.
const WIDEST_LINEAR: f64 = 30.0;
/// With more names than this, about half as many are shown.
const MOST_NAMES: usize = 16;
const LONGEST_NAME: usize = 24;

pub struct Scale {
    pub least: f64,
    pub most: f64,
    /// Each with its label.
    pub ticks: Vec<(f64, String)>,
    pub is_logarithmic: bool,
}

impl Scale {
    /// From 0 to exactly `most`, which is positive.
    pub fn stepped(most: f64, step: f64) -> Self {
        let steps = ((most / step + 1e-9) as u32).min(MOST_TICKS);
        let ticks = (0..=steps).map(|multiple| labelled(f64::from(multiple) * step)).collect();
        Scale { least: 0.0, most, ticks, is_logarithmic: false }
    }

    /// From 0 to exactly `most`, or to 1 if that is more. Ticks are whole numbers.
    pub fn up_to(most: f64) -> Self {
        Scale::stepped(most.max(1.0), round_step(most).max(1.0))
    }

    /// From 0 to the first tick that `most` does not pass.
    pub fn covering(most: f64) -> Self {
        let step = round_step(most).max(1.0);
        Scale::stepped((most / step).ceil().max(1.0) * step, step)
    }

    /// Between the powers of ten that hold these positive values.
    pub fn logarithmic(least: f64, most: f64) -> Self {
        let low = (least.log10().floor() as i32).clamp(-MOST_POWER, MOST_POWER - 1);
        let high = (most.log10().ceil() as i32).clamp(low + 1, MOST_POWER);
        let stride = (f64::from(high - low) / (MOST_STEPS + 1.0)).ceil() as usize;
        let ticks = (low..=high).step_by(stride).map(|power| labelled(10f64.powi(power))).collect();
        Scale { least: 10f64.powi(low), most: 10f64.powi(high), ticks, is_logarithmic: true }
    }

    /// Close around values that are not negative, so that small differences show.
    pub fn around(least: f64, most: f64) -> Self {
        if least > 0.0 && most / least > WIDEST_LINEAR {
            return Scale::logarithmic(least, most);
        } else if most - least <= most * 1e-6 {
            return Scale::covering(most);
        }
        let step = round_step(most - least);
        let [first, last] = [(least / step).floor(), (most / step).ceil()];
        // Three significant digits might not tell a tick from its neighbours.
        let label = |tick: f64| match (-step.log10() - 1e-6).ceil() as usize {
            0 => count(tick.round() as u64),
            decimals => format!("{tick:.decimals$}"),
        };
        let ticks = (first as u64..=last as u64).map(|multiple| multiple as f64 * step).map(|tick| (tick, label(tick)));
        Scale { least: first * step, most: last * step, ticks: ticks.collect(), is_logarithmic: false }
    }

    /// The names stand at 0, 1, 2 and so on.
    pub fn of_names(names: usize, name: impl Fn(usize) -> String) -> Self {
        let stride = if names > MOST_NAMES { names.div_ceil(MOST_NAMES / 2) } else { 1 };
        let ticks = (0..names).step_by(stride).map(|place| (place as f64, end_of(&name(place)))).collect();
        Scale { least: -0.5, most: names as f64 - 0.5, ticks, is_logarithmic: false }
    }

    /// From 0 at one end to 1 at the other.
    pub fn share(&self, value: f64) -> f64 {
        let values = [self.least, self.most, value];
        let [least, most, value] = if self.is_logarithmic { values.map(f64::ln) } else { values };
        (value - least) / (most - least)
    }
}

fn labelled(tick: f64) -> (f64, String) {
    (tick, short(tick))
}

/// Names that are alike, such as paths, differ at their ends.
fn end_of(name: &str) -> String {
    match name.chars().count() {
        ..=LONGEST_NAME => name.into(),
        length => format!("…{}", String::from_iter(name.chars().skip(length + 1 - LONGEST_NAME))),
    }
}

fn round_step(span: f64) -> f64 {
    let rough = span / MOST_STEPS;
    let decade = 10f64.powf(rough.log10().floor());
    [1.0, 2.0, 5.0].into_iter().find(|round| round * decade >= rough).unwrap_or(10.0) * decade
}

/// To three significant digits, with a letter for the thousands from 10,000 up.
pub fn short(value: f64) -> String {
    let large = [(1e9, 1e9, "G"), (1e6, 1e6, "M"), (1e4, 1e3, "k")].into_iter().find(|&(from, ..)| value >= from);
    let (value, suffix) = large.map_or((value, ""), |(_, unit, suffix)| (value / unit, suffix));
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 12.0) as usize;
    let digits = format!("{value:.decimals$}");
    format!("{}{suffix}", if decimals > 0 { digits.trim_end_matches('0').trim_end_matches('.') } else { &digits })
}

#[test]
fn ticks_are_round_and_cover_the_values() {
    let labels = |scale: Scale| scale.ticks.into_iter().map(|(_, label)| label).collect::<Vec<_>>().join(" ");
    assert_eq!(labels(Scale::covering(70_000.0)), "0 20k 40k 60k 80k");
    assert_eq!(labels(Scale::up_to(2900.0)), "0 1000 2000");
    assert_eq!(labels(Scale::covering(0.0)), "0 1");
    assert_eq!(labels(Scale::logarithmic(0.05, 70.0)), "0.01 0.1 1 10 100");
    assert_eq!(labels(Scale::around(1100.0, 2900.0)), "1,000 1,500 2,000 2,500 3,000");
    assert_eq!(labels(Scale::around(2.5012, 2.5038)), "2.501 2.502 2.503 2.504");
    assert_eq!(labels(Scale::around(0.5, 70.0)), "0.1 1 10 100");
    assert_eq!(labels(Scale::around(7.0, 7.0)), "0 2 4 6 8");
    assert_eq!(labels(Scale::of_names(20, |place| format!("n{place}"))), "n0 n3 n6 n9 n12 n15 n18");
    assert_eq!(Scale::logarithmic(1.0, 100.0).share(10.0), 0.5);
    assert_eq!([1.0 / 6.0, 86.4, 1_234_567.0].map(short), ["0.167", "86.4", "1.23M"]);
}

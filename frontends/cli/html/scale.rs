//! Where values lie along an axis, and which of them get a label.

const MOST_STEPS: f64 = 5.0;

pub struct Scale {
    pub least: f64,
    pub most: f64,
    pub ticks: Vec<f64>,
    is_logarithmic: bool,
}

impl Scale {
    /// From 0 to exactly `most`, which is positive.
    pub fn stepped(most: f64, step: f64) -> Self {
        let ticks = (0..=(most / step + 1e-9) as u32).map(|multiple| f64::from(multiple) * step).collect();
        Scale { least: 0.0, most, ticks, is_logarithmic: false }
    }

    /// From 0 to exactly `most`, or to 1 if that is more. Ticks are whole numbers.
    pub fn up_to(most: f64) -> Self {
        Scale::stepped(most.max(1.0), round_step(most))
    }

    /// From 0 to the first tick that `most` does not pass.
    pub fn covering(most: f64) -> Self {
        let step = round_step(most);
        Scale::stepped((most / step).ceil().max(1.0) * step, step)
    }

    /// Between the powers of ten that hold these positive values.
    pub fn logarithmic(least: f64, most: f64) -> Self {
        let low = least.log10().floor() as i32;
        let high = (most.log10().ceil() as i32).max(low + 1);
        let stride = (f64::from(high - low) / (MOST_STEPS + 1.0)).ceil() as usize;
        let ticks = (low..=high).step_by(stride).map(|power| 10f64.powi(power)).collect();
        Scale { least: 10f64.powi(low), most: 10f64.powi(high), ticks, is_logarithmic: true }
    }

    /// From 0 at one end to 1 at the other.
    pub fn share(&self, value: f64) -> f64 {
        let values = [self.least, self.most, value];
        let [least, most, value] = if self.is_logarithmic { values.map(f64::ln) } else { values };
        (value - least) / (most - least)
    }
}

fn round_step(most: f64) -> f64 {
    let rough = (most / MOST_STEPS).max(1.0);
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
    let labels = |scale: Scale| scale.ticks.into_iter().map(short).collect::<Vec<_>>().join(" ");
    assert_eq!(labels(Scale::covering(70_000.0)), "0 20k 40k 60k 80k");
    assert_eq!(labels(Scale::up_to(2900.0)), "0 1000 2000");
    assert_eq!(labels(Scale::covering(0.0)), "0 1");
    assert_eq!(labels(Scale::logarithmic(0.05, 70.0)), "0.01 0.1 1 10 100");
    assert_eq!(Scale::logarithmic(1.0, 100.0).share(10.0), 0.5);
    assert_eq!([1.0 / 6.0, 86.4, 1_234_567.0].map(short), ["0.167", "86.4", "1.23M"]);
}

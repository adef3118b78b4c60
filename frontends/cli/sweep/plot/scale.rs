//! A chart's vertical axis.

use crate::render::count;

/// Values that are further apart than this factor get a logarithmic axis.
const WIDEST_LINEAR: f64 = 30.0;
const MOST_STEPS: f64 = 5.0;

pub struct Scale {
    /// At least two, rising. The first and last are the axis's ends.
    pub ticks: Vec<f64>,
    pub is_logarithmic: bool,
}

impl Scale {
    pub fn covering(least: f64, most: f64) -> Self {
        if least > 0.0 && most / least > WIDEST_LINEAR {
            let powers = least.log10().floor() as i32..=most.log10().ceil() as i32;
            return Scale { ticks: powers.map(|power| 10f64.powi(power)).collect(), is_logarithmic: true };
        }
        let is_flat = most - least <= most * 1e-6;
        let (least, most) = if is_flat { (0.0, most.max(1.0)) } else { (least, most) };
        let rough = (most - least) / MOST_STEPS;
        let decade = 10f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0].into_iter().find(|round| round * decade >= rough).unwrap_or(10.0) * decade;
        let multiples = (least / step).floor() as i64..=(most / step).ceil() as i64;
        Scale { ticks: multiples.map(|multiple| multiple as f64 * step).collect(), is_logarithmic: false }
    }

    /// From 0 at the first tick to 1 at the last.
    pub fn share(&self, value: f64) -> f64 {
        let ends = [self.ticks[0], self.ticks[self.ticks.len() - 1], value];
        let [low, high, value] = if self.is_logarithmic { ends.map(f64::ln) } else { ends };
        (value - low) / (high - low)
    }

    /// With as many decimals as tell it from its neighbours.
    pub fn label(&self, tick: f64) -> String {
        let step = if self.is_logarithmic { tick } else { self.ticks[1] - self.ticks[0] };
        match (-step.log10() - 1e-6).ceil() as usize {
            0 => count(tick.round() as u64),
            decimals => format!("{tick:.decimals$}"),
        }
    }
}

#[test]
fn ticks_are_round_and_cover_the_values() {
    let labels = |least, most| {
        let scale = Scale::covering(least, most);
        scale.ticks.iter().map(|&tick| scale.label(tick)).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(labels(1100.0, 2900.0), "1,000 1,500 2,000 2,500 3,000");
    assert_eq!(labels(2.51, 2.88), "2.5 2.6 2.7 2.8 2.9");
    assert_eq!(labels(0.5, 70.0), "0.1 1 10 100");
    assert_eq!(labels(7.0, 7.0), "0 2 4 6 8");
    assert_eq!(Scale::covering(1.0, 100.0).share(10.0), 0.5);
}

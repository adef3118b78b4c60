//! Simulated against measured cycles, as SVG with logarithmic axes.

use super::Validation;
use crate::render::count;

const LEFT: f64 = 100.0;
const TOP: f64 = 70.0;
const SIDE: f64 = 500.0;
const BOTTOM: f64 = TOP + SIDE;
const RIGHT: f64 = LEFT + SIDE;
/// Okabe and Ito's, which colour-blind readers can tell apart. The last is for every further group.
const COLOURS: [&str; 8] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999"];
const BAND: f64 = 0.2;

/// Both axes run between these powers of ten.
struct Axes {
    low: f64,
    high: f64,
}

impl Axes {
    fn offset(&self, cycles: f64) -> f64 {
        SIDE * (cycles.max(1.0).log10() - self.low) / (self.high - self.low)
    }

    fn grid(&self) -> String {
        let mut svg = String::new();
        for power in self.low as u32..=self.high as u32 {
            let (offset, label) = (self.offset(10f64.powi(power as i32)), count(10u64.saturating_pow(power)));
            let (x, y) = (LEFT + offset, BOTTOM - offset);
            svg += &format!("<path d='M{x:.1} {TOP}V{BOTTOM}M{LEFT} {y:.1}H{RIGHT}' stroke='#ddd'/>\n");
            svg += &(text(x, BOTTOM + 18.0, "middle", &label) + &text(LEFT - 6.0, y + 4.0, "end", &label));
        }
        let [above, below] =
            [1.0 + BAND, 1.0 / (1.0 - BAND)].map(|ratio| SIDE * ratio.log10() / (self.high - self.low));
        svg += &format!(
            "<path d='M{LEFT} {BOTTOM}v-{above:.1}L{:.1} {TOP}H{RIGHT}v{below:.1}L{:.1} {BOTTOM}Z' opacity='0.08'/>\n\
             <path d='M{LEFT} {BOTTOM}L{RIGHT} {TOP}' stroke='#666'/>\n",
            RIGHT - above,
            LEFT + below
        );
        svg += &text(LEFT + SIDE / 2.0, BOTTOM + 42.0, "middle", "Measured cycles");
        svg + &format!(
            "<g transform='rotate(-90)'>{}</g>\n",
            text(-TOP - SIDE / 2.0, 20.0, "middle", "Simulated cycles")
        )
    }
}

pub fn svg(validation: &Validation) -> String {
    let points: Vec<_> = validation.cases.iter().filter_map(|case| Some((case.name.as_str(), case.cycles?))).collect();
    let powers = || points.iter().flat_map(|(_, c)| [c.simulated, c.measured]).map(|n| (n.max(1) as f64).log10());
    let low = powers().reduce(f64::min).unwrap_or(0.0).floor();
    let axes = Axes { low, high: powers().fold(low + 1.0, f64::max).ceil() };

    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 650 630' width='650' font-family='sans-serif' font-size='12'>\n\
         <rect width='650' height='630' fill='white'/>\n<g font-size='15' font-weight='bold'>{}</g>\n",
        text(LEFT, 30.0, "start", &validation.title())
    );
    if let Some(errors) = &validation.all.cycles {
        let (cases, mean, median) = (points.len(), errors.mean_error_percent, errors.median_error_percent);
        let line =
            format!("Cases: {cases}. Mean error {mean:.1}%, median {median:.1}%. The band is ±{}%.", BAND * 100.0);
        svg += &text(LEFT, 52.0, "start", &line);
    }
    svg += &axes.grid();

    let groups = outermost_groups(validation);
    let colour = |index: Option<usize>| COLOURS[index.unwrap_or(groups.len()).min(COLOURS.len() - 1)];
    for (name, cycles) in points {
        let (x, y) = (LEFT + axes.offset(cycles.measured as f64), BOTTOM - axes.offset(cycles.simulated as f64));
        let fill = colour(groups.iter().position(|group| is_within(name, group)));
        let title = escape(&format!("{name}: {:+.1}%", cycles.error_percent));
        svg += &format!(
            "<circle cx='{x:.1}' cy='{y:.1}' r='3' fill='{fill}' opacity='0.7'><title>{title}</title></circle>\n"
        );
    }
    for (index, group) in groups.iter().take(COLOURS.len()).enumerate() {
        let (x, y) = (LEFT + 16.0, TOP + 18.0 * (index + 1) as f64);
        let label = if index + 1 == COLOURS.len() && groups.len() > COLOURS.len() { "others" } else { group };
        svg += &format!("<circle cx='{x}' cy='{y}' r='4' fill='{}'/>\n", colour(Some(index)));
        svg += &text(x + 10.0, y + 4.0, "start", label);
    }
    svg + "</svg>\n"
}

fn outermost_groups(validation: &Validation) -> Vec<&str> {
    let names = || validation.groups.iter().map(|group| group.name.as_str());
    names().filter(|name| !names().any(|other| is_within(name, other))).collect()
}

fn is_within(name: &str, folder: &str) -> bool {
    name.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
}

fn text(x: f64, y: f64, anchor: &str, words: &str) -> String {
    format!("<text x='{x:.1}' y='{y:.1}' text-anchor='{anchor}'>{}</text>\n", escape(words))
}

/// For an element's content. XML has no way to write most control characters.
fn escape(words: &str) -> String {
    let words = words.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ");
    words.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

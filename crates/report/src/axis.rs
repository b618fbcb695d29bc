//! Maps values to positions along an axis, with round ticks.

/// Positions run from 0 to this.
pub(crate) const SPAN: f64 = 1000.0;

/// Errors that differ by this factor get a logarithmic axis.
const MIN_LOG_SCALE_RATIO: f64 = 8.0;

#[derive(Clone)]
pub(crate) struct Axis {
    pub(crate) title: String,
    low: f64,
    high: f64,
    is_log: bool,
    /// Each tick's value and label.
    pub(crate) ticks: Vec<(f64, String)>,
}

impl Axis {
    /// A linear axis that covers `values`.
    pub(crate) fn linear(title: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        Self::with_min_step(title.into(), values, 0.0)
    }

    /// As [`Self::linear`], with ticks at whole numbers only.
    pub(crate) fn counts(title: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        Self::with_min_step(title.into(), values, 1.0)
    }

    fn with_min_step(title: String, values: impl IntoIterator<Item = f64>, min_step: f64) -> Self {
        let (low, high) = compute_extent(values);
        let margin = if high - low > 1e-9 * high.abs() {
            0.04 * (high - low)
        } else {
            (0.1 * high.abs()).max(0.5)
        };
        let (low, high) = (low - margin, high + margin);
        let raw_step = ((high - low) / 5.5).max(min_step);
        let decade = 10f64.powf(raw_step.log10().floor());
        let step = [1.0, 2.0, 5.0]
            .map(|m| m * decade)
            .into_iter()
            .find(|&step| step >= raw_step)
            .unwrap_or(10.0 * decade);
        let multiples = (low / step).ceil() as i64..=(high / step).floor() as i64;
        let ticks = multiples
            .map(|multiple| (multiple as f64 * step, format_tick(multiple as f64 * step, step)))
            .collect();
        Self { title, low, high, is_log: false, ticks }
    }

    /// A logarithmic axis of sizes, with ticks at powers of two, or at round sizes in a short range.
    pub(crate) fn sizes(title: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        let (minimum, maximum) = compute_extent(values);
        let (low, high) = (minimum.log2(), maximum.log2());
        let sizes: Vec<f64> = if high - low < 2.0 {
            let even = Self::counts("", [minimum, maximum]).ticks.into_iter().map(|(size, _)| size);
            even.filter(|size| (minimum..=maximum).contains(size)).collect()
        } else {
            let powers = low.ceil() as i32..=high.floor() as i32;
            powers.step_by(1 + (high - low) as usize / 9).map(|power| 2f64.powi(power)).collect()
        };
        let ticks = sizes.into_iter().map(|size| (size, size.to_string())).collect();
        let margin = 0.05 * (high - low).max(1.0);
        Self { title: title.into(), low: low - margin, high: high + margin, is_log: true, ticks }
    }

    /// An axis for errors. It is logarithmic if the worst would otherwise flatten the rest.
    pub(crate) fn from_errors(title: String, values: impl IntoIterator<Item = f64>) -> Self {
        let (minimum, maximum) = compute_extent(values);
        if minimum <= 0.0 || maximum < MIN_LOG_SCALE_RATIO * minimum {
            return Self::linear(title, [minimum, maximum]);
        }
        let decades = (maximum / minimum).log10();
        let multiples: &[f64] = if decades < 2.5 { &[1.0, 2.0, 5.0] } else { &[1.0] };
        let powers = minimum.log10().floor() as i32..=maximum.log10().floor() as i32;
        let powers = powers.step_by(1 + decades as usize / 7).map(|power| 10f64.powi(power));
        let ticks = powers.flat_map(|power| multiples.iter().map(move |multiple| multiple * power));
        let margin = 0.04 * (maximum / minimum).log2();
        let (low, high) = (minimum.log2() - margin, maximum.log2() + margin);
        let ticks = ticks.filter(|tick| (low..=high).contains(&tick.log2()));
        let ticks = ticks.map(|tick| (tick, format_tick(tick, tick))).collect();
        Self { title: format!("{title} (log scale)"), low, high, is_log: true, ticks }
    }

    pub(crate) fn covers(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&if self.is_log { value.log2() } else { value })
    }

    pub(crate) fn without_ticks(self) -> Self {
        Self { ticks: Vec::new(), ..self }
    }

    pub(crate) fn compute_position(&self, value: f64) -> f64 {
        let value = if self.is_log { value.log2() } else { value };
        (SPAN * (value - self.low) / (self.high - self.low)).clamp(0.0, SPAN).round()
    }
}

fn compute_extent(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let finite = values.into_iter().filter(|value| value.is_finite());
    finite
        .map(|value| (value, value))
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
        .unwrap_or((0.0, 1.0))
}

/// A tick's value, as short as its `step` allows.
fn format_tick(value: f64, step: f64) -> String {
    let decimals = |step: f64| (-step.log10().floor()).max(0.0) as usize;
    match step {
        _ if value == 0.0 => "0".into(),
        1e3..1e5 => format!("{}k", (value / 1e3).round()),
        1e5..1e9 => format!("{:.*}M", decimals(step / 1e6), value / 1e6),
        1e-4..1e3 => format!("{value:.*}", decimals(step)),
        _ => format!(
            "{value:.*e}",
            (value.abs().log10().floor() - step.log10().floor()).max(0.0) as usize
        ),
    }
}

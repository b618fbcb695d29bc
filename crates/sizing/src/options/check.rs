//! Checks the options: their ranges, their conflicts, and whether they apply.

use neurosize_common::{BadArgument, require};

use crate::dataset::Task;
use crate::mlp::{Trainer, check_cost};
use crate::stream::Mode;
use crate::{Error, Folding, Measure, Method, Options, Result, Setting, Window};

const MIN_SAMPLE_ROW_COUNT: usize = 10;

impl Options {
    /// Checks what can be checked before there is any data.
    ///
    /// # Errors
    /// If an option is out of range, conflicts with another, or has no effect with the method.
    pub fn check(&self) -> Result<()> {
        self.check_ranges()?;
        self.check_conflicts()?;
        self.check_all_apply()
    }

    pub(crate) fn check_task(&self, task: Task) -> Result<()> {
        self.check()?;
        let method = self.method.counts_per_class().then(|| Setting::new("method", self.method));
        let for_classes = method.or(self.get_balanced_setting()).or(self.get_cost_setting());
        if let Some(setting) = for_classes.filter(|_| task == Task::Regression) {
            return Err(Error::NeedsClasses(setting));
        }
        let measure = self.resolve_measure(task);
        measure.check_task(task)?;
        for (limit, Setting { name, value }) in self.list_error_limits() {
            let allowed = "a fraction under 1, such as 0.05 or 5%";
            require(limit < 1.0 || !measure.is_fraction(), name, allowed, value)?;
        }
        Ok(())
    }

    fn check_ranges(&self) -> Result<()> {
        for (limit, Setting { name, value }) in self.list_error_limits() {
            require((0.0..f64::INFINITY).contains(&limit), name, "finite and at least 0", value)?;
        }
        let layers = self.layers.unwrap_or(1);
        require((1..=2).contains(&layers), "layers", "1 or 2", layers)?;
        for (name, value, minimum) in [
            ("max_hidden", Some(self.max_hidden), layers),
            ("start", self.start, 1),
            ("sample_rows", self.sample_rows, MIN_SAMPLE_ROW_COUNT),
        ] {
            let value = value.unwrap_or(minimum);
            require(value >= minimum, name, format_args!("at least {minimum}"), value)?;
        }
        let threshold = self.threshold;
        require((0.0..1.0).contains(&threshold), "threshold", "at least 0 and under 1", threshold)?;
        let trainer = self.trainer.unwrap_or(Trainer::Lbfgs);
        let is_supported = matches!(trainer, Trainer::Adam | Trainer::Lbfgs);
        require(is_supported, "trainer", "adam or lbfgs", trainer)?;
        for (class, &cost) in &self.costs {
            let received = format!("{cost} for {class:?}");
            check_cost(cost).map_err(|error| BadArgument::new("costs", error.allowed, received))?;
        }
        if let Some(Window::Length(length)) = self.window {
            Mode::Window(length).check()?;
        }
        if let Some(horizon) = self.horizon {
            Mode::Horizon(horizon).check()?;
        }
        Ok(())
    }

    fn check_conflicts(&self) -> Result<()> {
        let limits = Vec::from_iter(self.list_error_limits().map(|(_, setting)| setting));
        let percentage = limits.last().filter(|_| self.max_error_share.is_some()).cloned();
        let (balanced, costs) = (self.get_balanced_setting(), self.get_cost_setting());
        let (measure, balancing) = (self.get_measure_setting(), Measure::BalancedErrorRate);
        let is_unbounded =
            matches!(self.resolve_measure(Task::Classification), Measure::LogLoss | Measure::Cost);
        let conflicts = [
            (limits.first().cloned(), limits.get(1).cloned(), "only one limit can apply"),
            (
                build_setting("start", self.start.filter(|&start| start > self.max_hidden)),
                Some(Setting::new("max_hidden", self.max_hidden)),
                "the search cannot start above its maximum size",
            ),
            (self.get_threshold_setting(), limits.first().cloned(), "only one limit can apply"),
            (
                balanced.clone(),
                measure.clone().filter(|_| self.measure != Some(balancing)),
                "balancing requires balanced-error",
            ),
            (
                costs.clone(),
                balanced.or(measure.clone()).filter(|_| self.is_balanced()),
                "costs replace balancing",
            ),
            (
                percentage.filter(|_| is_unbounded),
                measure.or(costs),
                "a log loss or a cost is a plain number, not a percentage",
            ),
            (
                self.get_window_setting(),
                build_setting("horizon", self.horizon),
                "a model has either a window or a horizon",
            ),
        ];
        let conflict = conflicts.into_iter().find_map(|(first, second, reason)| {
            Some(Error::Conflict { settings: [first?, second?], reason })
        });
        conflict.map_or(Ok(()), Err)
    }

    fn check_all_apply(&self) -> Result<()> {
        let method = self.method;
        let (searches, is_verified) = (method.searches(), method == Method::Verified);
        let max_hidden = Some(self.max_hidden).filter(|&size| size != Self::default().max_hidden);
        let folding = match self.folding {
            Folding::Auto => None,
            Folding::Shuffle => Some("shuffle"),
            Folding::Group(_) | Folding::Groups(_) | Folding::GroupAndTime(..) => Some("group"),
            Folding::Time(_) | Folding::Blocks => Some("time"),
            _ => Some("given"),
        };
        let settings = [
            (self.list_error_limits().next().map(|(_, setting)| setting), searches),
            (build_setting("max_hidden", max_hidden), searches),
            (build_setting("start", self.start), searches),
            (self.get_measure_setting(), searches),
            (build_setting("folding", folding), searches),
            (self.get_window_setting(), searches),
            (build_setting("horizon", self.horizon), searches),
            (build_setting("activation", self.activation), searches),
            (build_setting("max_bytes", self.max_bytes), is_verified),
            (build_setting("trainer", self.trainer), is_verified),
            (build_setting("layers", self.layers.filter(|&count| count == 2)), is_verified),
            (self.get_balanced_setting(), searches || self.always_fit),
            (self.get_cost_setting(), searches || self.always_fit),
            (self.get_threshold_setting(), method == Method::Bastian),
        ];
        let ignored =
            settings.into_iter().find_map(|(setting, applies)| setting.filter(|_| !applies));
        ignored.map_or(Ok(()), |setting| Err(Error::DoesNotApply { setting, method }))
    }

    /// `max_error` and then `max_error_share`, where they are set.
    fn list_error_limits(&self) -> impl Iterator<Item = (f64, Setting)> {
        // Rounding to `f32` keeps 0.07 from displaying as 7.000000000000001%.
        let format_percent = |fraction: f64| format!("{}%", (100.0 * fraction) as f32);
        let absolute = self.max_error.map(|limit| (limit, Setting::new("max_error", limit)));
        let relative = self
            .max_error_share
            .map(|limit| (limit, Setting::new("max_error_share", format_percent(limit))));
        absolute.into_iter().chain(relative)
    }

    fn get_balanced_setting(&self) -> Option<Setting> {
        self.balanced.then(|| Setting::new("balanced", true))
    }

    fn get_cost_setting(&self) -> Option<Setting> {
        let (class, cost) = self.costs.first_key_value()?;
        Some(Setting::new("costs", format_args!("{class}={cost}")))
    }

    fn get_measure_setting(&self) -> Option<Setting> {
        build_setting("measure", self.measure.map(<&str>::from))
    }

    fn get_threshold_setting(&self) -> Option<Setting> {
        let is_set = self.threshold != Self::default().threshold;
        is_set.then(|| Setting::new("threshold", self.threshold))
    }

    fn get_window_setting(&self) -> Option<Setting> {
        self.window.map(|window| match window {
            Window::Auto => Setting::new("window", "auto"),
            Window::Length(length) => Setting::new("window", length),
        })
    }
}

fn build_setting(name: &'static str, value: Option<impl ToString>) -> Option<Setting> {
    value.map(|value| Setting::new(name, value))
}

//! The flash, RAM and instructions that a header takes on each chip.
//!
//! Constants and buffers are counted exactly. The rest is linear in the header's
//! [features], with the coefficients of costs.csv. `cargo xtask bench footprint` fits those
//! to generated headers, so run it after a change to the templates.

mod features;

use std::collections::HashMap;
use std::sync::LazyLock;

use neurosize_dataset::Dataset;
use neurosize_mlp::{Error, Model};
use serde::Serialize;

use crate::fixed::{FixedNetwork, Precision};
use crate::layers::fold_layers;
use crate::plan::ExportPlan;
use crate::{Arithmetic, Exporter, Mcu};

/// The estimate of flash is raised by `TOTAL_MARGIN` of the total, or by `CODE_MARGIN` of the code
/// where that is less. The margin leans to an overestimate, because an underestimate breaks a
/// budget.
const TOTAL_MARGIN: f64 = 0.115;
const CODE_MARGIN: f64 = 0.35;

/// The same margin for one or two terms. The compiler unrolls their loops, which makes the code
/// size less predictable.
const UNROLLED_MARGIN: f64 = 0.19;

/// For each kind of header and feature: bytes of flash, bytes of stack and instructions, each on
/// every chip in the order of [`Mcu`].
static COSTS: LazyLock<HashMap<(&str, &str), Vec<f64>>> = LazyLock::new(|| {
    let parse_line = |line: &'static str| {
        let cells = Vec::from_iter(line.split(','));
        let costs = cells[2..].iter().map(|cell| cell.parse().expect("costs.csv holds numbers"));
        ((cells[0], cells[1]), costs.collect())
    };
    include_str!("costs.csv").lines().skip(1).map(parse_line).collect()
});

/// The costs of a feature that no measured header of its kind had, nor any with 32-bit sums.
const DEFAULT_COSTS: [f64; 9] = [20.0, 24.0, 80.0, 4.0, 8.0, 8.0, 0.0, 0.0, 0.0];

/// The footprint of one call on a chip under `gcc -Os`, with every library routine that it pulls in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Footprint {
    /// The chip.
    pub mcu: Mcu,
    /// Code and constants. It is a conservative estimate.
    pub flash_bytes: usize,
    /// A conservative estimate of the stack. There is no other RAM, except a stream's state.
    pub ram_bytes: usize,
    /// The typical number of instructions that are executed.
    pub instruction_count: usize,
}

/// The inputs of the cost model for one function. The benchmark fits costs.csv to it.
#[doc(hidden)]
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct FootprintProfile {
    kind: &'static str,
    constant_bytes: usize,
    buffer_bytes: usize,
    /// Each code fragment, with the number of times that a call runs it.
    features: Vec<(&'static str, usize)>,
    /// The additional profile of `net_push` and `net_reset`.
    stream: Option<Box<FootprintProfile>>,
}

impl FootprintProfile {
    pub(crate) fn estimate_footprint(&self, mcu: Mcu) -> Footprint {
        let parts = || [self].into_iter().chain(self.stream.as_deref());
        let features =
            parts().flat_map(|part| part.features.iter().map(|&feature| (part.kind, feature)));
        let [mut code, mut stack, mut instructions] = [0.0; 3];
        for (kind, (name, count)) in features.filter(|(_, feature)| feature.1 > 0) {
            let costs = [kind, "narrow"].into_iter().find_map(|kind| COSTS.get(&(kind, name)));
            let costs = costs.map_or(&DEFAULT_COSTS[..], Vec::as_slice);
            let get_cost = |quantity: usize| costs[3 * quantity + mcu as usize];
            code += get_cost(0);
            stack += get_cost(1);
            instructions += get_cost(2) * count as f64;
        }
        let is_unrolled = self.features.contains(&("over_two_terms", 0));
        let margin = if is_unrolled { UNROLLED_MARGIN } else { TOTAL_MARGIN };
        let total = parts().map(|part| part.constant_bytes).sum::<usize>() as f64 + code;
        Footprint {
            mcu,
            flash_bytes: (total + (margin * total).min(CODE_MARGIN * code)) as usize,
            ram_bytes: parts().map(|part| part.buffer_bytes).sum::<usize>() + stack.ceil() as usize,
            instruction_count: instructions.round() as usize,
        }
    }
}

/// Counts the flash of models that are like a given one, without checking each of them. That takes
/// about as long as reading their weights.
#[derive(Debug, Clone, Copy)]
pub struct FlashCounter {
    mcu: Mcu,
    /// `None` for floats.
    precision: Option<Precision>,
}

impl FlashCounter {
    /// For integers, this checks the `model` to choose their precision. The rows `data` replace
    /// the ranges and the intervals that a finished model has.
    ///
    /// # Errors
    /// As [`Exporter::new`] and [`Model::with_input_ranges`].
    pub fn new(
        model: Model,
        data: &Dataset,
        arithmetic: Arithmetic,
        mcu: Mcu,
    ) -> Result<Self, Error> {
        if arithmetic == Arithmetic::Float {
            return Ok(Self { mcu, precision: None });
        }
        let model = model.with_input_ranges(data, None)?;
        let exporter = Exporter::new(&model)?.with_residual_error(data)?;
        let [.., widest] = Precision::ALL;
        let precision = exporter.quantise().map_or(widest, |(network, _)| network.precision);
        Ok(Self { mcu, precision: Some(precision) })
    }

    /// An estimate of [`Footprint::flash_bytes`] for the `model`, or `usize::MAX` if its constants
    /// fit no precision.
    pub fn count_bytes(&self, model: &Model) -> usize {
        let plan = ExportPlan::new(model);
        let profile = match self.precision {
            None => Some(plan.build_profile()),
            Some(lowest) => {
                let layers = fold_layers(&plan);
                let mut precisions = Precision::ALL.into_iter().skip_while(|&it| it != lowest);
                let network = precisions.find_map(|it| FixedNetwork::new(&plan, &layers, it, None));
                network.map(|network| network.build_profile(plan.reports_classify_footprint()))
            }
        };
        profile.map_or(usize::MAX, |profile| profile.estimate_footprint(self.mcu).flash_bytes)
    }
}

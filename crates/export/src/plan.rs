//! The computation of a C header: the model, rearranged to minimise code and constants.

use std::ops::Range;

use neurosize_common::{BadArgument, require};
use neurosize_mlp::{Activation, Basis, Input, Link, Model, Output, ScaledColumn};

use crate::layout::ExportLayout;
use crate::stream::StreamPlan;

/// The code of one layer takes about as much flash as this many weights.
const LAYER_CODE_WEIGHT_COUNT: usize = 12;

/// The function that a [`Term`] applies to its z. Terms are sorted in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Curve {
    /// As [`Basis::Clipped`], with a limit of [`Basis::TAIL`].
    Clipped,
    /// z itself.
    Unbounded,
    /// |t − ⌊t⌋ − ½| − ¼ of t = z × `frequency` + `start`.
    Cycle,
    /// z, clamped between the term's `start` and `start` + 1.
    Piece,
    /// A category's 0 or 1, plus `start`.
    Category,
    /// 0, but 1 for a missing value, where all other curves are 0.
    Missing,
}

/// One input of the network, as a curve of z = (x − `centre`) × `factor`, where x is the value or
/// its logarithm. The input is the term × `gain` + `shift`, which the first layer's weights absorb.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Term {
    /// The index of the network's input.
    pub(crate) input: usize,
    /// The index of the value in the export's row.
    pub(crate) source: usize,
    pub(crate) column: ScaledColumn,
    pub(crate) curve: Curve,
    pub(crate) centre: f64,
    pub(crate) factor: f64,
    pub(crate) start: f64,
    pub(crate) frequency: f64,
    pub(crate) gain: f64,
    pub(crate) shift: f64,
}

/// How the last layer's sums become outputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum OutputKind {
    /// They are the values.
    Values,
    /// At least one is a value's logarithm or log-odds.
    Links,
    /// One sum gives the odds of two classes.
    TwoClasses,
    Softmax,
    /// Each class has a logistic unit, and they are divided by their total.
    Logistic,
}

pub(crate) struct ExportPlan<'a> {
    pub(crate) model: &'a Model,
    pub(crate) layout: ExportLayout,
    pub(crate) stream: Option<StreamPlan<'a>>,
    pub(crate) terms: Vec<Term>,
    /// The values in the row that have a sentinel, each with that sentinel.
    pub(crate) sentinels: Vec<(usize, f64)>,
    pub(crate) output_kind: OutputKind,
    /// The number of terms, the hidden layers' widths, and the number of sums in the last layer.
    /// Linear hidden layers are left out if their product is smaller.
    pub(crate) widths: Vec<usize>,
}

impl<'a> ExportPlan<'a> {
    pub(crate) fn new(model: &'a Model) -> Self {
        let (layout, encoder) = (ExportLayout::new(model), model.encoder());
        let build_term = |(index, input): (usize, &Input)| {
            Term::new(index, input, encoder.columns()[input.column], layout.sources[index])
        };
        let mut terms: Vec<Term> = encoder.inputs().iter().enumerate().map(build_term).collect();
        // Logarithms come last in the first curve and first in later ones, which keeps them adjacent.
        terms.sort_by_key(|term| {
            (term.curve, term.column.is_logarithm() == (term.curve == Curve::Clipped), term.source)
        });
        let sentinels = layout.sentinels.iter().enumerate();
        let sentinels =
            sentinels.filter_map(|(source, &sentinel)| Some((source, sentinel?))).collect();
        let output_count = layout.schema.target.outputs().len();
        let (output_kind, sum_count) = match model.network().output() {
            Output::Linear if encoder.links().iter().all(|&link| link == Link::Identity) => {
                (OutputKind::Values, output_count)
            }
            Output::Linear => (OutputKind::Links, output_count),
            Output::Softmax if output_count == 2 => (OutputKind::TwoClasses, 1),
            Output::Softmax => (OutputKind::Softmax, output_count),
            Output::Logistic => (OutputKind::Logistic, output_count),
        };
        let mut widths = [&[terms.len()], model.network().layers().widths(), &[sum_count]].concat();
        let product = vec![terms.len(), sum_count];
        if model.network().activation() == Activation::Identity
            && count_weights(&product) <= count_weights(&widths) + LAYER_CODE_WEIGHT_COUNT
        {
            widths = product;
        }
        let stream = StreamPlan::new(model, &layout);
        Self { model, layout, stream, terms, sentinels, output_kind, widths }
    }

    /// Checks that each input has the constants that [`Term::new`] assumes.
    pub(crate) fn check_encoding(&self) -> Result<(), BadArgument> {
        self.model.encoder().inputs().iter().try_for_each(|input| {
            let is_supported = match input.basis {
                Basis::Clipped { limit } => {
                    limit >= Basis::MAX_Z || (input.mean == 0.0 && limit == Basis::TAIL)
                }
                Basis::Piece { low, high } => low < high && (low..=high).contains(&input.mean),
                Basis::Category { .. } => (0.0..=1.0).contains(&input.mean),
                Basis::Cycle { .. } => input.mean == 0.25,
                Basis::Linear | Basis::Missing => true,
            };
            let received = format_args!("{input:?}");
            require(is_supported, "each input's encoding", "one that training produces", received)
        })
    }

    /// The indices of the terms whose curves lie from `first` to `last`.
    pub(crate) fn find_terms(&self, first: Curve, last: Curve) -> Range<usize> {
        self.terms.partition_point(|term| term.curve < first)
            ..self.terms.partition_point(|term| term.curve <= last)
    }

    /// The terms whose curves lie from `first` to `last`.
    pub(crate) fn get_terms(&self, first: Curve, last: Curve) -> &[Term] {
        &self.terms[self.find_terms(first, last)]
    }

    /// The terms that have a centre and a factor. They come first.
    pub(crate) fn get_scaled_terms(&self) -> &[Term] {
        self.get_terms(Curve::Clipped, Curve::Piece)
    }

    pub(crate) fn count_terms(&self, curve: Curve) -> usize {
        self.find_terms(curve, curve).len()
    }

    pub(crate) fn has_curve(&self, curve: Curve) -> bool {
        self.count_terms(curve) > 0
    }

    /// Whether the terms need a table of their sources, because they do not just follow the row.
    pub(crate) fn has_sources(&self) -> bool {
        self.terms.iter().enumerate().any(|(index, term)| term.source != index)
    }

    /// The bytes of the narrowest unsigned type that can index the row.
    pub(crate) fn count_index_bytes(&self) -> usize {
        match self.layout.features.len() {
            ..=0x100 => 1,
            0x101..=0x1_0000 => 2,
            _ => 4,
        }
    }

    /// The shortest range of terms that holds all logarithms.
    pub(crate) fn find_logarithms(&self) -> Range<usize> {
        let (terms, is_logarithm) =
            (self.get_scaled_terms(), |term: &Term| term.column.is_logarithm());
        let end = terms.iter().rposition(is_logarithm).map_or(0, |last| last + 1);
        terms.iter().position(is_logarithm).unwrap_or(0)..end
    }

    pub(crate) fn has_logarithms(&self) -> bool {
        !self.find_logarithms().is_empty()
    }

    /// Whether other terms lie between the logarithms.
    pub(crate) fn has_scattered_logarithms(&self) -> bool {
        self.terms[self.find_logarithms()].iter().any(|term| !term.column.is_logarithm())
    }

    pub(crate) fn has_link(&self, link: Link) -> bool {
        self.model.encoder().links().contains(&link)
    }

    /// Whether the targets' links differ, so that a header needs a table of them.
    pub(crate) fn has_mixed_links(&self) -> bool {
        self.model.encoder().links().windows(2).any(|pair| pair[0] != pair[1])
    }

    pub(crate) fn has_bounds(&self) -> bool {
        let transforms = self.model.encoder().target_transforms();
        transforms.iter().any(|transform| transform.minimum.or(transform.maximum).is_some())
    }

    /// Logistic neurons become tanh neurons in a header.
    pub(crate) fn has_tanh(&self) -> bool {
        matches!(self.model.network().activation(), Activation::Tanh | Activation::Logistic)
    }

    pub(crate) fn has_relu(&self) -> bool {
        self.model.network().activation() == Activation::Relu
    }

    pub(crate) fn is_classifier(&self) -> bool {
        self.model.encoder().targets().is_none()
    }

    /// Whether each class has a score that is divided by the total of all scores.
    pub(crate) fn has_normalised_outputs(&self) -> bool {
        matches!(self.output_kind, OutputKind::Softmax | OutputKind::Logistic)
    }

    /// Whether the integer function whose footprint is stated gives a class, and no probabilities.
    pub(crate) fn reports_classify_footprint(&self) -> bool {
        self.is_classifier() && self.stream.is_none()
    }

    pub(crate) fn takes_f64(&self) -> bool {
        self.layout.needs_f64.contains(&true)
    }

    /// Whether the float header scales its outputs in a step of their own, not by the weights.
    pub(crate) fn scales_outputs(&self) -> bool {
        self.output_kind == OutputKind::Links || self.layout.outputs_need_f64
    }

    pub(crate) fn count_weights(&self) -> usize {
        count_weights(&self.widths)
    }

    pub(crate) fn count_sums(&self) -> usize {
        self.widths[self.widths.len() - 1]
    }

    /// The term that the decision rule adds to each of the last layer's sums: the logarithm of its
    /// class's cost. For [`OutputKind::Logistic`] it is the factor of each probability instead, at
    /// most 1. It is empty without costs.
    pub(crate) fn compute_cost_terms(&self) -> Vec<f64> {
        let costs = self.model.class_costs().unwrap_or_default();
        let max_cost = costs.iter().copied().fold(0.0, f64::max);
        match (self.output_kind, costs) {
            (OutputKind::TwoClasses, [first, second]) => vec![(first / second).ln()],
            (OutputKind::Logistic, _) => costs.iter().map(|cost| cost / max_cost).collect(),
            _ => costs.iter().map(|cost| (cost / max_cost).ln()).collect(),
        }
    }
}

fn count_weights(widths: &[usize]) -> usize {
    widths.windows(2).map(|pair| (pair[0] + 1) * pair[1]).sum()
}

impl Term {
    /// The term for the network's `input` at `index`.
    fn new(index: usize, input: &Input, column: ScaledColumn, source: usize) -> Self {
        let mean = f64::from(input.mean);
        let linear = Self {
            input: index,
            source,
            column,
            curve: Curve::Unbounded,
            centre: column.centre + mean * column.scale,
            factor: column.scale.recip(),
            start: 0.0,
            frequency: 1.0,
            gain: input.factor.into(),
            shift: 0.0,
        };
        match input.basis {
            Basis::Clipped { limit } if limit < Basis::MAX_Z => {
                Self { curve: Curve::Clipped, ..linear }
            }
            Basis::Linear | Basis::Clipped { .. } => linear,
            Basis::Category { .. } => Self { curve: Curve::Category, start: -mean, ..linear },
            Basis::Piece { low, high } => {
                let length = f64::from(high) - f64::from(low);
                Self {
                    curve: Curve::Piece,
                    factor: linear.factor / length,
                    start: (f64::from(low) - mean) / length,
                    gain: linear.gain * length,
                    ..linear
                }
            }
            Basis::Cycle { frequency, phase } => Self {
                curve: Curve::Cycle,
                centre: column.centre,
                start: phase.into(),
                frequency: frequency.into(),
                ..linear
            },
            Basis::Missing => Self { curve: Curve::Missing, shift: -mean * linear.gain, ..linear },
        }
    }
}

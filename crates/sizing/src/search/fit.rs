//! Training one network on one training set, in warm-started steps.

use std::sync::Arc;

use ndarray::Array2;
use neurosize_export::FlashCounter;

use super::candidate::Candidate;
use super::constants::*;
use super::folds::{Folds, TrainingSet};
use crate::dataset::Dataset;
use crate::mlp::{Encoder, Job, Model, Network, Recipe, Samples, Stop, Trained, merge_networks};
use crate::{Measure, Options, Result, Stage};

/// One training run. It starts from the result of the step before, or from random weights.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Step {
    pub(super) candidate: Candidate,
    pub(super) inputs: InputFilter,
    /// The one target that it trains a separate network for, if it does not train for all.
    pub(super) target: Option<usize>,
}

/// Which of the previous step's inputs a step keeps. Each training set ranks its own.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum InputFilter {
    All,
    /// All but the least salient, which together have this fraction of the salience.
    DropSalience(f64),
    /// At most this many of the most salient.
    MaxCount(usize),
    /// The most salient that fit in this many bytes of flash.
    FitBytes(usize),
}

/// A trained network, with its encoded training rows.
#[derive(Clone)]
pub(super) struct Fit {
    pub(super) samples: Arc<Samples>,
    pub(super) network: Network,
    /// The final training loss, with the penalty.
    objective: f64,
    /// The recipe under which training converged or had a full run, if it did.
    finished_under: Option<Recipe>,
}

impl Fit {
    /// One network with a block for each of `parts`, which were trained on the targets of `data`.
    pub(super) fn merge(parts: &[Self], data: &Dataset, options: &Options) -> Result<Self> {
        let networks = parts.iter().map(|part| (&**part.samples.encoder(), &part.network));
        let (encoder, network) = merge_networks(&Vec::from_iter(networks), data.schema())?;
        let samples = encode_rows(data, encoder.into(), options)?.into();
        let objective = parts.iter().map(|part| part.objective).sum();
        Ok(Self { samples, network, objective, finished_under: None })
    }

    pub(super) fn predict(&self, data: &Dataset) -> Result<Array2<f64>> {
        Ok(Samples::encoded(data, self.samples.encoder().clone())?.predict(&self.network)?)
    }

    /// The network with its encoder, its class costs and its stream.
    pub(super) fn build_model(&self, folds: &Folds) -> Result<Model> {
        folds.complete_model(self.samples.model(self.network.clone())?)
    }

    /// The counter for networks like this one, at the precision that its error on `data` needs.
    pub(super) fn build_flash_counter(
        &self,
        data: &Dataset,
        folds: &Folds,
    ) -> Result<FlashCounter> {
        let (model, options) = (self.build_model(folds)?, folds.options);
        Ok(FlashCounter::new(
            model,
            data,
            options.mcu.choose_arithmetic(options.fixed),
            options.mcu,
        )?)
    }

    pub(super) fn count_flash_bytes(&self, counter: FlashCounter, folds: &Folds) -> usize {
        count_flash_bytes(Model::new(self.samples.encoder(), self.network.clone()), counter, folds)
    }

    /// The ascending indices of the network's inputs that `filter` keeps.
    fn filter_inputs(
        &self,
        filter: InputFilter,
        data: &Dataset,
        folds: &Folds,
    ) -> Result<Vec<usize>> {
        let mut kept = match filter {
            InputFilter::All => (0..self.network.inputs()).collect(),
            InputFilter::DropSalience(fraction) => self.drop_inputs(fraction),
            InputFilter::MaxCount(count) => {
                self.rank_inputs().into_iter().take(count).map(|input| input.0).collect()
            }
            InputFilter::FitBytes(max_bytes) => {
                self.fit_inputs(max_bytes, self.build_flash_counter(data, folds)?, folds)
            }
        };
        kept.sort_unstable();
        Ok(kept)
    }

    /// The inputs that remain without the least salient, which have at most `fraction` of the salience.
    fn drop_inputs(&self, fraction: f64) -> Vec<usize> {
        let mut ranked = self.rank_inputs();
        let mut budget = fraction * ranked.iter().map(|input| input.1).sum::<f64>();
        while let [_, .., (_, salience)] = ranked[..]
            && salience <= budget
        {
            budget -= salience;
            ranked.pop();
        }
        ranked.into_iter().map(|(input, _)| input).collect()
    }

    /// Each input's index and salience, the most salient first.
    fn rank_inputs(&self) -> Vec<(usize, f64)> {
        let saliences =
            self.network.compute_saliences(&self.samples).expect("it was trained on them");
        let mut ranked = Vec::from_iter(saliences.into_iter().enumerate());
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked
    }

    /// The most salient inputs that fit in `max_bytes` or, if none does, the smallest one.
    fn fit_inputs(&self, max_bytes: usize, counter: FlashCounter, folds: &Folds) -> Vec<usize> {
        let count_bytes = |inputs: &[usize]| {
            let network =
                self.network.with_inputs(&Vec::from_iter(inputs.iter().copied().map(Some)));
            count_flash_bytes(
                Model::new(&self.samples.encoder().select(inputs), network),
                counter,
                folds,
            )
        };
        let mut kept = Vec::new();
        // A less salient input may fit where a more salient one needs too much code.
        for (input, _) in self.rank_inputs() {
            let position = kept.partition_point(|&other| other < input);
            kept.insert(position, input);
            if count_bytes(&kept) > max_bytes {
                kept.remove(position);
            }
        }
        if kept.is_empty() {
            kept.extend((0..self.network.inputs()).min_by_key(|&input| count_bytes(&[input])));
        }
        kept
    }
}

fn count_flash_bytes(model: Model, counter: FlashCounter, folds: &Folds) -> usize {
    folds.complete_model(model).map_or(usize::MAX, |model| counter.count_bytes(&model))
}

/// Encodes rows to train on, with the loss and the class weights that the measure calls for.
pub(crate) fn encode_rows(
    data: &Dataset,
    encoder: Arc<Encoder>,
    options: &Options,
) -> Result<Samples> {
    let samples = Samples::encoded(data, encoder)?;
    Ok(match options.resolve_measure(data.task()) {
        Measure::BalancedErrorRate => samples.balanced(),
        Measure::Mae => samples.with_absolute_loss(),
        _ => samples,
    })
}

/// Trains `steps` in order on `train`, starting from `start` or from random weights.
pub(super) fn train_steps(
    steps: &[Step],
    start: Option<&Fit>,
    train: &TrainingSet,
    folds: &Folds,
) -> Result<Fit> {
    if start.is_none() && steps[0].target.is_some() {
        let train_part = |steps: &[Step]| {
            let data = train.data.select_target(steps[0].target.expect("every step has one"))?;
            let steps = Vec::from_iter(steps.iter().map(|&step| Step { target: None, ..step }));
            train_steps(&steps, None, &TrainingSet::new(data, train.seed), folds)
        };
        let parts = steps.chunk_by(|a, b| a.target == b.target).map(train_part);
        return Fit::merge(&parts.collect::<Result<Vec<_>>>()?, &train.data, folds.options);
    }
    // Consecutive steps of one candidate are one longer run.
    let mut runs =
        steps.chunk_by(|a, b| a.candidate == b.candidate && b.inputs == InputFilter::All);
    let train_run = |fit: Option<Fit>, run: &[Step]| {
        train_run(run[0], run.len(), fit.as_ref(), train, folds).map(Some)
    };
    Ok(runs.try_fold(start.cloned(), train_run)?.expect("there is a step or a start"))
}

fn train_run(
    step: Step,
    step_count: usize,
    previous: Option<&Fit>,
    train: &TrainingSet,
    folds: &Folds,
) -> Result<Fit> {
    let Candidate { encoding, layers, recipe, initial_scale } = step.candidate;
    let kept = previous.map(|fit| fit.filter_inputs(step.inputs, &train.data, folds));
    let previous = previous.zip(kept.transpose()?);
    let samples = match &previous {
        Some((fit, kept))
            if (kept.len(), train.data.rows()) == (fit.network.inputs(), fit.samples.rows()) =>
        {
            let is_finished = fit.finished_under == Some(recipe) || step.inputs != InputFilter::All;
            if is_finished && fit.network.layers() == layers {
                return Ok((*fit).clone());
            }
            fit.samples.clone()
        }
        Some((fit, kept)) => {
            encode_rows(&train.data, fit.samples.encoder().select(kept).into(), folds.options)?
                .into()
        }
        None => encode_rows(&train.data, encoding.fit_encoder(train, folds).into(), folds.options)?
            .into(),
    };
    let seed = train.seed.wrapping_add((layers.neurons() as u64) << 48);
    if let Some(scaler) = samples.encoder().targets().filter(|_| folds.is_naive()) {
        let zeros =
            scaler.means().iter().zip(scaler.scales()).map(|(mean, scale)| (-mean / scale) as f32);
        let network = Job::random(&samples, layers, &recipe, seed)?.network;
        let network = network.with_constant_sums(&Vec::from_iter(zeros));
        return Ok(Fit { samples, network, objective: 0.0, finished_under: Some(recipe) });
    }
    let train_network = |network: Network, step_count: usize| -> Result<Fit> {
        let mut run = recipe;
        run.stopping.max_epochs *= step_count;
        let progress = |done| (folds.watcher)(Stage::Trying(layers.neurons()), done);
        let Trained { network, outcome, .. } =
            Job { samples: &samples, network, seed }.train(&run, &progress)?;
        let is_finished = outcome.stop == Stop::Converged || step_count >= FULL_RUN_STEP_COUNT;
        Ok(Fit {
            samples: samples.clone(),
            network,
            objective: outcome.loss,
            finished_under: is_finished.then_some(recipe),
        })
    };
    let train_from_scratch = |step_count| {
        let network = Job::random(&samples, layers, &recipe, seed)?.network;
        train_network(network.sharpened(initial_scale), step_count)
    };
    // A user who names a trainer will train from random weights in one run, so the folds do too.
    if folds.options.trainer.is_some() {
        return train_from_scratch(FULL_RUN_STEP_COUNT);
    }
    let Some((parent, kept)) = previous else { return train_from_scratch(step_count) };
    let network = parent.network.with_inputs(&Vec::from_iter(kept.into_iter().map(Some)));
    let warm = train_network(network.resized(layers, &samples, seed)?, step_count)?;
    // An input that other training sets can spare may be essential in this one.
    if matches!(step.inputs, InputFilter::DropSalience(_) | InputFilter::MaxCount(_))
        && warm.objective > MAX_LOSS_FACTOR_OF_DROP * parent.objective
    {
        return Ok(parent.clone());
    }
    // Pruning that multiplies the training loss may have led to a poor local minimum.
    if layers == parent.network.layers() || warm.objective < STEP_FACTOR * parent.objective {
        return Ok(warm);
    }
    let cold = train_from_scratch(FULL_RUN_STEP_COUNT / 2)?;
    Ok(if cold.objective < warm.objective { cold } else { warm })
}

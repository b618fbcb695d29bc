//! Small trained models that together cover every code path of the exports.

use ndarray::Array2;
use ndarray_rand::rand::seq::IndexedRandom;
use ndarray_rand::rand::{Rng, SeedableRng};
use ndarray_rand::rand_distr::StandardNormal;
use neurosize_mlp::dataset::{Dataset, Feature, Kind, Schema, Target, Targets};
use neurosize_mlp::{
    Activation, Encoder, InputRole, Job, Link, Model, Samples, TrainOptions, Trainer,
};
use rand_chacha::ChaCha8Rng;

const ROW_COUNT: usize = 500;

#[derive(Debug, Clone, Copy)]
pub(crate) enum TargetKind {
    Classes(usize),
    /// Three classes, by the papers' trainer.
    BackpropClasses,
    /// Two targets, around this mean.
    Values(f64),
    /// A target for each of these links, with bounds: censored, non-negative, and a fraction.
    Links(&'static [Link]),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum InputSet {
    /// Plain standardisation, as in format 1.
    Standard,
    /// Clipped numbers and categories, in the order of the row.
    Plain,
    /// States and missing-value indicators too.
    Robust,
    /// Unbounded numbers, and their logarithms where they have one.
    Unbounded,
    /// Inputs of every role, but not every input.
    Expanded,
}

/// The first `columns` of: a number, a skewed number with missing values, a few categories with
/// missing values, a number with a sentinel, many categories, days, and seconds since 1970.
pub(crate) fn build_dataset(columns: usize, target_kind: TargetKind) -> Dataset<'static> {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let (mut values, mut signal) = (Array2::zeros((ROW_COUNT, 7)), Vec::new());
    for (index, mut row) in values.outer_iter_mut().enumerate() {
        let [a, b, c, noise] = [(); 4].map(|()| random.sample::<f64, _>(StandardNormal));
        let [colour, town, day] =
            [3, 40, 900].map(|count| f64::from(random.random_range(0..count)));
        let second = f64::from(random.random_range(0..900_000));
        let replace_some = |every, other, value| if index % every == 3 { other } else { value };
        row.assign(&ndarray::aview1(&[
            50.0 + 10.0 * a,
            replace_some(17, f64::NAN, 0.001 * b.exp()),
            replace_some(23, f64::NAN, colour),
            replace_some(11, -200.0, 20.0 + c),
            town,
            3000.0 + day,
            1.7e9 + second,
        ]));
        let waves = (day / 58.1).sin() + (second / 13_751.0).sin();
        signal.push(a.abs() + 0.5 * b + 0.5 * colour + 0.3 * c + 0.3 * waves + 0.1 * noise - 1.3);
    }
    let names =
        |start: &str, count| Vec::from_iter((0..count).map(|index| format!("{start}{index}")));
    let category =
        |start, count| serde_json::json!({"kind": "category", "categories": names(start, count)});
    let (number, date) =
        (serde_json::json!({"kind": "number"}), serde_json::json!({"kind": "date"}));
    let kinds = [&number, &number, &category("c", 3), &number, &category("t", 40), &date, &number];
    let feature = |(name, kind): (String, &serde_json::Value)| Feature {
        name,
        kind: serde_json::from_value::<Kind>(kind.clone()).unwrap(),
    };
    let features = names("x", columns).into_iter().zip(kinds).map(feature).collect();
    let classes = |count: usize| {
        let label = |signal: &f64| ((signal + count as f64 / 2.0) as usize).min(count - 1);
        let target = Target::Classification { name: "y".into(), classes: names("class", count) };
        (target, Targets::Classes(signal.iter().map(label).collect()))
    };
    let numbers = |count, value: &dyn Fn(f64, usize) -> f64| {
        let values =
            Array2::from_shape_fn((ROW_COUNT, count), |(row, index)| value(signal[row], index));
        (Target::Regression { names: names("y", count) }, Targets::Values(values))
    };
    let (target, targets) = match target_kind {
        TargetKind::Classes(count) => classes(count),
        TargetKind::BackpropClasses => classes(3),
        TargetKind::Values(mean) => {
            numbers(2, &|signal, index| mean + signal * [30.0, -0.5][index])
        }
        TargetKind::Links(links) => numbers(links.len(), &|signal, index| match links[index] {
            Link::Identity => 7.0 * signal.clamp(-0.5, 1.5),
            Link::Log => 1e5 * signal.exp(),
            Link::Logit => 1.0 / (1.0 + (-2.0 * signal).exp()),
        }),
    };
    let schema = Schema { features, ..Schema::unnamed(columns, target) };
    let values = values.slice(ndarray::s![.., ..columns]).to_owned();
    Dataset::from_values(schema, values, targets).unwrap()
}

pub(crate) fn train_model(
    data: &Dataset,
    target_kind: TargetKind,
    inputs: InputSet,
    activation: Activation,
    hidden: &str,
) -> Model {
    let all = if inputs == InputSet::Standard {
        Encoder::standard(data)
    } else {
        Encoder::expanded(data)
    };
    let is_kept = |&index: &usize| match (all.roles()[index], inputs) {
        (_, InputSet::Standard) => true,
        (_, InputSet::Expanded) => index % 5 != 4,
        (InputRole::Bounded, InputSet::Unbounded)
        | (InputRole::Missing | InputRole::State, InputSet::Plain) => false,
        (InputRole::Unbounded | InputRole::UnboundedLogarithm, InputSet::Unbounded) => true,
        (role, _) => role.is_robust(),
    };
    let mut encoder = all.select(&Vec::from_iter((0..all.inputs().len()).filter(is_kept)));
    if let TargetKind::Links(links) = target_kind {
        encoder = encoder.with_links(data, links);
        assert_eq!(encoder.links(), links);
    }
    let options = TrainOptions {
        trainer: matches!(target_kind, TargetKind::BackpropClasses).then_some(Trainer::Backprop),
        activation: Some(activation),
        epochs: Some(60),
        ..TrainOptions::default()
    };
    let (samples, recipe) = (
        Samples::encoded(data, encoder.into()).unwrap(),
        options.recipe(data.task(), ROW_COUNT).unwrap(),
    );
    let job = Job::random(&samples, hidden.parse().unwrap(), &recipe, 0).unwrap();
    let model = samples.model(job.train(&recipe, &|_| true).unwrap().network).unwrap();
    model.with_input_ranges(data, None).unwrap()
}

/// Each model with its training rows.
pub(crate) fn train_models() -> Vec<(Dataset<'static>, Model)> {
    use Activation::{Identity, Logistic, Relu, Tanh};
    use InputSet::{Expanded, Plain, Robust, Standard, Unbounded};
    let model = |(columns, target_kind, inputs, activation, hidden)| {
        let data = build_dataset(columns, target_kind);
        let model = train_model(&data, target_kind, inputs, activation, hidden);
        (data, model)
    };
    let designs = [
        (1, TargetKind::Classes(2), Plain, Tanh, "1"),
        (3, TargetKind::Classes(2), Plain, Relu, "3"),
        (4, TargetKind::Classes(4), Robust, Tanh, "5"),
        (6, TargetKind::Classes(3), Expanded, Relu, "6,4"),
        (3, TargetKind::BackpropClasses, Standard, Logistic, "4"),
        (2, TargetKind::Values(0.0), Standard, Identity, "2"),
        (5, TargetKind::Values(100.0), Robust, Logistic, "4,3"),
        (7, TargetKind::Values(1.7e9), Expanded, Tanh, "5"),
        (6, TargetKind::Links(&[Link::Log]), Expanded, Tanh, "4,2"),
        (2, TargetKind::Links(&[Link::Log]), Unbounded, Identity, "1"),
        (4, TargetKind::Links(&[Link::Logit]), Unbounded, Relu, "3"),
        (3, TargetKind::Links(&[Link::Identity]), Plain, Relu, "3"),
        (4, TargetKind::Links(&[Link::Logit, Link::Identity, Link::Log]), Expanded, Tanh, "4"),
    ];
    designs.map(model).into()
}

/// A model of a random design, with its training rows. A third of the classifiers have costs.
pub(crate) fn generate_model(seed: u64) -> (Dataset<'static>, Model) {
    use Activation::{Identity, Logistic, Relu, Tanh};
    use InputSet::{Expanded, Plain, Robust, Standard, Unbounded};
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let goals = [
        TargetKind::Classes(2),
        TargetKind::Classes(5),
        TargetKind::BackpropClasses,
        TargetKind::Values(-40.0),
        TargetKind::Links(&[Link::Log]),
        TargetKind::Links(&[Link::Identity, Link::Logit]),
    ];
    let (target_kind, inputs) =
        (goals[seed as usize % 6], [Standard, Plain, Robust, Unbounded, Expanded]);
    let activation = *[Tanh, Tanh, Relu, Logistic, Identity].choose(&mut random).unwrap();
    let hidden = ["1", "2", "7", "3,2"].choose(&mut random).unwrap();
    let (activation, hidden) = if matches!(target_kind, TargetKind::BackpropClasses) {
        (Logistic, "3")
    } else {
        (activation, *hidden)
    };
    let data = build_dataset(random.random_range(1..=7), target_kind);
    let model = train_model(&data, target_kind, inputs[seed as usize % 5], activation, hidden);
    let class_count = model.schema().target.outputs().len();
    if model.encoder().targets().is_some() || seed % 18 >= 6 {
        return (data, model);
    }
    let costs = (0..class_count).map(|_| random.random_range(0.2..9.0)).collect();
    (data, model.with_class_costs(costs).unwrap())
}

/// The columns of `data` that the `model` uses.
pub(crate) fn select_values(data: &Dataset, model: &Model) -> Array2<f64> {
    model.select_features(data.values()).unwrap().into_owned()
}

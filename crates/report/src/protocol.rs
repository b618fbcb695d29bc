//! How an answer was reached, for someone who will repeat or cite it.

use neurosize_common::format_count;
use neurosize_sizing::dataset::Task;
use neurosize_sizing::mlp::{Link, Optimizer, Recipe, Schedule};
use neurosize_sizing::{
    Measure, Method, ModelRecipe, Resampling, Sizing, TargetBlock, Verification,
};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The description of an encoding names at most this many columns of each kind.
const MAX_NAMED_COLUMN_COUNT: usize = 16;

/// The version, method, seed, folds and recipe behind a `sizing`, each under its topic.
pub fn protocol(sizing: &Sizing) -> Vec<(&'static str, String)> {
    let mut lines = vec![
        ("Version", format!("neurosize {VERSION}")),
        ("Method", sizing.method.to_string()),
        ("Seed", sizing.seed.to_string()),
    ];
    if let Some(verification) = &sizing.verification {
        lines.push(("Start", format_count(verification.start, "neuron")));
        lines.push(("Folds", describe_folds(sizing, verification)));
    }
    if let Some(recipe) = &sizing.recipe {
        lines.extend([
            ("Encoding", describe_encoding(recipe)),
            ("Recipe", describe_training(recipe)),
        ]);
    }
    lines
}

/// A paragraph for the methods section of a paper.
pub(crate) fn write_methods_paragraph(sizing: &Sizing) -> String {
    let (method, seed) = (sizing.method, sizing.seed);
    let mut text = format!(
        "The hidden size was chosen with neurosize {VERSION} (method {method}, seed {seed}) on {} \
         with {}.",
        format_count(sizing.rows, "row"),
        format_count(sizing.features.len(), "input column"),
    );
    if let Some(stream) = &sizing.stream {
        text += &format!(
            " They were built from {}. {}",
            format_count(stream.sample_count, "sample"),
            stream.describe()
        );
    }
    let neurons = format_count(sizing.hidden, "hidden neuron");
    let (Some(verification), Some(recipe), Some(weights), Some(score)) =
        (&sizing.verification, &sizing.recipe, sizing.weights, sizing.score())
    else {
        return format!("{text} The result is {neurons}. {}", sizing.reason);
    };
    let notation = verification.notation();
    let (loss, measure) = (verification.loss, notation.name());
    let rule = match verification.max_error {
        _ if verification.unlimited.is_some() => {
            format!("the one with the lowest held-out {loss} within a budget of flash memory")
        }
        Some(maximum) if verification.reached == Some(true) => {
            let is_regression = sizing.task == Task::Regression;
            let margin = if is_regression { " with two standard errors to spare" } else { "" };
            format!(
                "the smallest whose held-out {measure} reached {}{margin}",
                notation.format_error(maximum)
            )
        }
        _ if method == Method::Bastian => {
            format!(
                "the smallest whose held-out {loss} was within the threshold of the best (Bastian, 1994)"
            )
        }
        _ => format!("the size with the lowest smoothed held-out {loss} plus a size penalty"),
    };
    text += &format!(
        " Networks were compared by cross-validation in {}, and {rule} was kept.",
        describe_folds(sizing, verification)
    );
    if let [minimum, maximum] = sizing.hidden_range
        && minimum < maximum
    {
        text += &format!(
            " A 90% interval for the size that another seed or sample would select is {minimum} to {maximum} neurons."
        );
    }
    let layers = match *sizing.layers.widths() {
        [first, second] => format!("two layers of {first} and {second}"),
        _ => "one layer".into(),
    };
    text += &format!(
        " The network has {neurons} in {layers} and {weights} weights, and uses {}, encoded as follows: {}. It was trained with {}.",
        format_count(sizing.importance.len(), "column"),
        describe_encoding(recipe),
        describe_training(recipe),
    );
    let scale = if verification.is_relative { " of each target's standard deviation" } else { "" };
    let correction = match verification.measure {
        Measure::MaxError => "",
        _ => ", corrected for the selection by the bootstrap of Tsamardinos et al. (2018),",
    };
    text + &format!(
        " Its cross-validated {measure}{correction} is {}{scale} (± one standard error), against \
         {} for {} regression.",
        notation.format_score(score),
        notation.format_error(verification.linear.error),
        if sizing.task == Task::Classification { "logistic" } else { "linear" },
    )
}

fn describe_folds(sizing: &Sizing, verification: &Verification) -> String {
    let kind = match &sizing.resampling {
        Some(Resampling::Stratified { copies: 0 }) => "random folds".into(),
        Some(Resampling::Stratified { .. }) => "random folds that keep duplicates together".into(),
        Some(Resampling::Grouped { column: Some(column), .. }) => {
            format!("folds grouped by {column:?}")
        }
        Some(Resampling::Grouped { .. }) => "grouped folds".into(),
        Some(Resampling::Forward { column: Some(column) }) => {
            format!("folds that run forward in {column:?}")
        }
        Some(Resampling::Forward { .. }) => "folds that run forward through the file".into(),
        Some(Resampling::ForwardByClass) => "folds that run forward within each class".into(),
        _ => "given folds".into(),
    };
    let sample = if verification.rows < sizing.rows {
        format!(", on a sample of {} rows", verification.rows)
    } else {
        String::new()
    };
    // A large table uses only some of its folds, and forward folds overlap, so the count tells more.
    let repeat =
        if verification.repeated_folds > 0 { ", repeated on a second shuffle" } else { "" };
    format!(
        "{} {kind}{sample} ({} held-out predictions){repeat}",
        verification.folds, verification.held_out
    )
}

/// Each kind of input, with its columns or, if they are many, their number.
fn describe_encoding(recipe: &ModelRecipe) -> String {
    let describe_kind = |(kind, columns): (_, &Vec<String>)| match columns.len() {
        ..=MAX_NAMED_COLUMN_COUNT => format!("{kind} ({})", columns.join(", ")),
        count => format!("{kind} ({count} columns)"),
    };
    Vec::from_iter(recipe.encoding.iter().map(describe_kind)).join("; ")
}

/// The loss of the classes, or the loss and the link of each regression target in order.
fn describe_losses(recipe: &ModelRecipe) -> String {
    let describe_loss = |(index, loss)| match recipe.links.get(index) {
        None | Some(Link::Identity) => format!("{loss}"),
        Some(link) => format!("{loss} with a {link} link"),
    };
    let mut losses = Vec::from_iter(recipe.losses.iter().enumerate().map(describe_loss));
    if losses.iter().all(|loss| *loss == losses[0]) {
        losses.truncate(1);
    }
    losses.join(" / ")
}

fn describe_training(recipe: &ModelRecipe) -> String {
    let ModelRecipe { activation, optimizer, penalty, stopping, .. } = *recipe;
    let losses = describe_losses(recipe);
    if recipe.blocks.is_empty() {
        return describe_run(Recipe { activation, optimizer, penalty, stopping }, &losses);
    }
    let describe_block = |block: &TargetBlock| {
        let run = describe_run(block.recipe, &format!("layers of {}", block.layers));
        format!("{}: {run}", block.target)
    };
    let blocks = Vec::from_iter(recipe.blocks.iter().map(describe_block)).join("; ");
    format!("{losses}, and a separate search for each target ({blocks})")
}

/// The settings of one training run, with a `detail` after the activation.
fn describe_run(recipe: Recipe, detail: &str) -> String {
    let Recipe { activation, optimizer, penalty, stopping } = recipe;
    let optimizer = match optimizer {
        Optimizer::Lbfgs => "L-BFGS".into(),
        Optimizer::LevenbergMarquardt if penalty.is_bayesian => {
            "Levenberg–Marquardt with Bayesian regularization".into()
        }
        Optimizer::LevenbergMarquardt => "Levenberg–Marquardt".into(),
        Optimizer::Backprop { learning_rate, .. } => {
            format!("backpropagation (rate {learning_rate})")
        }
        Optimizer::Adam { batch, learning_rate, schedule } => {
            let schedule = match schedule {
                Schedule::Cosine => " with cosine decay",
                Schedule::HalveOnPlateau => " halved on plateaus",
                _ => "",
            };
            format!("Adam (batches of {batch}, rate {learning_rate}{schedule})")
        }
    };
    let settings = [
        ("weight decay", penalty.weight_decay),
        ("output decay", penalty.output_decay),
        ("group lasso", penalty.group_lasso),
        ("stopping tolerance", stopping.tolerance.unwrap_or(0.0)),
        ("early stopping on a fraction of", stopping.early_stopping.unwrap_or(0.0)),
    ];
    let settings = settings
        .iter()
        .skip(if penalty.is_bayesian { 3 } else { 0 })
        .filter(|(_, value)| *value > 0.0);
    let settings: String =
        settings.map(|(name, value)| format!(", {name} {}", format_significant(*value))).collect();
    format!(
        "{activation} activation, {detail}, {optimizer} for at most {} epochs{settings}",
        stopping.max_epochs
    )
}

/// At most three significant digits.
fn format_significant(value: f64) -> String {
    let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    if rounded > 0.0 && rounded < 1e-4 { format!("{rounded:e}") } else { rounded.to_string() }
}

//! The answer in words. The terminal, the report and the notebook all show these sentences.

use neurosize_common::{format_count, truncate_middle};

use crate::dataset::Task;
use crate::mlp::{Activation, Link};
use crate::validation::format_percent;
use crate::{InputKind, Measure, Method, NaiveScore, Note, Sizing, Verdict, Verification};

/// A sentence names at most this many columns.
const MAX_NAMED_COLUMN_COUNT: usize = 4;

/// It truncates a column's name to this many characters.
const MAX_NAME_LENGTH: usize = 28;

impl Sizing {
    /// The answer as a few lines of a topic and its sentences: the network, why it has this size,
    /// the error to expect, how simpler models compare, and the columns that matter.
    pub fn findings(&self) -> Vec<(&'static str, String)> {
        let mut lines = Vec::from_iter(describe_network(self).map(|text| ("Network", text)));
        lines.extend(self.stream.iter().map(|stream| ("Stream", stream.describe())));
        match &self.verification {
            None => lines.push(("Size", self.reason.clone())),
            Some(verification) => {
                lines.extend(describe_verification(self, verification));
                lines.extend(describe_decisions(verification).map(|text| ("Classes", text)));
                // Without skill, the order of the columns is random.
                let columns =
                    (verification.verdict != Verdict::NoSkill).then(|| describe_columns(self));
                lines.extend(columns.map(|text| ("Columns", text)));
            }
        }
        lines
    }
}

pub(crate) fn describe_answer(sizing: &Sizing) -> String {
    match &sizing.verification {
        Some(verification) => {
            describe_verification(sizing, verification).map(|(_, text)| text).join(" ")
        }
        None => describe_estimate(sizing.method),
    }
}

fn describe_estimate(method: Method) -> String {
    let source = match method {
        Method::UpperBound => "is one neuron for each row".into(),
        Method::Pieces => "comes from the linear pieces that the target needs".into(),
        Method::Fuzzy => "is the number of fuzzy clusters with the best validity".into(),
        _ => format!("adds up each class's clusters under the {method} rule"),
    };
    format!("This {source}. It is an estimate: no network was tested.")
}

fn describe_verification(
    sizing: &Sizing,
    verification: &Verification,
) -> [(&'static str, String); 3] {
    [
        ("Size", describe_selection(sizing, verification)),
        ("Error", describe_error(sizing, verification)),
        ("Compared", describe_baselines(sizing, verification)),
    ]
}

fn describe_network(sizing: &Sizing) -> Option<String> {
    let neuron = match sizing.recipe.as_ref()?.activation {
        Activation::Identity => "linear neuron".into(),
        activation => format!("{activation} neuron"),
    };
    let layers = match *sizing.layers.widths() {
        [first, second] => format!("Two layers, of {first} and {}", format_count(second, &neuron)),
        _ => format!("One layer of {}", format_count(sizing.hidden, &neuron)),
    };
    let blocks = sizing.recipe.iter().flat_map(|recipe| &recipe.blocks);
    let blocks = blocks
        .map(|block| format!("{} ({})", truncate_name(&block.target), block.layers.neurons()));
    let blocks = match format_list(blocks.collect()) {
        list if list.is_empty() => list,
        list => format!(" Each target has its own neurons: {list}."),
    };
    let bytes = sizing.bytes.map_or(String::new(), |bytes| format!(", and {bytes} bytes as C"));
    Some(format!("{layers}: {} weights{bytes}.{blocks}", sizing.weights?))
}

fn describe_selection(sizing: &Sizing, verification: &Verification) -> String {
    let notation = verification.notation();
    // A fraction of one target's deviation has been turned into that target's units.
    let fraction = verification
        .max_error_share
        .filter(|_| sizing.task == Task::Regression && !verification.is_relative);
    let fraction = fraction.map_or(String::new(), |fraction| {
        format!(" ({} of the target's deviation)", format_percent(fraction))
    });
    let describe_limit = |max_error| match verification.measure {
        Measure::Auc => format!("an AUC of {}", notation.format_error(max_error)),
        measure => {
            format!("the maximum {measure} of {}{fraction}", notation.format_error(max_error))
        }
    };
    if let Some(unlimited) = &verification.unlimited {
        let missed = verification.max_error.filter(|_| verification.reached == Some(false));
        let missed = missed.map_or(String::new(), |max_error| {
            format!(" It misses {}.", describe_limit(max_error))
        });
        return format!(
            "This is the best that fits the byte budget.{missed} Without it, the {} would be {}, with {}.",
            notation.name(),
            notation.format_error(unlimited.score.error),
            format_count(unlimited.weights, "weight")
        );
    }
    let limit = sizing.notes.iter().find_map(|note| match note {
        Note::LargestSize { max_hidden } => Some(*max_hidden),
        _ => None,
    });
    let default_reason = match sizing.method {
        _ if limit == Some(sizing.hidden) => "This is the largest size allowed.",
        Method::Bastian => {
            "This is the smallest that loses no more information than the threshold."
        }
        _ if limit.is_some() => {
            "The larger sizes allowed lower the validation loss too little to justify them."
        }
        _ => "More neurons lower the validation loss too little to justify them.",
    };
    let margin =
        if sizing.task == Task::Regression { " with two standard errors to spare" } else { "" };
    let test = match (verification.max_error, verification.reached) {
        (Some(max_error), Some(true)) => {
            format!("This is the smallest that reaches {}{margin}.", describe_limit(max_error))
        }
        (Some(max_error), _) => format!(
            "No size tried reaches {}{}; the closest had {}. {default_reason}",
            describe_limit(max_error),
            if verification.closest <= max_error { margin } else { "" },
            notation.format_error(verification.closest)
        ),
        (None, _) => default_reason.into(),
    };
    match sizing.hidden_range {
        [low, high] if low < high => {
            format!(
                "{test} Another seed or sample would select between {low} and {high} neurons, nine times in ten."
            )
        }
        _ => test,
    }
}

fn describe_error(sizing: &Sizing, verification: &Verification) -> String {
    let notation = verification.notation();
    let (Some(score), Some(rows)) = (sizing.score(), &sizing.resampling) else {
        return String::new();
    };
    let article = match verification.measure {
        Measure::ErrorRate | Measure::Auc | Measure::Rmse | Measure::Mae => "an",
        _ => "a",
    };
    let (name, figure) = (notation.name(), notation.format_score(score));
    let scale = notation.get_scale_suffix();
    let rival = verification.rival.as_ref().map_or(String::new(), |rival| {
        format!(" On {}, expect {}.", rival.resampling, notation.format_error(rival.score.error))
    });
    format!("Expect {article} {name} of {figure}{scale} on {rows}.{rival}")
}

fn describe_baselines(sizing: &Sizing, verification: &Verification) -> String {
    let notation = verification.notation();
    let (linear, constant) = (
        notation.format_error(verification.linear.error),
        notation.format_error(verification.constant.error),
    );
    let constant_name = match verification.measure {
        Measure::Rmse => "mean",
        Measure::Mae => "median",
        Measure::MaxError => "midrange",
        Measure::Cost => "least costly class",
        _ => "majority class",
    };
    let baseline = match verification.naive[..] {
        [] => format!("always predicting the {constant_name} has {constant}"),
        _ => NaiveScore::describe_all(&verification.naive, notation),
    };
    // A linear answer's own figure is the one to expect, which allows for the choice.
    let baselines = match verification.activation {
        Activation::Identity => {
            let transforms = describe_transforms(sizing);
            format!("This is a linear model{transforms}; {baseline}.")
        }
        _ => format!("A linear model has {linear}; {baseline}."),
    };
    let verdict = match verification.verdict {
        Verdict::NoSkill => "The network shows no skill: it is not clearly better than that.",
        _ if verification.activation == Activation::Identity => "",
        Verdict::HiddenLayerHelps => "The hidden neurons help.",
        Verdict::LinearIsEnough => "The hidden neurons do not clearly help.",
    };
    let single = verification.single_layer.as_ref().map_or(String::new(), |single| {
        let (neurons, error) =
            (format_count(single.hidden, "neuron"), notation.format_error(single.score.error));
        format!(" The best single layer, of {neurons}, has {error}.")
    });
    format!("{baselines} {verdict}{single}").trim_end().into()
}

/// The transforms that make a linear model nonlinear in the table's units, as a phrase.
fn describe_transforms(sizing: &Sizing) -> String {
    let Some(recipe) = &sizing.recipe else { return String::new() };
    let kinds = [InputKind::Logarithm, InputKind::Pieces, InputKind::Cycles].into_iter();
    let links = [Link::Log, Link::Logit].into_iter().filter(|link| recipe.links.contains(link));
    let inputs =
        kinds.filter(|kind| recipe.encoding.contains_key(kind)).map(|kind| kind.to_string());
    let transforms = Vec::from_iter(inputs.chain(links.map(|link| format!("a {link} link"))));
    if transforms.is_empty() {
        String::new()
    } else {
        format!(" with {}", transforms.join(" and "))
    }
}

/// The recall and precision of the classes that cost most, if classes have costs.
fn describe_decisions(verification: &Verification) -> Option<String> {
    let lowest = verification.by_class.iter().filter_map(|class| class.cost).reduce(f64::min)?;
    let costly = verification.by_class.iter().filter(|class| class.cost > Some(lowest));
    let sentences = Vec::from_iter(costly.take(MAX_NAMED_COLUMN_COUNT).map(|class| {
        let precision = class.precision.map_or("undefined".into(), format_percent);
        let (name, recall) = (truncate_name(&class.name), format_percent(class.recall));
        format!("For {name:?}, recall is {recall} and precision is {precision}.")
    }));
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

fn describe_columns(sizing: &Sizing) -> String {
    let kept = sizing.importance.iter();
    let kept =
        kept.map(|kept| format!("{} ({:.0}%)", truncate_name(&kept.column), 100.0 * kept.share));
    let (kept, unused) = (format_list(kept.collect()), sizing.unused_columns());
    if unused.is_empty() {
        return format!("By importance: {kept}.");
    }
    format!(
        "By importance: {kept}. Not used: {}.",
        format_list(unused.into_iter().map(truncate_name).collect())
    )
}

fn format_list(items: Vec<String>) -> String {
    match items.split_at_checked(MAX_NAMED_COLUMN_COUNT) {
        Some((first, rest @ [_, _, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => items.join(", "),
    }
}

fn truncate_name(name: &str) -> String {
    truncate_middle(name, MAX_NAME_LENGTH)
}

use std::path::PathBuf;

use anyhow::Result;
use neurosize_common::FileKind;

use neurosize_mlp::{Activation, Layers, Model, TrainOptions, Trainer};
use neurosize_sizing::Measure;

use super::OUTPUT;
use crate::input::{LabelledInput, LoadedData};
use crate::{output, parse_enum, print, progress};

// The headings of the help.
const NETWORK: &str = "Which network";
const TRAINING: &str = "How to train it";

/// Train a network whose size you already know
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  neurosize train data.csv --hidden 12 --save model.json
  neurosize train data.csv --hidden 16 --trainer backprop --slope 0.8 --epochs 500")]
pub(crate) struct Args {
    /// The hidden neurons: 14 for one layer, or 14,10 for two
    #[arg(long, help_heading = NETWORK, value_name = "N[,N]")]
    hidden: Layers,
    /// The optimizer [default: lbfgs up to 50,000 rows, else adam]
    #[arg(long, help_heading = TRAINING, value_parser = parse_enum::<Trainer>())]
    trainer: Option<Trainer>,
    /// The hidden activation [default: tanh; logistic for backprop]
    #[arg(long, help_heading = NETWORK, value_parser = parse_enum::<Activation>())]
    activation: Option<Activation>,
    /// Run exactly this many epochs [default: until the loss converges, at most 500]
    #[arg(long, help_heading = TRAINING, value_name = "N")]
    epochs: Option<usize>,
    /// For adam: rows for each update [default: 200]
    #[arg(long, help_heading = TRAINING, value_name = "N")]
    batch: Option<usize>,
    /// For adam and backprop [default: 0.01; 0.5 for backprop on classes]
    #[arg(long, help_heading = TRAINING, value_name = "RATE")]
    learning_rate: Option<f64>,
    /// Not for backprop [default: 0.3 for classes, 0.03 for regression]
    #[arg(long, help_heading = TRAINING, value_name = "DECAY")]
    weight_decay: Option<f64>,
    /// Not for backprop: another decay for the weights after the first layer
    #[arg(long, help_heading = TRAINING, value_name = "DECAY")]
    output_decay: Option<f64>,
    /// Not for backprop: hold out this fraction of the rows, and stop when they stop improving
    #[arg(long, help_heading = TRAINING, value_name = "FRACTION", conflicts_with = "epochs")]
    early_stopping: Option<f64>,
    /// For backprop: the fraction of the last update that is added to the next
    #[arg(long, help_heading = TRAINING, value_name = "FRACTION", default_value_t = 0.0)]
    momentum: f64,
    /// For backprop: the slope of the logistic units
    #[arg(long, help_heading = TRAINING, default_value_t = 1.0)]
    slope: f64,
    /// For backprop: stop when the gradient's norm falls to this
    #[arg(long, help_heading = TRAINING, value_name = "NORM", conflicts_with = "epochs")]
    gradient_norm: Option<f64>,
    /// The seed of the initial weights and the order of the rows
    #[arg(long, help_heading = TRAINING, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Save the network
    #[arg(long, help_heading = OUTPUT, value_name = "MODEL")]
    save: Option<PathBuf>,
    /// Print JSON instead of text
    #[arg(long, help_heading = OUTPUT)]
    json: bool,
    #[command(flatten)]
    data: LabelledInput,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let hidden = args.hidden;
    let options = TrainOptions {
        trainer: args.trainer,
        activation: args.activation,
        epochs: args.epochs,
        batch: args.batch,
        learning_rate: args.learning_rate,
        weight_decay: args.weight_decay,
        output_decay: args.output_decay,
        early_stopping: args.early_stopping,
        momentum: args.momentum,
        slope: args.slope,
        gradient_norm: args.gradient_norm,
        ..TrainOptions::default()
    };
    options.check().map_err(neurosize_mlp::Error::from)?;
    output::check_paths(&args.data.input.file, &[(args.save.as_ref(), FileKind::Model)])?;
    let LoadedData { data, notes, .. } = args.data.load(Vec::new(), false, args.json)?;
    let (model, outcome) = progress::run_with_bar(|bar| {
        Model::train(&data, hidden, &options, args.seed, &|done| bar.show("training", done))
    })?;
    let error = model.error(&data)?;
    let measure = Measure::get_default(data.task());
    if args.json {
        let features: Vec<&String> =
            data.schema().features.iter().map(|feature| &feature.name).collect();
        print::write_json(&serde_json::json!({
            "task": data.task(), "rows": data.rows(), "features": features, "hidden": hidden.neurons(),
            "layers": hidden, "weights": model.network().weight_count(),
            "trainer": outcome.trainer, "epochs": outcome.epochs, "stop": outcome.stop,
            "loss": outcome.loss, "measure": measure, "training_error": error, "notes": notes,
        }))?;
    } else {
        print::write_line(format!(
            "\nNetwork   {hidden} hidden, {}\nTrainer   {}, ended at epoch {} by {}\nFit       {measure} {} on the training rows; `neurosize size` measures the error on new rows",
            model.network().activation(),
            outcome.trainer,
            outcome.epochs,
            outcome.stop,
            measure.format(error),
        ))?;
    }
    output::write_file(args.save.as_ref(), FileKind::Model, || model.to_json())
}

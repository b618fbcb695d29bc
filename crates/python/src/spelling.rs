//! The parameters that stand for the libraries' options in errors and notes.

use neurosize_sizing::{Advice, Error, Setting, Spelling};

pub(crate) struct PythonSpelling;

/// The message of `error`, with Python's names for the options.
pub(crate) fn describe_error(error: impl Into<Error>) -> String {
    error.into().describe(&PythonSpelling)
}

impl Spelling for PythonSpelling {
    fn format_name(&self, name: &str) -> String {
        match name {
            "measure" => "scoring",
            "seed" => "random_state",
            "max_error_share" => "max_error",
            "costs" => "cost",
            "trusted" => "keep",
            "fuzzifier m" => "m",
            "tolerance" => "tol",
            "clusters" => "n_clusters",
            name => name,
        }
        .into()
    }

    fn format_setting(&self, Setting { name, value }: &Setting) -> String {
        match (*name, value.rsplit_once('=')) {
            ("folding", _) => if value == "group" { "groups" } else { "cv" }.into(),
            ("costs", Some((class, cost))) => format!("cost={{{class:?}: {cost}}}"),
            _ if value == "true" => format!("{}=True", self.format_name(name)),
            _ if value.parse::<f64>().is_ok() => format!("{}={value}", self.format_name(name)),
            _ => format!("{}={value:?}", self.format_name(name)),
        }
    }

    fn format_advice(&self, advice: Advice) -> String {
        match advice {
            Advice::Shuffle => "pass cv=KFold(shuffle=True)".into(),
            Advice::FileOrder => "pass cv=TimeSeriesSplit()".into(),
            Advice::Group(column) => format!("move {column:?} from X to groups"),
            Advice::Time(column) => format!("sort by {column:?} and pass cv=TimeSeriesSplit()"),
            Advice::AutoWindow => r#"pass window="auto""#.into(),
            Advice::OneStepHorizon => "pass horizon=1".into(),
            Advice::Ignore(_) => "drop it from X".into(),
            Advice::Keep(column) => format!("pass keep=[{column:?}]"),
            Advice::Cost(class, cost) => format!("pass cost={{{class:?}: {cost}}}"),
        }
    }
}

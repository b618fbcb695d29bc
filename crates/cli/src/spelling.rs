//! The flags that stand for the libraries' options in errors and notes.

use clap::CommandFactory;
use neurosize_sizing::{Advice, Folding, Setting, Spelling};

/// Names each option by its flag in one subcommand.
pub(crate) struct FlagSpelling<'a> {
    pub(crate) subcommand: &'a str,
}

impl Spelling for FlagSpelling<'_> {
    fn format_name(&self, name: &str) -> String {
        let id = match name {
            "max_error_share" => "max_error",
            "sample_rows" => "sample",
            "costs" => "cost",
            "coverage" => "interval",
            name => name,
        };
        let command = crate::Cli::command();
        let subcommand = command.find_subcommand(self.subcommand);
        let mut flags = subcommand.into_iter().flat_map(clap::Command::get_arguments);
        let flag = flags.find(|flag| flag.get_id() == id).and_then(clap::Arg::get_long);
        flag.map_or(name.into(), |flag| format!("--{flag}"))
    }

    fn format_setting(&self, Setting { name, value }: &Setting) -> String {
        match *name {
            "folding" => self.format_name(value),
            name if value == "true" => self.format_name(name),
            name => format!("{} {value}", self.format_name(name)),
        }
    }

    fn format_advice(&self, advice: Advice) -> String {
        let (flag, value) = match advice {
            Advice::Shuffle => return "use --shuffle".into(),
            Advice::FileOrder => ("time", Folding::FILE_ORDER.into()),
            Advice::Group(column) => ("group", quote_word(column)),
            Advice::Time(column) => ("time", quote_word(column)),
            Advice::AutoWindow => ("window", "auto".into()),
            Advice::OneStepHorizon => ("horizon", "1".into()),
            Advice::Ignore(column) => ("ignore", quote_word(column)),
            Advice::Keep(column) => ("keep", quote_word(column)),
            Advice::Cost(class, cost) => ("cost", format!("{}={cost}", quote_word(class))),
        };
        format!("use {}", format_flag(flag, &value))
    }
}

/// The flag `name` with a `value` that is already quoted.
pub(crate) fn format_flag(name: &str, value: &str) -> String {
    // After a space, a value with a leading hyphen would be read as a flag.
    let has_hyphen = value.trim_start_matches(['\'', '"']).starts_with('-');
    format!("--{name}{}{value}", if has_hyphen { '=' } else { ' ' })
}

/// Quotes `word` for a shell, if needed. shlex would also quote `a,b` and `2%`.
pub(crate) fn quote_word(word: &str) -> String {
    let quoter = shlex::Quoter::new().allow_nul(true);
    let quote = |word: &str| quoter.quote(word).map_or_else(|_| word.into(), String::from);
    let rest = word.replace([',', '%'], "");
    if quote(&rest) == rest { word.into() } else { quote(word) }
}

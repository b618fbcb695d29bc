//! Commands to offer the user: the one that repeats this run, and those that follow it.

use clap::parser::ValueSource;
use clap::{ArgMatches, Args as _, Command};
use neurosize_export::Arithmetic;
use neurosize_sizing::{Sizing, Verdict};

use super::Args;
use crate::commands::OUTPUT;
use crate::spelling::{format_flag, quote_word};

/// The command that repeats the run, without the directories, which a shared report should not reveal.
pub(super) fn format_report_command(args: &Args, matches: &ArgMatches) -> String {
    let input = &args.data.input;
    format_command(&if input.is_stdin() { "-".into() } else { input.get_title() }, matches, &[])
}

/// What a user would run after seeing `sizing`.
pub(super) fn list_next_commands(
    args: &Args,
    matches: &ArgMatches,
    sizing: &Sizing,
) -> Vec<String> {
    let file = args.data.input.file.to_string_lossy();
    let verdict = sizing.verification.as_ref().map(|verification| verification.verdict);
    let report = if args.report.is_none() { " --report report.html" } else { "" };
    match (verdict, &args.save) {
        (None, _) => vec![format_command(&file, matches, &["method"])],
        (Some(Verdict::NoSkill), _) if args.horizon.is_none() => {
            vec![
                "Check that the target is the right column, and that the other columns can predict it.".into(),
            ]
        }
        (_, None) => {
            vec![format!("{} --save model.json{report}", format_command(&file, matches, &[]))]
        }
        (_, Some(model)) => {
            let model = quote_word(&model.to_string_lossy());
            let mut flags = String::new();
            if args.mcu.choose_arithmetic(args.fixed) == Arithmetic::Fixed {
                flags = format!(" --fixed --mcu {}", args.mcu);
            }
            vec![
                format!("neurosize predict {model} NEW_ROWS.csv"),
                format!("neurosize export {model} --c net.h{flags}"),
            ]
        }
    }
}

/// `size` on `file`, with the flags that were `matches` and affect the result, except those named
/// in `excluded_flags`.
fn format_command(file: &str, matches: &ArgMatches, excluded_flags: &[&str]) -> String {
    let mut words = vec!["neurosize size".into(), quote_word(file)];
    for flag in Args::augment_args(Command::new("size")).get_arguments() {
        let (id, Some(name)) = (flag.get_id().as_str(), flag.get_long()) else { continue };
        if matches.value_source(id) != Some(ValueSource::CommandLine)
            || flag.get_help_heading() == Some(OUTPUT)
            || excluded_flags.contains(&name)
        {
            continue;
        }
        if !flag.get_action().takes_values() {
            words.push(format!("--{name}"));
            continue;
        }
        for value in matches.get_raw(id).into_iter().flatten().map(|value| value.to_string_lossy())
        {
            words.push(format_flag(name, &quote_word(&value)));
        }
    }
    words.join(" ")
}

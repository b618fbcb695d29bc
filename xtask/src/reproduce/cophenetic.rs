//! Silvestre's Tables 1 and 3, and the hidden sizes that follow from them.

use anyhow::Result;
use neurosize_cluster::{Form, Linkage};
use neurosize_sizing::{ClassEvidence, Estimates, Method, Options, Scale};
use serde::Deserialize;

use super::Failures;
use super::fixtures::{ECOLI, Experiment, Fixtures, GLASS};

const TOLERANCE: f64 = 1e-4;

/// A cell whose printed value the protocol does not give.
#[derive(Deserialize)]
struct Discrepancy {
    table: usize,
    class: usize,
    linkage: Linkage,
    computed: f64,
    reason: String,
}

pub(super) fn run(fixtures: &Fixtures, failures: &mut Failures) -> Result<()> {
    let discrepancies: Vec<Discrepancy> = fixtures.read_table("silvestre-discrepancies")?;
    let options = Options { scale: Scale::None, form: Form::Unsquared, ..Options::default() };
    let mut match_count = 0;
    for experiment in [GLASS, ECOLI] {
        let [train, _] = fixtures.split(&experiment)?;
        let estimates = neurosize_sizing::estimate(&train, &options, &|_, _| true)?;
        println!(
            "\nTable {}: cophenetic correlations on {}, ours / the paper's",
            experiment.table, experiment.name
        );
        println!(
            "class{}  winner",
            Linkage::PAPER.map(|linkage| format!("{:>16} ", linkage.to_string())).concat()
        );
        let printed: Vec<(usize, [f64; 6])> =
            fixtures.read_table(&format!("silvestre-table-{}", experiment.table))?;
        failures.check(printed.iter().map(|row| row.0).eq(1..=6), || {
            format!("Table {} lacks a class", experiment.table)
        });
        let known: Vec<_> =
            discrepancies.iter().filter(|cell| cell.table == experiment.table).collect();
        for (row, class) in printed.into_iter().zip(&estimates.classes) {
            match_count += compare_class(&experiment, row, class, &known, failures);
        }
        for cell in known {
            println!("* class {}, {}: {}", cell.class, cell.linkage, cell.reason);
        }
        compare_sizes(fixtures, &experiment, &estimates, failures)?;
    }
    println!(
        "\n{match_count} of 72 cells agree within {TOLERANCE:e}; {} are known to differ.",
        discrepancies.len()
    );
    Ok(())
}

/// Prints one row, and returns how many of its cells agree with the printed ones.
fn compare_class(
    experiment: &Experiment,
    (number, printed): (usize, [f64; 6]),
    class: &ClassEvidence,
    known: &[&Discrepancy],
    failures: &mut Failures,
) -> usize {
    let (mut match_count, mut expected) = (0, Vec::new());
    print!("{number:5}");
    for (linkage, printed) in Linkage::PAPER.into_iter().zip(printed) {
        let ours = class.cophenetic[&linkage].unwrap_or(f64::NAN);
        let recorded = known
            .iter()
            .find(|cell| (cell.class, cell.linkage) == (number, linkage))
            .map(|cell| cell.computed);
        let target = recorded.unwrap_or(printed);
        failures.check((ours - target).abs() <= TOLERANCE, || {
            format!("{}, class {number}, {linkage}: {ours:.5} is not {target}", experiment.name)
        });
        print!(" {ours:.4} / {printed:.4}{}", if recorded.is_some() { '*' } else { ' ' });
        match_count += usize::from((ours - printed).abs() <= TOLERANCE);
        expected.push((linkage, target));
    }
    let highest = expected.iter().map(|cell| cell.1).fold(0.0, f64::max);
    let winners: Vec<String> =
        expected.iter().filter(|cell| cell.1 == highest).map(|cell| cell.0.to_string()).collect();
    let winner = class.linkage.to_string();
    println!(
        "  {winner}{}",
        if winners.len() > 1 {
            format!(" (a tie of {})", winners.join(" and "))
        } else {
            String::new()
        }
    );
    failures.check(winners.contains(&winner), || {
        format!("{}, class {number}: {winner} wins, not {winners:?}", experiment.name)
    });
    match_count
}

fn compare_sizes(
    fixtures: &Fixtures,
    experiment: &Experiment,
    estimates: &Estimates,
    failures: &mut Failures,
) -> Result<()> {
    println!("\nHidden sizes on {}\n{:12} paper  ours", experiment.name, "method");
    let methods = [
        ("D", Method::Jump),
        ("R² ≥ 0.8", Method::R2),
        ("RF", Method::StemLeaf),
        ("N train", Method::UpperBound),
    ];
    for ((label, method), paper) in
        methods.into_iter().zip(super::study::PaperTable::load(fixtures, experiment)?.sizes()?)
    {
        let ours = estimates.sizes[&method];
        let by_class: Vec<usize> = estimates
            .classes
            .iter()
            .filter_map(|class| class.clusters.get(&method).copied())
            .collect();
        let detail = match method {
            Method::UpperBound => String::new(),
            Method::Jump if by_class != experiment.jumps => format!(
                "by class {by_class:?}, which DIFFERS from the paper's {:?}",
                experiment.jumps
            ),
            _ => format!("by class {by_class:?}"),
        };
        println!(
            "{label:12} {paper:5} {ours:5}  {:8} {detail}",
            if ours == paper { "agrees" } else { "DIFFERS" }
        );
        if (experiment.name, method) == (ECOLI.name, Method::R2) {
            failures.check(ours == 70 && paper == 70, || {
                format!("Ecoli's R² size is {ours} and the paper's {paper}, not 70")
            });
        }
    }
    Ok(())
}

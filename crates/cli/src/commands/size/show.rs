//! What `size` prints: the answer, the evidence behind it, or both as JSON.

use anyhow::Result;
use neurosize_cluster::VectorLevel;
use neurosize_report::Table;
use neurosize_sizing::{ClassEvidence, Measure, Method, Sizing};

use crate::print;

/// With more classes, the table of estimates has only their sums.
const MAX_CLASS_COUNT: usize = 30;

/// The lines that end a run: the size, what was found, and the `next` commands.
pub(super) fn print_answer(sizing: &Sizing, next: Vec<String>) -> Result<()> {
    print::write_line(format!("\nHidden neurons: {}", sizing.hidden))?;
    print::write_facts(sizing.findings())?;
    // A command is never wrapped, so that it can be pasted.
    let topics = ["Next"].into_iter().chain(std::iter::repeat(""));
    topics
        .zip(next)
        .try_for_each(|(topic, command)| print::write_line(print::format_fact(topic, &command)))
}

/// What `--verbose` adds.
pub(super) fn print_evidence(sizing: &Sizing) -> Result<()> {
    print::write_facts(neurosize_report::protocol(sizing))?;
    print::write_facts([("Vectors", VectorLevel::best().to_string())])?;
    print_estimates(sizing)?;
    let Some(verification) = &sizing.verification else { return Ok(()) };
    let tables = [
        Table::from_stream(sizing, verification),
        Some(Table::from_sizes(sizing, verification)),
        Some(Table::from_folds(verification)),
        verification.is_relative.then(|| Table::from_outputs(sizing, verification)),
        Some(Table::from_classes(&verification.by_class)),
        Some(Table::from_columns(sizing)),
    ];
    let mut tables = tables.into_iter().flatten().filter(|table| !table.rows.is_empty());
    tables.try_for_each(|table| print::write_table(&table.caption, table.header, table.rows))
}

fn print_estimates(sizing: &Sizing) -> Result<()> {
    let methods = || sizing.estimates.keys();
    let row = |class: &ClassEvidence| {
        let r = print::format_optional(class.cophenetic[&class.linkage], 2);
        let counts = methods().map(|method| class.clusters.get(method));
        let counts = counts.map(|count| count.map_or(String::new(), usize::to_string));
        [class.name.clone(), class.linkage.to_string(), r].into_iter().chain(counts).collect()
    };
    let classes = if sizing.classes.len() <= MAX_CLASS_COUNT { &sizing.classes[..] } else { &[] };
    let lead: &[&str] = if classes.is_empty() { &[""] } else { &["class", "linkage", "r"] };
    let header = lead.iter().map(|cell| cell.to_string()).chain(methods().map(Method::to_string));
    let sums = ["neurons", "", ""].into_iter().take(lead.len()).map(String::from);
    let sums = sums.chain(sizing.estimates.values().map(usize::to_string)).collect();
    print::write_table("Estimates from clustering", header, classes.iter().map(row).chain([sums]))
}

/// The result without each class's tree and history, which are far larger than the rest.
pub(super) fn print_json(sizing: &Sizing) -> Result<()> {
    let mut brief = sizing.clone();
    let classes = std::mem::take(&mut brief.classes).into_iter().map(|class| {
        serde_json::json!({
            "name": class.name, "rows": class.rows, "linkage": class.linkage,
            "cophenetic": class.cophenetic, "clusters": class.clusters,
        })
    });
    let is_auc = sizing
        .verification
        .as_ref()
        .is_some_and(|verification| verification.measure == Measure::Auc);
    let mut json = serde_json::to_value(&brief)?;
    json["auc"] = sizing.error.filter(|_| is_auc).map(|error| 1.0 - error).into();
    json["classes"] = classes.collect();
    json["vectors"] = VectorLevel::best().to_string().into();
    print::write_json(&json)
}

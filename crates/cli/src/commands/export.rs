use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use neurosize_common::{FileKind, format_count};
use neurosize_export::{
    Arithmetic, CHeader, Distance, Exporter, FLOAT_BOUND, Footprint, Interface, Mcu,
};
use neurosize_mlp::Model;
use serde::Serialize;

use crate::{input, output, parse_enum, print};

/// Write a saved model, with all its preprocessing, as C or ONNX
#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("format").required(true).multiple(true),
    mut_group("FormatFlags", |group| group.requires("check")),
    after_help = "\
Examples:
  neurosize export model.json --c net.h
  neurosize export model.json --c net.h --fixed --mcu atmega328p
  neurosize export model.json --c net.h --fixed --check data.csv --json
  neurosize export model.json --onnx model.onnx"
)]
pub(crate) struct Args {
    /// A model saved by size or train
    model: PathBuf,
    /// The C header to write; net.h defines net_predict
    #[arg(long, value_name = "NAME.h", group = "format")]
    c: Option<PathBuf>,
    /// Make the header compute in integers, for chips without a floating-point unit
    #[arg(long, requires = "c")]
    fixed: bool,
    /// The chip that flash, RAM and instructions are given for [default: cortex-m4f]
    #[arg(long, value_name = "NAME", requires = "c", value_parser = parse_enum::<Mcu>())]
    mcu: Option<Mcu>,
    /// Compare the export with predict on the rows of this file
    #[arg(long, value_name = "FILE")]
    check: Option<PathBuf>,
    /// The ONNX file to write
    #[arg(long, value_name = "FILE", group = "format")]
    onnx: Option<PathBuf>,
    /// Print the inputs, outputs and sizes as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    check_format: input::FormatFlags,
}

#[derive(Serialize)]
struct Summary<'a> {
    #[serde(flatten)]
    interface: &'a Interface,
    #[serde(flatten)]
    header: Option<&'a CHeader>,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let files = [(args.c.as_ref(), FileKind::Header), (args.onnx.as_ref(), FileKind::Onnx)];
    output::check_paths(&args.model, &files)?;
    if let Some(path) = &args.check {
        output::check_paths(path, &files)?;
    }
    let model = Model::load(&args.model).with_context(|| args.model.display().to_string())?;
    let mut exporter = Exporter::new(&model).with_context(|| args.model.display().to_string())?;
    if let Some(path) = &args.check {
        exporter = add_check_rows(exporter, &model, path, &args.check_format)
            .with_context(|| path.display().to_string())?;
    }

    // Both exports are checked before either is written.
    let arithmetic = if args.fixed { Arithmetic::Fixed } else { Arithmetic::Float };
    let generate_header = |path: &PathBuf| {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let header = exporter.generate_c_header(&name, arithmetic, args.mcu.unwrap_or_default());
        header.map_err(|error| anyhow!("{} is not written: {error}", path.display()))
    };
    let generate_graph = |path: &PathBuf| {
        exporter
            .generate_onnx()
            .map_err(|error| anyhow!("{} is not written: {error}", path.display()))
    };
    let header = args.c.as_ref().map(generate_header).transpose()?;
    let graph = args.onnx.as_ref().map(generate_graph).transpose()?;
    if let Some(header) = &header {
        output::write_file(args.c.as_ref(), FileKind::Header, || &header.source)?;
    }
    output::write_file(args.onnx.as_ref(), FileKind::Onnx, || graph.unwrap_or_default())?;

    let interface = exporter.get_interface();
    print::write_notes(&list_notes(&interface, header.as_ref()));
    if args.json {
        return print::write_json(&Summary { interface: &interface, header: header.as_ref() });
    }
    // The model may have dropped columns, so the caller cannot tell the inputs from the table.
    let format_names =
        |names: &[String]| format!("{} ({})", names.len(), print::format_name_list(names));
    let mut facts = vec![
        ("Inputs", format_names(&interface.inputs)),
        ("Outputs", format_names(&interface.outputs)),
    ];
    facts.extend(header.iter().flat_map(|header| describe_header(header, &interface)));
    let row_count = exporter.get_check_rows().nrows();
    let rows = match &args.check {
        Some(path) => format!("{} of {}", format_count(row_count, "row"), path.display()),
        None => format_count(row_count, "probe row"),
    };
    facts.push(("Distance", describe_distance(header.as_ref(), &rows)));
    print::write_facts(facts)
}

fn add_check_rows<'a>(
    exporter: Exporter<'a>,
    model: &Model,
    path: &Path,
    format: &input::FormatFlags,
) -> Result<Exporter<'a>> {
    let table = neurosize_dataset::read_file(path, &format.build_options(false))?;
    let rows = model.read_table(&table)?;
    print::write_notes(&input::format_notes(&table, &rows.notes));
    Ok(exporter.with_check_rows(rows.values.view())?)
}

fn list_notes(interface: &Interface, header: Option<&CHeader>) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(name) = interface.float64_inputs.first() {
        notes.push(format!("The inputs are doubles, as a float has too few digits for {name:?}."));
    }
    if interface.output_type == "float64" {
        notes.push("The outputs are doubles, as a float has too few digits for them.".into());
    }
    let Some(CHeader { footprint, state_bytes, fixed, .. }) = header else { return notes };
    let Footprint { mcu, flash_bytes, ram_bytes, .. } = *footprint;
    let ram_bytes = ram_bytes + state_bytes.unwrap_or(0);
    if fixed.is_none() && mcu.choose_arithmetic(false) == Arithmetic::Fixed {
        notes.push(format!(
            "{mcu} has no floating-point unit, so --fixed is smaller and faster. That is the header \
             that size --max-bytes counts for it."
        ));
    }
    if let Some((flash, ram)) =
        mcu.get_capacity().filter(|&(flash, ram)| flash_bytes > flash || ram_bytes > ram)
    {
        notes.push(format!(
            "The header may not fit: {mcu} has {flash} bytes of flash and {ram} of RAM. Size the \
             model again with --mcu {mcu} and --max-bytes."
        ));
    }
    notes
}

fn describe_header(header: &CHeader, interface: &Interface) -> Vec<(&'static str, String)> {
    let CHeader { prefix, function, footprint, probabilities, state_bytes, fixed, .. } = header;
    let first = if state_bytes.is_some() { "&state, sample" } else { "inputs" };
    let mut parameters = format!("{first}[{}]", interface.inputs.len());
    let mut flash =
        format!("at most {} bytes on {}", footprint.flash_bytes, footprint.mcu.describe());
    match probabilities {
        Some(Footprint { flash_bytes, .. }) => {
            flash += &format!("; {flash_bytes} for the probabilities, with {prefix}_predict_fixed");
        }
        None => parameters += &format!(", outputs[{}]", interface.outputs.len()),
    }
    let mut facts = vec![
        ("Function", format!("{function}({parameters})")),
        ("Flash", flash),
        ("Stack", format!("at most {} bytes", footprint.ram_bytes)),
        ("Call", format!("about {} instructions", footprint.instruction_count)),
    ];
    facts.extend(state_bytes.map(|bytes| ("State", format!("{bytes} bytes"))));
    facts.extend(fixed.iter().map(|fixed| {
        ("Weights", format!("{}-bit integers, with {}-bit sums", fixed.weight_bits, fixed.sum_bits))
    }));
    facts
}

fn describe_distance(header: Option<&CHeader>, rows: &str) -> String {
    match header.and_then(|header| header.fixed.as_ref()).map(|fixed| fixed.distance) {
        Some(Distance { rms, largest, .. }) => format!(
            "{rms:.1e} from the float model (root mean square), at most {largest:.1e}, on {rows}"
        ),
        None => format!("within {FLOAT_BOUND} of a probability or a target's deviation, on {rows}"),
    }
}

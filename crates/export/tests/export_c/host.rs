//! Compiling and running a header with the host's compilers.

use std::fs::{self, File};
use std::process::Command;
use std::sync::LazyLock;

use ndarray::{Array2, ArrayView2};
use neurosize_export::{Arithmetic, CHeader, Exporter, Mcu, build_rows};
use neurosize_mlp::Model;

const WARNINGS: &str = "-Wall -Wextra -Wpedantic -Werror -Wconversion -Wsign-conversion -Wshadow \
    -Wdouble-promotion -Wfloat-equal -Wcast-qual -Wundef -Wvla -Wtrigraphs";

/// Any undefined behaviour stops a program that is compiled as C. A trap needs no runtime library.
pub(crate) const C: &str = "-x c -std=c99 -O1 -Wstrict-prototypes -Wmissing-prototypes \
    -fsanitize=undefined,float-cast-overflow -fsanitize-undefined-trap-on-error";

/// The flags for C++, or for C where `cc` has no C++ front end. `.ci/run` requires one.
pub(crate) static CPP: LazyLock<&str> = LazyLock::new(|| {
    let flags = "-x c++ -std=c++11 -O1";
    let has_cpp = try_program("", "int main() { return 0; }", flags, "").is_ok();
    if has_cpp { flags } else { "-x c -std=c99 -O1" }
});

pub(crate) fn generate_header(model: &Model, arithmetic: Arithmetic) -> CHeader {
    Exporter::new(model).unwrap().generate_c_header("net", arithmetic, Mcu::default()).unwrap()
}

/// Compiles `main` with `header` as net.h, and returns what it prints for `input`, or the errors of
/// the compiler or the program. `cc` compiles both languages.
pub(crate) fn try_program(
    header: &str,
    main: &str,
    flags: &str,
    input: &str,
) -> Result<String, String> {
    let directory = tempfile::tempdir().unwrap();
    let main = format!("#include <stdio.h>\n#include \"net.h\"\n#include \"net.h\"\n{main}\n");
    for (name, text) in [("net.h", header), ("main.c", &main), ("input", input)] {
        fs::write(directory.path().join(name), text).unwrap();
    }
    let run_command = |command: &mut Command| {
        let output = command.current_dir(&directory).output().unwrap();
        let [printed, errors] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        if output.status.success() {
            Ok(printed)
        } else {
            Err(format!("{}\n{errors}", output.status))
        }
    };
    let flags = flags.split(' ').chain(WARNINGS.split(' '));
    run_command(Command::new("cc").args(flags).args(["main.c", "-o", "main"]))?;
    let input = File::open(directory.path().join("input")).unwrap();
    run_command(Command::new(directory.path().join("main")).stdin(input))
}

pub(crate) fn run_program(header: &str, main: &str, flags: &str) -> String {
    try_program(header, main, flags, "").unwrap_or_else(|errors| panic!("{errors}\n{header}"))
}

/// The results of a header's functions for some rows.
pub(crate) struct HeaderResults {
    pub(crate) outputs: Array2<f64>,
    /// Empty for regression.
    pub(crate) labels: Vec<usize>,
    /// Empty for a model without saved ranges.
    pub(crate) is_in_range: Vec<bool>,
}

/// Calls the `header` on `values`, which have a column for each of the `model`'s features. In an
/// integer header, the range is that of both its checks, and the float functions call the others.
pub(crate) fn call_header(
    model: &Model,
    header: &CHeader,
    flags: &str,
    values: ArrayView2<f64>,
) -> HeaderResults {
    let has_type = |parameter: &str| header.source.contains(&format!("double {parameter}["));
    let (input, format) = if has_type("inputs") { ("double", "%lf") } else { ("float", "%f") };
    let output = if has_type("outputs") { "double" } else { "float" };
    let label = if model.encoder().targets().is_none() { "net_classify(inputs)" } else { "-1" };
    let range_check = match (model.input_ranges(), &header.fixed) {
        (None, _) => "is_in_range = -1;",
        (_, None) => "is_in_range = net_in_range(inputs);",
        _ => {
            "int32_t integers[NET_INPUTS];
            for (int i = 0; i < NET_INPUTS; i++) integers[i] = net_to_fixed(i, inputs[i]);
            is_in_range = net_in_range(inputs);
            if (is_in_range != net_in_range_fixed(integers)) is_in_range = 2;"
        }
    };
    let main = format!(
        r#"int main(void) {{
            {input} inputs[NET_INPUTS];
            {output} outputs[NET_OUTPUTS];
            for (int is_in_range;;) {{
                for (int i = 0; i < NET_INPUTS; i++) if (scanf("{format}", &inputs[i]) != 1) return 0;
                net_predict(inputs, outputs);
                {range_check}
                printf("%d %d ", {label}, is_in_range);
                for (int i = 0; i < NET_OUTPUTS; i++) printf("%.17g ", (double)outputs[i]);
            }}
        }}"#
    );
    let rows = build_rows(model, values).unwrap();
    let input = String::from_iter(rows.iter().map(|value| format!("{value:e} ")));
    let printed = try_program(&header.source, &main, flags, &input)
        .unwrap_or_else(|errors| panic!("{errors}\n{}", header.source));
    let numbers = printed.split_whitespace().map(|number| number.parse().unwrap()).collect();
    let shape = (values.nrows(), model.schema().target.outputs().len() + 2);
    let numbers: Array2<f64> = Array2::from_shape_vec(shape, numbers).unwrap();
    let get_column = |index| numbers.column(index).into_iter().filter(|&&number| number >= 0.0);
    HeaderResults {
        outputs: numbers.slice(ndarray::s![.., 2..]).to_owned(),
        labels: get_column(0).map(|&label| label as usize).collect(),
        is_in_range: get_column(1).map(|&flag| flag == 1.0).collect(),
    }
}

//! `--window` and `--horizon`, from the file to the lines that `predict` prints.

#[allow(dead_code, reason = "each test binary uses a part of this module")]
mod support;

use support::TestDirectory;

/// A wave on a rising line, as the only column.
fn format_series(row_count: usize) -> String {
    let format_row =
        |row: usize| format!("{:.3}\n", row as f64 / 2.0 + 9.0 * (row as f64 / 2.0).sin());
    format!("level\n{}", String::from_iter((0..row_count).map(format_row)))
}

#[test]
fn each_line_holds_the_forecast_for_a_later_row_and_early_lines_are_empty() {
    let directory = TestDirectory::new(&format_series(200));
    let sizing = directory.run_json("size data.csv --horizon 3 --save model.json");
    let history = sizing["stream"]["history"].as_u64().unwrap() as usize;
    directory.write("later.csv", &format_series(303));
    let printed = directory.run_ok("predict model.json later.csv --carry level --interval 0.9");
    let lines = Vec::from_iter(printed.lines().skip(1).map(|line| Vec::from_iter(line.split(','))));
    assert!(printed.starts_with("level,prediction,lower,upper\n") && lines.len() == 303);
    assert!(lines[..history - 1].iter().all(|cells| cells[1..] == ["", "", ""]));
    for (cells, later) in lines[history - 1..].iter().zip(&lines[history + 2..]) {
        let [prediction, lower, upper, actual] =
            [cells[1], cells[2], cells[3], later[0]].map(|it| it.parse::<f64>().unwrap());
        assert!(
            (prediction - actual).abs() < 0.3 && (lower..=upper).contains(&prediction),
            "{cells:?} for {actual}"
        );
    }
    assert!(directory.run_ok("evaluate model.json later.csv").contains("the last value has"));
    let run = directory.run("export model.json --onnx model.onnx");
    assert!(run.code != 0 && run.stderr.contains("must be a C header"), "{}", run.stderr);
}

#[test]
fn a_window_ends_at_each_nth_row_of_its_group_and_skips_empty_rows() {
    let format_row = |row: usize| {
        let amplitude = 1 + row / 50 % 2;
        format!(
            "m{},{},{},{}\n",
            row / 100,
            row % 100,
            amplitude * (row % 3),
            ["low", "high"][amplitude - 1]
        )
    };
    let text = format!("rig,tick,x,state\n{}", String::from_iter((0..400).map(format_row)));
    let directory = TestDirectory::new(&text);
    let sizing =
        directory.run_json("size data.csv --window 30 --group rig --time tick --save model.json");
    assert_eq!(
        (&sizing["stream"]["window"], &sizing["resampling"]["column"]),
        (&30.into(), &"rig".into())
    );
    directory.write("new.csv", &text.replace("m0,5,", "\nm0,5,"));
    let printed = directory.run_ok("predict model.json new.csv --carry tick");
    let ticks = printed.lines().skip(1).filter(|line| !line.ends_with(',')).map(|line| &line[..2]);
    assert_eq!(Vec::from_iter(ticks), ["29", "59", "89"].repeat(4));

    for (flags, message) in [
        ("--window 30 --shuffle", "cannot be used with"),
        ("--window 1", "window must be from 2"),
        ("--window 30 --horizon 1", "cannot be used with"),
        ("--group rig --time tick", "require --window or --horizon"),
        ("--window 300 --group rig", "300 consecutive rows"),
    ] {
        let run = directory.run(&format!("size data.csv {flags}"));
        assert!(run.code != 0 && run.stderr.contains(message), "{flags}: {}", run.stderr);
    }
}

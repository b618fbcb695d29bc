//! What the command reads, and what it writes.

mod support;

use std::fs;

use crate::support::TestDirectory;

/// A directory with `model.json`, which has learned that y is 2x.
fn build_trained_directory() -> TestDirectory {
    let rows = (0..40).map(|i| format!("{i}.5,{},{}\n", i % 3, 2 * i + 1));
    let directory = TestDirectory::new(&("x,z,y\n".to_owned() + &rows.collect::<String>()));
    directory.run_ok("train data.csv --hidden 2 --save model.json");
    directory
}

/// Each line of the predictions, without its last field.
fn list_carried_cells(predictions: &str) -> Vec<&str> {
    predictions.lines().map(|line| line.rsplit_once(',').unwrap().0).collect()
}

#[test]
fn carried_cells_keep_their_spelling_and_stay_text() {
    let directory = build_trained_directory();
    let new = "id,x,z,prediction\n007,1.50,0,a\n=1+1,2,0,\"b, c\"\n12345678901234567890,-3,0,NA\n";
    directory.write("new.csv", new);
    assert_eq!(
        list_carried_cells(
            &directory.run_ok("predict model.json new.csv --carry id,x --carry prediction")
        ),
        ["id,x,carried_prediction", "007,1.50,a", "'=1+1,2,\"b, c\"", "12345678901234567890,-3,NA"]
    );
    directory.write("phones.csv", "id,x,z\n+44 20,1,0\n+4420,2,0\n");
    let predictions = directory.run_ok("predict model.json phones.csv --carry id");
    assert_eq!(list_carried_cells(&predictions), ["id", "'+44 20", "+4420"]);
    assert!(
        directory
            .run("predict model.json new.csv --carry idd")
            .stderr
            .contains("did you mean \"id\"")
    );
}

#[test]
fn predictions_line_up_with_the_rows() {
    let directory = build_trained_directory();
    directory.write("new.csv", "name,x,z\n,,\nShell,10,0\n,,\nTotal,20,0\n,,\n");
    let predictions = directory.run_ok("predict model.json new.csv --carry name");
    assert_eq!(list_carried_cells(&predictions), ["name", "", "Shell", "", "Total"]);
    let last: f64 = predictions.trim_end().rsplit(',').next().unwrap().parse().unwrap();
    assert!((last - 40.0).abs() < 2.0, "{last}");

    directory.write("sums.csv", &format!("name,x,z\n{}Summe,12,6\n", "a,2,1\n".repeat(6)));
    let predictions = directory.run_ok("predict model.json sums.csv --carry name");
    assert_eq!((predictions.lines().count(), predictions.lines().last()), (8, Some(",")));
}

#[test]
fn an_empty_line_is_a_row_in_a_table_of_one_column() {
    let directory = build_trained_directory();
    directory.run_ok("train data.csv --hidden 2 --ignore z --save model.json");
    directory.write("new.csv", "x\r\n1\r\n\r\n3\r\n\r\n");
    assert_eq!(
        list_carried_cells(&directory.run_ok("predict model.json new.csv --carry x")),
        ["x", "1", "", "3"]
    );
}

#[test]
fn a_sentinel_is_an_error_that_names_the_missing_flag() {
    let y = |i: i32| if i % 5 == 0 { -200.0 } else { f64::from(i) / 4.0 };
    let rows = (0..30).map(|i| format!("{i}.5,{}\n", y(i)));
    let directory = TestDirectory::new(&("x,y\n".to_owned() + &rows.collect::<String>()));
    let refused = directory.run("train data.csv --hidden 2");
    assert!(
        refused.code == 1
            && refused.stderr.contains("-200")
            && refused.stderr.contains("--missing")
    );
    assert_eq!(directory.run_json("train data.csv --hidden 2 --missing -200,lost")["rows"], 24);
}

#[test]
fn a_table_or_a_log_is_never_replaced() {
    let directory = build_trained_directory();
    directory.write("other.csv", "a,b\n1,2\n");
    let refused = directory.run("train data.csv --hidden 2 --save other.csv");
    assert!(
        refused.stdout.is_empty() && refused.stderr.contains("is not a model"),
        "{}",
        refused.stderr
    );
    assert_eq!(directory.read("other.csv"), "a,b\n1,2\n");

    let log = fs::File::create(directory.0.path().join("log")).unwrap();
    let output = directory
        .build_command("train data.csv --hidden 2 --save log")
        .stdout(log)
        .output()
        .unwrap();
    assert_eq!((output.status.code(), directory.read("log").as_str()), (Some(2), ""));
}

#[test]
fn a_last_column_of_groups_or_times_is_not_the_target_however_it_is_named() {
    let rows = (0..60).map(|i| format!("{}.5,{}.25,{}\n", i * 7 % 31, i * 14 % 62, 100 + i / 5));
    let directory = TestDirectory::new(&("x,y,Batch\n".to_owned() + &rows.collect::<String>()));
    for flags in ["--group Batch", "--group batch", "--group 3", "--time BATCH", "--time 3"] {
        let result = directory.run_json(&format!("size data.csv --max-hidden 2 {flags}"));
        assert_eq!(result["target"]["names"][0], "y", "{flags}");
        assert_eq!(result["resampling"]["column"], "Batch", "{flags}");
    }
}

#[test]
fn a_kept_column_keeps_its_extreme_rows_however_it_is_named() {
    let x = |i: i32| if i == 9 { 999_999 } else { i * 7 % 60 };
    let rows = (0..60).map(|i| format!("{}.5,{}.25\n", x(i), i * 14 % 120));
    let directory = TestDirectory::new(&("x,y\n".to_owned() + &rows.collect::<String>()));
    let excludes_row = |flags| {
        let notes = &directory.run_json(&format!("size data.csv --max-hidden 2 {flags}"))["notes"];
        notes.to_string().contains("that row is excluded")
    };
    let flags = ["--keep y", "--keep x", "--keep X", "--keep y,1"];
    assert_eq!(flags.map(excludes_row), [true, false, false, false]);
}

#[test]
fn invalid_data_exits_with_1_and_an_inapplicable_flag_with_2() {
    let directory = build_trained_directory();
    directory.write("negative.csv", "x,w,y\n1.5,1,2.5\n2.5,-1,4.5\n3.5,1,6.5\n");
    directory.write("zero.csv", "x,w,y\n1.5,0,2.5\n2.5,0,4.5\n3.5,0,6.5\n");
    directory.write("empty.csv", "x,z,y\n,0,1\n,1,3\n");
    for (arguments, code, message) in [
        ("train negative.csv --hidden 1 --weight w", 1, "line 3: each weight"),
        ("train zero.csv --hidden 1 --weight w", 1, "all weights are zero"),
        ("predict model.json empty.csv", 1, "\"x\" is missing in all 2 rows"),
        ("evaluate model.json empty.csv", 1, "\"x\" is missing in all 2 rows"),
        ("train data.csv --hidden 1 --sheet first", 2, "xlsx"),
    ] {
        let run = directory.run(arguments);
        assert!(run.code == code && run.stderr.contains(message), "{arguments}: {}", run.stderr);
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn a_failed_fsync_leaves_the_old_file_and_no_temporary_file() {
    let directory = build_trained_directory();
    let source = "#include <errno.h>\nint fsync(int fd) { errno = ENOSPC; return -1; }\n";
    directory.write("fsync.c", source);
    let mut compiler = std::process::Command::new("cc");
    compiler.args(["-shared", "-fPIC", "fsync.c", "-o", "fsync.so"]).current_dir(&directory.0);
    assert!(compiler.status().unwrap().success());

    let get_state =
        || (directory.read("model.json"), directory.0.path().read_dir().unwrap().count());
    let expected = get_state();
    let mut command = directory.build_command("train data.csv --hidden 3 --save model.json");
    let output = command.env("LD_PRELOAD", "./fsync.so").output().unwrap();
    assert_eq!((output.status.code(), get_state()), (Some(1), expected));
}

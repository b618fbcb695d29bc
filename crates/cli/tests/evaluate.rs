//! `evaluate`, as a user runs it.

mod support;

use crate::support::TestDirectory;

/// A directory with a model of `double` = 2x and `shifted` = 1000 − 100x.
fn build_trained_directory() -> TestDirectory {
    let rows = (0..60).map(|row| f64::from(row * 37 % 60) / 10.0);
    let lines = rows.map(|x| format!("{x},{},{}\n", 2.0 * x, 1000.0 - 100.0 * x));
    let directory = TestDirectory::new(&format!("x,double,shifted\n{}", String::from_iter(lines)));
    directory.run_ok("size data.csv --target double,shifted --save model.json");
    directory
}

#[test]
fn each_output_has_its_error_in_its_own_units() {
    let directory = build_trained_directory();
    directory.write("new.csv", "shifted,x,double\n850,1,3\n750,2,5\n,3,7\n");
    let result = directory.run_json("evaluate model.json new.csv --measure mae");
    let error = |output: usize| result["outputs"][output]["error"].as_f64().unwrap();
    assert!((error(0) - 1.0).abs() < 0.1 && (error(1) - 50.0).abs() < 5.0, "{result}");
    assert_eq!((result["rows"].as_u64(), result["skipped"].as_u64()), (Some(2), Some(1)));

    assert_eq!(directory.run("evaluate model.json new.csv --measure auc").code, 2);
    assert_eq!(directory.run("evaluate model.json new.csv --report model.json").code, 2);
    directory.write("bare.csv", "x\n1\n2\n");
    let run = directory.run("evaluate model.json bare.csv");
    assert!(run.code == 1 && run.stderr.contains("double"), "{}", run.stderr);
}

#[test]
fn the_page_shows_an_unseen_class_as_text() {
    let directory = TestDirectory::new(include_str!("../../../fixtures/tables/plants.csv"));
    directory.run_ok("size data.csv --save model.json");
    directory.write("new.csv", &directory.read("data.csv").replace("shrub", "<b>bush"));
    let text = directory.run_ok("evaluate model.json new.csv --report page.html");
    assert!(text.contains("<b>bush (not in training)") && text.contains("100.0%"), "{text}");
    let page = directory.read("page.html");
    assert!(page.contains("bush (not in training)") && !page.contains("<b>bush"));

    let result =
        directory.run_json("evaluate model.json data.csv --measure auc --report page.html");
    let auc = 1.0 - result["error"].as_f64().unwrap();
    assert!(directory.read("page.html").contains(&format!(">AUC {auc:.4}</h1>")));
}

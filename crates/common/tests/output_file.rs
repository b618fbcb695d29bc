//! A file is written atomically, through symbolic links, and never replaces one of another kind.

use std::fs;

use neurosize_common::{FileKind, OutputFile};

const PAGE: &str = "<!doctype html>old";

#[test]
fn an_uncommitted_write_keeps_the_old_file_and_leaves_no_temporary_one() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("page.html");
    fs::write(&path, PAGE).unwrap();
    drop(OutputFile::create(&path, FileKind::Page).unwrap());
    assert_eq!(fs::read_to_string(&path).unwrap(), PAGE);
    assert_eq!(directory.path().read_dir().unwrap().count(), 1);

    OutputFile::create(&path, FileKind::Page).unwrap().commit(b"new").unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "new");
    for invalid_path in [directory.path().into(), directory.path().join("no/such")] {
        assert!(OutputFile::create(invalid_path, FileKind::Page).is_err());
    }
}

#[test]
fn only_a_file_of_the_same_kind_or_an_empty_one_is_replaced() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (old, is_replaced) in [
        ("", true),
        (r#"{ "format": "neurosize-model" }"#, true),
        (r#"{ "settings": 1 }"#, false),
        ("x,y\n1,2\n", false),
        (PAGE, false),
    ] {
        fs::write(&file, old).unwrap();
        assert_eq!(OutputFile::create(&file, FileKind::Model).is_ok(), is_replaced, "{old}");
    }
}

#[cfg(unix)]
#[test]
fn a_dangling_symlink_gets_its_target_with_the_default_permissions() {
    let directory = tempfile::tempdir().unwrap();
    let [link, target, reference, cycle] =
        ["link", "target", "reference", "cycle"].map(|name| directory.path().join(name));
    std::os::unix::fs::symlink("target", &link).unwrap();
    OutputFile::create(&link, FileKind::Page).unwrap().commit(PAGE.as_bytes()).unwrap();
    fs::write(&reference, "").unwrap();
    assert!(link.is_symlink());
    assert_eq!(
        target.metadata().unwrap().permissions(),
        reference.metadata().unwrap().permissions()
    );

    std::os::unix::fs::symlink("cycle", &cycle).unwrap();
    assert!(OutputFile::create(&cycle, FileKind::Page).is_err());
}

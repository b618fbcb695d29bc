//! Every check but `cargo test`.

use anyhow::Result;

use crate::shell::{self, PythonEnvironment, build_command};

pub(crate) fn run() -> Result<()> {
    for arguments in [
        "fmt --all --check",
        "clippy --workspace --all-targets --all-features --locked -- --deny warnings",
        "clippy --package neurosize-cluster --package neurosize-dataset -- --deny warnings",
        "doc --workspace --no-deps --all-features",
        "xtask reproduce",
    ] {
        shell::run_command(
            build_command(env!("CARGO"), arguments).env("RUSTDOCFLAGS", "--deny warnings"),
        )?;
    }

    // The wheel is tested from outside the checkout, as a user would have it.
    let temp_directory = tempfile::tempdir()?;
    let environment = PythonEnvironment::with_pytorch(&temp_directory.path().join("python"))?;
    environment.install_wheel("crates/python/requirements-dev.txt")?;
    for arguments in [
        "-m ruff check",
        "-m ruff format --check",
        "-m mypy --config-file crates/python/pyproject.toml crates/python/python xtask/bench fixtures",
    ] {
        shell::run_command(&mut environment.build_python_command(arguments))?;
    }
    let mut pytest = environment.build_python_command("-m pytest -p no:cacheprovider");
    pytest.arg(crate::root().join("crates/python/tests")).env("NEUROSIZE_CLI", shell::build_cli()?);
    shell::run_command(pytest.current_dir(temp_directory.path()))
}

//! Running other programs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

const CONDA_PACKAGES: &str = "python=3.11.17 pip=26.2.1 pytorch-cpu=2.13.0";

/// `program` with the space-separated `arguments`, to be run in the workspace root.
pub(crate) fn build_command(program: impl AsRef<OsStr>, arguments: &str) -> Command {
    let mut command = Command::new(program);
    command.args(arguments.split_whitespace()).current_dir(crate::root());
    command
}

pub(crate) fn run_command(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(status.success(), "{command:?} failed");
    Ok(())
}

/// A Python virtual environment.
pub(crate) struct PythonEnvironment(PathBuf);

impl PythonEnvironment {
    /// Creates or updates one in `directory`.
    pub(crate) fn new(directory: &Path) -> Result<Self> {
        run_command(build_command("python3", "-m venv").arg(directory))?;
        Ok(Self(directory.into()))
    }

    /// Creates one in `directory` with PyTorch. conda-forge has a build without PyPI's gigabytes of CUDA.
    pub(crate) fn with_pytorch(directory: &Path) -> Result<Self> {
        let arguments =
            format!("create --yes --quiet --channel conda-forge {CONDA_PACKAGES} --prefix");
        run_command(build_command("micromamba", &arguments).arg(directory))?;
        Ok(Self(directory.into()))
    }

    pub(crate) fn build_python_command(&self, arguments: &str) -> Command {
        build_command(self.0.join("bin/python"), arguments)
    }

    /// Installs the packages in the `requirements` file, and a new neurosize wheel. The file also
    /// pins the wheel's build tools.
    pub(crate) fn install_wheel(&self, requirements: &str) -> Result<()> {
        run_command(
            self.build_python_command("-m pip install --quiet --requirement").arg(requirements),
        )?;
        let wheels = tempfile::tempdir()?;
        let mut build =
            self.build_python_command("-m pip wheel --quiet --no-deps ./crates/python --wheel-dir");
        build.env("PIP_BUILD_CONSTRAINT", crate::root().join(requirements));
        run_command(build.arg(wheels.path()))?;
        let wheel = wheels.path().read_dir()?.next().context("no wheel was built")??.path();
        run_command(
            &mut self.build_python_command("-m pip uninstall --quiet --quiet --yes neurosize"),
        )?;
        run_command(self.build_python_command("-m pip install --quiet").arg(wheel))
    }
}

/// Builds the command in release mode, and returns its path.
pub(crate) fn build_cli() -> Result<PathBuf> {
    run_command(&mut build_command(env!("CARGO"), "build --quiet --release --package neurosize"))?;
    Ok(std::env::current_exe()?.with_file_name("neurosize"))
}

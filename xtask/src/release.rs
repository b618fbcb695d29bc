//! Installs the last commit in each way that users do, and runs it outside the checkout.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::shell::{self, PythonEnvironment, build_command};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Each library, and its example.
const LIBRARIES: [(&str, &str); 9] = [
    ("cluster", "linkage"),
    ("dataset", "folds"),
    ("stats", "history"),
    ("stream", "lags"),
    ("mlp", "seeds"),
    ("validation", "grouped_folds"),
    ("export", "header"),
    ("sizing", "size"),
    ("report", "page"),
];

pub(crate) fn run() -> Result<()> {
    let directory = tempfile::tempdir()?;
    let temp_root = directory.path();
    let url = format!("file://{}", crate::root().display());
    unpack_packages(temp_root)?;
    for (library, example) in LIBRARIES {
        run_example_project(temp_root, library, example)?;
    }

    fs::copy(crate::root().join("fixtures/uci/glass.data"), temp_root.join("glass.data"))?;
    let package = format!("neurosize-{VERSION}");
    for (root, source) in [
        ("from-git", &["--locked", "--git", &url, "neurosize"][..]),
        ("from-packages", &["--path", &package]),
    ] {
        shell::run_command(
            build_cargo_command(temp_root, crate::root(), "install --quiet --root")
                .arg(root)
                .args(source),
        )?;
        let program = temp_root.join(root).join("bin/neurosize");
        shell::run_command(
            build_command(program, "size glass.data --save model.json").current_dir(temp_root),
        )?;
    }

    // `cargo xtask ci` tests the wheel.
    let environment = PythonEnvironment::new(&temp_root.join("python"))?;
    let mut pip = environment.build_python_command("-m pip install --quiet");
    pip.arg(format!("git+{url}#subdirectory=crates/python"));
    shell::run_command(pip.env("CARGO_TARGET_DIR", crate::root().join("target")))?;
    let script = "import neurosize, sklearn.datasets as d; \
                  print(neurosize.SizedMLPClassifier().fit(*d.load_wine(return_X_y=True)).reason_)";
    shell::run_command(environment.build_python_command("-c").arg(script).current_dir(temp_root))
}

/// Cargo in `directory`, with its target directory under `cache`.
fn build_cargo_command(directory: &Path, cache: &Path, arguments: &str) -> Command {
    let mut cargo = build_command(env!("CARGO"), arguments);
    cargo.current_dir(directory).env("CARGO_TARGET_DIR", cache.join("target"));
    cargo
}

/// Builds the packages, and patches crates.io with them for every project under `temp_root`.
fn unpack_packages(temp_root: &Path) -> Result<()> {
    // With a reused target directory, cargo verifies against its stale copies of this version.
    shell::run_command(&mut build_cargo_command(
        crate::root(),
        temp_root,
        "package --workspace --locked",
    ))?;
    let unpack = |name: &str| {
        let archive = temp_root.join(format!("target/package/{name}-{VERSION}.crate"));
        shell::run_command(build_command("tar", "-xzf").arg(archive).current_dir(temp_root))
    };
    unpack("neurosize")?;
    let mut patches = String::from("[patch.crates-io]\n");
    for library in LIBRARIES.map(|(library, _)| library).into_iter().chain(["common"]) {
        let name = format!("neurosize-{library}");
        unpack(&name)?;
        patches += &format!("{name}.path = '{name}-{VERSION}'\n");
    }
    fs::create_dir(temp_root.join(".cargo"))?;
    Ok(fs::write(temp_root.join(".cargo/config.toml"), patches)?)
}

/// Runs a library's example as a project that depends on that library and ndarray alone.
fn run_example_project(temp_root: &Path, library: &str, example: &str) -> Result<()> {
    let project = temp_root.join(format!("uses-{library}"));
    fs::create_dir_all(project.join("src"))?;
    let example = format!("neurosize-{library}-{VERSION}/examples/{example}.rs");
    fs::copy(temp_root.join(example), project.join("src/main.rs"))?;
    let manifest = format!(
        "package = {{ name = 'uses-{library}', edition = '2024' }}\n\
         dependencies = {{ ndarray = '0.17', neurosize-{library} = '{VERSION}' }}\n"
    );
    fs::write(project.join("Cargo.toml"), manifest)?;
    shell::run_command(&mut build_cargo_command(&project, temp_root, "run --quiet"))?;
    let lockfile = fs::read_to_string(project.join("Cargo.lock"))?;
    for dependency in ["clap", "csv", "calamine", "parquet"] {
        ensure!(
            !lockfile.contains(&format!("name = \"{dependency}\"")),
            "{library} pulls in {dependency}"
        );
    }
    Ok(())
}

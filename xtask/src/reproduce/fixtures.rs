//! The printed tables, and the data sets under the protocol that reproduces them.

use std::path::PathBuf;

use anyhow::{Context, Result};
use neurosize_dataset::{Dataset, Roles};
use serde::de::DeserializeOwned;

pub(super) struct Fixtures(pub(super) PathBuf);

/// One of the two experiments of Silvestre et al. (2008).
pub(super) struct Experiment {
    pub(super) name: &'static str,
    /// The table of correlations. The next one is the training study's.
    pub(super) table: usize,
    /// The paper's classes 1, 2, …, and how many of the first rows of each are for training.
    pub(super) classes: &'static [(&'static str, usize)],
    /// The clusters that the paper reads from each class's largest jump.
    pub(super) jumps: &'static [usize],
    /// What the first input is multiplied by.
    first_input_factor: f64,
}

pub(super) const GLASS: Experiment = Experiment {
    name: "Glass",
    table: 1,
    classes: &[("1", 52), ("2", 57), ("3", 13), ("5", 10), ("6", 7), ("7", 22)],
    jumps: &[5, 2, 2, 3, 2, 2],
    first_input_factor: 100.0,
};

pub(super) const ECOLI: Experiment = Experiment {
    name: "Ecoli",
    table: 3,
    classes: &[
        ("cp", 108),
        ("im", 58),
        ("pp", 39),
        ("imU", 26),
        ("om", 15),
        ("omL", 4),
        ("imL", 1),
        ("imS", 1),
    ],
    jumps: &[7, 2, 3, 7, 14, 2, 1, 1],
    first_input_factor: 1.0,
};

impl Fixtures {
    pub(super) fn read_table<Row: DeserializeOwned>(&self, name: &str) -> Result<Vec<Row>> {
        let path = self.0.join(format!("papers/{name}.csv"));
        let rows =
            csv::Reader::from_path(&path).and_then(|mut reader| reader.deserialize().collect());
        rows.with_context(|| path.display().to_string())
    }

    /// The training rows and the test rows, with the classes numbered as in the paper.
    pub(super) fn split(&self, experiment: &Experiment) -> Result<[Dataset<'static>; 2]> {
        let path = self.0.join(format!("uci/{}.data", experiment.name.to_lowercase()));
        let table = neurosize_dataset::read(std::fs::read(path)?, &Default::default())?;
        let (data, _) =
            Dataset::from_table(&table, &Roles { ignore: vec!["1".into()], ..Roles::default() })?;
        let (mut labels, mut parts) = (vec![0; data.rows()], [Vec::new(), Vec::new()]);
        for (name, rows) in data.schema().target.outputs().iter().zip(data.class_rows()) {
            let class = experiment
                .classes
                .iter()
                .position(|class| class.0 == name)
                .context("an unknown class")?;
            for (index, row) in rows.into_iter().enumerate() {
                labels[row] = class + 1;
                parts[usize::from(index >= experiment.classes[class].1)].push(row);
            }
        }
        let mut inputs = data.inputs().to_owned();
        inputs.column_mut(0).mapv_inplace(|value| value * experiment.first_input_factor);
        let data = Dataset::classification(inputs, &labels)?;
        Ok([data.select(&parts[0])?, data.select(&parts[1])?])
    }
}

//! Generated tables with a known kind of dependence.

use super::*;

/// A regression table that is built a column at a time. Each column adds to the target.
pub(super) struct TableBuilder {
    pub(super) random: ChaCha8Rng,
    pub(super) columns: Vec<(Feature, Vec<f64>)>,
    pub(super) target: Vec<f64>,
}

impl TableBuilder {
    pub(super) fn new(seed: u64) -> Self {
        let random = ChaCha8Rng::seed_from_u64(seed);
        let mut builder = Self { random, columns: Vec::new(), target: Vec::new() };
        builder.target = builder.draw_noise();
        builder
    }

    pub(super) fn draw_noise(&mut self) -> Vec<f64> {
        (0..ROW_COUNT).map(|_| self.random.sample(StandardNormal)).collect()
    }

    pub(super) fn draw_codes(&mut self, count: usize) -> Vec<f64> {
        (0..ROW_COUNT).map(|_| self.random.random_range(0..count) as f64).collect()
    }

    /// Noise that all rows of one code share.
    pub(super) fn draw_group_effects(&mut self, codes: &[f64]) -> Vec<f64> {
        let noise = self.draw_noise();
        codes.iter().map(|&code| noise[code as usize]).collect()
    }

    /// A series that changes slowly from row to row.
    pub(super) fn draw_series(&mut self) -> Vec<f64> {
        let step = |level: &mut f64, shock: f64| {
            *level = 0.97 * *level + shock / 3.0;
            Some(*level)
        };
        self.draw_noise().into_iter().scan(0.0, step).collect()
    }

    pub(super) fn add_effect(&mut self, values: &[f64]) {
        self.target.iter_mut().zip(values).for_each(|(target, value)| *target += 2.0 * value);
    }

    pub(super) fn add_column(&mut self, name: &str, kind: Kind, values: Vec<f64>) {
        self.columns.push((Feature { name: name.into(), kind }, values));
    }

    /// Four inputs, and a fifth cause of the target that the table does not hold.
    pub(super) fn add_inputs(&mut self, mut make: impl FnMut(&mut Self) -> Vec<f64>) {
        for input in 0..5 {
            let (mut values, jitter) = (make(self), self.draw_noise());
            values.iter_mut().zip(jitter).for_each(|(value, jitter)| *value += 0.05 * jitter);
            self.add_effect(&values);
            if input < 4 {
                self.add_column(&format!("x{input}"), Kind::Number, values);
            }
        }
    }

    pub(super) fn build(&self) -> Dataset<'static> {
        let shape = (ROW_COUNT, self.columns.len());
        let mut schema = Schema::unnamed(shape.1, Target::Regression { names: vec!["y".into()] });
        schema.features = self.columns.iter().map(|column| column.0.clone()).collect();
        let values = Array2::from_shape_fn(shape, |(row, index)| self.columns[index].1[row]);
        let targets = Array2::from_shape_fn((ROW_COUNT, 1), |(row, _)| self.target[row]);
        Dataset::from_values(schema, values, Targets::Values(targets)).unwrap()
    }
}

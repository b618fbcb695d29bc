//! Adding and removing the neurons and inputs of a trained network, for warm starts.

use ndarray::{Array1, Array2, Axis, concatenate, s};
use ndarray_rand::rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::kernels::compute_hidden_products;
use crate::shape::Shape;
use crate::{Dense, Layers, Network, Result, Samples};

/// Keeps nearly equal neurons from cancelling each other with huge weights.
const RIDGE: f64 = 1e-4;

/// About 4,000 rows are enough to estimate the correlations between neurons.
const MAX_TILE_COUNT: usize = 20;

impl Network {
    fn with_layers(&self, layers: &[Dense]) -> Self {
        Self::from_dense(layers, self.activation(), self.output())
    }

    /// The network with the same first-layer hyperplanes, each `factor` times as steep.
    #[must_use]
    pub fn sharpened(self, factor: f32) -> Self {
        let mut layers = self.dense();
        layers[0].weights *= factor;
        layers[0].biases *= factor;
        self.with_layers(&layers)
    }

    /// The network whose last layer gives these `sums` for every row.
    ///
    /// # Panics
    /// Unless there is one sum for each output.
    #[must_use]
    pub fn with_constant_sums(&self, sums: &[f32]) -> Self {
        let mut layers = self.dense();
        let last = layers.last_mut().expect("a network has an output layer");
        last.weights.fill(0.0);
        last.biases.assign(&ndarray::aview1(sums));
        self.with_layers(&layers)
    }

    /// A network of the same depth with these `hidden` widths. New neurons have random incoming
    /// weights and zero outgoing ones, so they change no prediction. Pruning removes the neuron
    /// that the others best approximate on `samples`, and adjusts their outgoing weights by least
    /// squares.
    ///
    /// # Errors
    /// If the depth differs, a layer is empty or too wide, or the network does not match `samples`.
    pub fn resized(&self, hidden: Layers, samples: &Samples, seed: u64) -> Result<Self> {
        samples.check(self)?;
        Shape { hidden, ..self.shape }.check()?;
        let depth = self.layers().depth();
        neurosize_common::require(
            hidden.depth() == depth,
            "hidden.depth()",
            depth,
            hidden.depth(),
        )?;
        let mut network = self.clone();
        for (layer, (&new, &old)) in
            hidden.widths().iter().zip(self.layers().widths()).enumerate().rev()
        {
            if new < old {
                network = network.remove_neurons(layer, new, samples);
            } else if new > old {
                network = network.add_neurons(layer, new - old, seed.wrapping_add(layer as u64))?;
            }
        }
        Ok(network)
    }

    /// A network whose inputs are the old ones at `sources`. `None` is a new input, with no effect
    /// yet. Inputs are centred, so one that is left out acts as if it had its mean.
    ///
    /// # Panics
    /// If a source is not an input.
    #[must_use]
    pub fn with_inputs(&self, sources: &[Option<usize>]) -> Self {
        let mut layers = self.dense();
        let old = &layers[0].weights;
        layers[0].weights =
            Array2::from_shape_fn((old.nrows(), sources.len()), |(neuron, input)| {
                sources[input].map_or(0.0, |source| old[[neuron, source]])
            });
        self.with_layers(&layers)
    }

    /// The salience of each input on `samples`. That of a first-layer neuron is its variance times
    /// its squared outgoing weights, and is divided among its inputs by their contributions to its
    /// sum.
    ///
    /// # Errors
    /// If the network does not match `samples`.
    pub fn compute_saliences(&self, samples: &Samples) -> Result<Vec<f64>> {
        samples.check(self)?;
        let (layers, moments) = (self.dense(), self.compute_hidden_moments(0, samples));
        let [incoming, outgoing] = [0, 1].map(|layer| layers[layer].weights.mapv(f64::from).pow2());
        let contributions =
            incoming * Array1::from(samples.compute_input_squares()).mapv(f64::from);
        let constant = contributions.nrows();
        let factors = Array1::from_shape_fn(constant, |neuron| {
            let variance =
                (moments[[neuron, neuron]] - moments[[neuron, constant]].powi(2)).max(0.0);
            variance * outgoing.column(neuron).sum() / contributions.row(neuron).sum().max(1e-30)
        });
        Ok(factors.dot(&contributions).to_vec())
    }

    /// The mean products of a hidden `layer`'s outputs and, in the last row and column, a constant 1.
    fn compute_hidden_moments(&self, layer: usize, samples: &Samples) -> Array2<f64> {
        let tiles = samples.tiles();
        let sums = compute_hidden_products(
            self,
            layer,
            tiles.iter().step_by(tiles.len().div_ceil(MAX_TILE_COUNT)),
        );
        &sums / sums[[sums.nrows() - 1; 2]]
    }

    fn add_neurons(&self, layer: usize, added_count: usize, seed: u64) -> Result<Self> {
        let mut widths = Vec::from(self.layers());
        let old = widths[layer];
        widths[layer] = old.saturating_add(added_count);
        Shape { hidden: widths.try_into()?, ..self.shape }.check()?;
        let mut layers = self.dense();
        let (from, mut random) = (layers[layer].weights.ncols(), ChaCha8Rng::seed_from_u64(seed));
        let mut wider = Dense::random(from, old + added_count, None, &mut random);
        wider.weights.slice_mut(s![..old, ..]).assign(&layers[layer].weights);
        wider.biases.slice_mut(s![..old]).assign(&layers[layer].biases);
        layers[layer] = wider;
        let next = &mut layers[layer + 1].weights;
        *next = concatenate![Axis(1), *next, Array2::zeros((next.nrows(), added_count))];
        Ok(self.with_layers(&layers))
    }

    fn remove_neurons(&self, layer: usize, width: usize, samples: &Samples) -> Self {
        let mut layers = self.dense();
        let old = layers[layer].biases.len();
        // The last row and column are the constant's, whose outgoing weights are the next biases.
        let mut inverse = self.compute_hidden_moments(layer, samples);
        inverse.diag_mut().mapv_inplace(|square| square + RIDGE * square.max(1.0));
        (0..=old).for_each(|pivot| sweep_pivot(&mut inverse, pivot));
        let Dense { weights, biases } = &layers[layer + 1];
        let outgoing = concatenate![Axis(0), weights.t(), biases.view().insert_axis(Axis(0))];
        let mut outgoing = outgoing.as_standard_layout().mapv(f64::from);

        // The swept matrix is minus the inverse of the kept neurons' products.
        let mut kept: Vec<usize> = (0..old).collect();
        while kept.len() > width {
            let compute_cost = |&neuron: &usize| {
                outgoing.row(neuron).dot(&outgoing.row(neuron)) / -inverse[[neuron, neuron]]
            };
            let costs: Array1<f64> = kept.iter().map(compute_cost).collect();
            let best_index = (0..kept.len()).min_by(|&a, &b| costs[a].total_cmp(&costs[b]));
            let removed = kept.remove(best_index.unwrap_or(0));
            let removed_weights = outgoing.row(removed).to_owned();
            for &other in kept.iter().chain([&old]) {
                outgoing.row_mut(other).scaled_add(
                    -inverse[[other, removed]] / inverse[[removed, removed]],
                    &removed_weights,
                );
            }
            sweep_pivot(&mut inverse, removed);
        }

        let outgoing = outgoing.mapv(|weight| weight as f32);
        let Dense { weights, biases } = &layers[layer];
        layers[layer] = Dense {
            weights: weights.select(Axis(0), &kept),
            biases: biases.select(Axis(0), &kept),
        };
        layers[layer + 1] = Dense {
            weights: outgoing.select(Axis(0), &kept).reversed_axes(),
            biases: outgoing.row(old).to_owned(),
        };
        self.with_layers(&layers)
    }
}

/// The symmetric sweep operator. Sweeping every pivot negates and inverts the matrix; sweeping one
/// again leaves, in the other rows and columns, the result without it.
fn sweep_pivot(matrix: &mut Array2<f64>, pivot: usize) {
    let row = matrix.row(pivot).to_owned();
    let mut scaled = &row / row[pivot];
    for (mut other, &factor) in matrix.outer_iter_mut().zip(&row) {
        other.scaled_add(-factor, &scaled);
    }
    scaled[pivot] = -row[pivot].recip();
    matrix.row_mut(pivot).assign(&scaled);
    matrix.column_mut(pivot).assign(&scaled);
}

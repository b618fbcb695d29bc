//! The two matrix products of a layer, with rows along the vector lanes.
//!
//! A panel holds a run of `blocks` vectors for each of its columns. No width is padded, so a
//! network of one neuron wastes nothing.

use fearless_simd::{f32x16, prelude::*};

use super::math::{LANES, Lanes};
use crate::Activation;

/// Scalar weights from each column of one panel to each column of another.
#[derive(Clone, Copy)]
pub(super) struct StridedWeights<'a> {
    pub(super) values: &'a [f32],
    pub(super) to_stride: usize,
    pub(super) from_stride: usize,
    /// The bias of each column, or an empty slice.
    pub(super) biases: &'a [f32],
}

/// Only AVX-512 has the registers for sixteen sums of sixteen lanes.
#[inline(always)]
fn has_many_registers<S: Simd>() -> bool {
    S::f32s::LEN == LANES
}

/// Sets each vector of `to` to `finish` of its weighted sum of `from`, and of its old value.
#[inline(always)]
pub(super) fn compute_weighted_sums<S: Simd>(
    simd: S,
    blocks: usize,
    weights: StridedWeights,
    from: &[Lanes],
    to: &mut [Lanes],
    finish: impl Fn(f32x16<S>, f32x16<S>) -> f32x16<S> + Copy,
) {
    let mut groups = to.chunks_exact_mut(4 * blocks);
    let mut first = 0;
    for to in &mut groups {
        sum_columns::<S, 4>(simd, blocks, weights, first, from, to, finish);
        first += 4;
    }
    let mut pairs = groups.into_remainder().chunks_exact_mut(2 * blocks);
    for to in &mut pairs {
        sum_columns::<S, 2>(simd, blocks, weights, first, from, to, finish);
        first += 2;
    }
    for to in pairs.into_remainder().chunks_exact_mut(blocks) {
        sum_columns::<S, 1>(simd, blocks, weights, first, from, to, finish);
    }
}

/// Replaces a layer's `values` by the gradients of its sums, given the `errors` of the next layer.
/// Each neuron's outgoing weights start `stride` after the last one's.
#[inline(always)]
pub(super) fn backpropagate<S: Simd>(
    simd: S,
    blocks: usize,
    activation: Activation,
    (outgoing, stride): (&[f32], usize),
    errors: &[Lanes],
    values: &mut [Lanes],
) {
    let weights =
        StridedWeights { values: outgoing, to_stride: stride, from_stride: 1, biases: &[] };
    compute_weighted_sums(
        simd,
        blocks,
        weights,
        errors,
        values,
        #[inline(always)]
        |sum, value| activation.backpropagate(value, sum),
    );
}

#[inline(always)]
fn sum_columns<S: Simd, const M: usize>(
    simd: S,
    blocks: usize,
    weights: StridedWeights,
    first: usize,
    from: &[Lanes],
    to: &mut [Lanes],
    finish: impl Fn(f32x16<S>, f32x16<S>) -> f32x16<S> + Copy,
) {
    let span = (from.len() / blocks - 1) * weights.from_stride + 1;
    let mut rows = [weights.values; M];
    for (row, column) in rows.iter_mut().zip(first..) {
        *row = &row[column * weights.to_stride..][..span];
    }
    let biases = weights.biases.get(first..).and_then(|rest| rest.first_chunk().copied());
    let (mut block, rows) = (0, (rows, weights.from_stride, biases.unwrap_or([0.0; M])));
    while block + 4 <= blocks && (M == 1 || has_many_registers::<S>()) {
        // A single remaining block would be bound by the latency of the multiply-add.
        if block + 5 == blocks {
            return sum_blocks::<S, M, 5>(simd, [block, blocks], rows, from, to, finish);
        }
        sum_blocks::<S, M, 4>(simd, [block, blocks], rows, from, to, finish);
        block += 4;
    }
    for block in block..blocks {
        sum_blocks::<S, M, 1>(simd, [block, blocks], rows, from, to, finish);
    }
}

#[inline(always)]
fn sum_blocks<S: Simd, const M: usize, const N: usize>(
    simd: S,
    [block, blocks]: [usize; 2],
    (rows, from_stride, biases): ([&[f32]; M], usize, [f32; M]),
    from: &[Lanes],
    to: &mut [Lanes],
    finish: impl Fn(f32x16<S>, f32x16<S>) -> f32x16<S>,
) {
    let mut sums = [[Lanes::ZERO.load(simd); N]; M];
    let (mut offset, mut rest) = (0, from);
    while offset < rows[0].len() {
        let (column, remaining) = rest.split_at(blocks);
        let values = &column[block..block + N];
        for (sums, row) in sums.iter_mut().zip(rows) {
            for (sum, value) in sums.iter_mut().zip(values) {
                *sum = value.load(simd).mul_add(row[offset], *sum);
            }
        }
        (offset, rest) = (offset + from_stride, remaining);
    }
    for (column, sums) in sums.into_iter().enumerate() {
        for (to, sum) in to[column * blocks + block..][..N].iter_mut().zip(sums) {
            to.store(finish(sum + biases[column], to.load(simd)));
        }
    }
}

/// Adds the dot product of column i of `left` and column j of `right` to `out[i * stride + j]`.
#[inline(always)]
pub(super) fn add_dot_products<S: Simd>(
    simd: S,
    blocks: usize,
    left: &[Lanes],
    right: &[Lanes],
    out: &mut [f32],
    stride: usize,
) {
    let mut column = 0;
    while column < left.len() / blocks {
        let (left, out) = (&left[column * blocks..], &mut out[column * stride..]);
        // With AVX2, three by two sums fill twelve of the sixteen registers.
        column += match (left.len() / blocks, has_many_registers::<S>()) {
            (4.., true) => add_dot_columns::<S, 4, 4>(simd, blocks, left, right, out, stride),
            (3.., false) => add_dot_columns::<S, 3, 2>(simd, blocks, left, right, out, stride),
            (2.., _) => add_dot_columns::<S, 2, 2>(simd, blocks, left, right, out, stride),
            _ => add_dot_columns::<S, 1, 4>(simd, blocks, left, right, out, stride),
        };
    }
}

/// [`add_dot_products`] for the first `M` columns of `left`, with `N` of `right` at a time. Returns
/// `M`.
#[inline(always)]
fn add_dot_columns<S: Simd, const M: usize, const N: usize>(
    simd: S,
    blocks: usize,
    left: &[Lanes],
    right: &[Lanes],
    out: &mut [f32],
    stride: usize,
) -> usize {
    let left = split_columns::<M>(left, blocks);
    let mut groups = right.chunks_exact(N * blocks);
    let mut first = 0;
    for right in &mut groups {
        add_dot_tile(simd, left, split_columns::<N>(right, blocks), &mut out[first..], stride);
        first += N;
    }
    for (right, column) in groups.remainder().chunks_exact(blocks).zip(first..) {
        add_dot_tile(simd, left, split_columns::<1>(right, blocks), &mut out[column..], stride);
    }
    M
}

#[inline(always)]
fn split_columns<const N: usize>(panel: &[Lanes], blocks: usize) -> [&[Lanes]; N] {
    let mut columns = [panel; N];
    for (index, column) in columns.iter_mut().enumerate() {
        *column = &panel[index * blocks..][..blocks];
    }
    columns
}

#[inline(always)]
fn add_dot_tile<S: Simd, const M: usize, const N: usize>(
    simd: S,
    left: [&[Lanes]; M],
    right: [&[Lanes]; N],
    out: &mut [f32],
    stride: usize,
) {
    let zero = Lanes::ZERO.load(simd);
    let mut sums = [zero; LANES];
    for block in 0..left[0].len() {
        for (i, left) in left.iter().enumerate() {
            for (j, right) in right.iter().enumerate() {
                sums[i * N + j] =
                    left[block].load(simd).mul_add(right[block].load(simd), sums[i * N + j]);
            }
        }
    }
    // Four rounds of adding neighbouring lanes leave the total of vector k in lane k.
    let sums = add_adjacent_lanes::<S, 1>(
        &add_adjacent_lanes::<S, 2>(
            &add_adjacent_lanes::<S, 4>(
                &add_adjacent_lanes::<S, 8>(&sums, M * N),
                (M * N).div_ceil(2),
            ),
            (M * N).div_ceil(4),
        ),
        (M * N).div_ceil(8),
    );
    for (i, totals) in sums[0].as_slice().chunks(N).take(M).enumerate() {
        for (out, total) in out[i * stride..][..N].iter_mut().zip(totals) {
            *out += total;
        }
    }
}

/// Packs the sums of neighbouring lanes of the first `vector_count` vectors into half as many.
#[inline(always)]
fn add_adjacent_lanes<S: Simd, const HALF: usize>(
    vectors: &[f32x16<S>],
    vector_count: usize,
) -> [f32x16<S>; HALF] {
    let mut folded = [vectors[0]; HALF];
    for (index, folded) in folded.iter_mut().enumerate().take(vector_count.div_ceil(2)) {
        let (even, odd) = vectors[2 * index].deinterleave(vectors[2 * index + 1]);
        *folded = even + odd;
    }
    folded
}

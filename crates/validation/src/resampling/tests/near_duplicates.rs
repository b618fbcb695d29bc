//! Replicated, augmented and oversampled rows, against dense rows that are independent.

use super::*;

fn draw_normal(random: &mut ChaCha8Rng, row_count: usize, width: usize) -> Array2<f64> {
    Array2::from_shape_simple_fn((row_count, width), || random.sample(StandardNormal))
}

/// Shuffled noisy replicates of `group_count` random points, and each row's point.
fn draw_replicates(
    random: &mut ChaCha8Rng,
    [group_count, group_size, width]: [usize; 3],
    noise: f64,
) -> (Array2<f64>, Vec<usize>) {
    let mut groups = Vec::from_iter((0..group_count * group_size).map(|row| row % group_count));
    groups.shuffle(random);
    let centers = draw_normal(random, group_count, width).select(Axis(0), &groups);
    (centers + draw_normal(random, groups.len(), width) * noise, groups)
}

#[test]
fn shuffled_near_duplicates_share_a_fold() {
    for seed in SEEDS {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        for (shape, noise) in [([150, 5, 8], 0.03), ([300, 2, 5], 0.01), ([400, 12, 20], 0.1)] {
            let (inputs, groups) = draw_replicates(random, shape, noise);
            let targets = draw_normal(random, shape[0], 1).select(Axis(0), &groups);
            let labels = Vec::from_iter(targets.iter().map(|&target| target > 0.0));
            for data in [
                Dataset::classification(inputs.view(), &labels).unwrap(),
                Dataset::regression(inputs.view(), targets.view()).unwrap(),
            ] {
                let plan = detect_plan(&data);
                assert!(matches!(plan.notes[..], [ResamplingNote::NearDuplicateRows(_)]));
                assert_disjoint_groups(
                    &plan,
                    &data,
                    &Vec::from_iter(groups.iter().map(|&id| id as f64)),
                );
            }
        }
    }
}

#[test]
fn clusters_grids_curves_and_dense_rows_are_independent() {
    for seed in SEEDS {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let mut cells = Vec::from_iter(0..14_usize.pow(3));
        cells.shuffle(random);
        let grid = Array2::from_shape_fn((1500, 3), |(row, axis)| {
            (cells[row] / 14_usize.pow(axis as u32) % 14) as f64
        });
        let positions = draw_normal(random, ROW_COUNT, 1);
        let curve = Array2::from_shape_fn((ROW_COUNT, 3), |(row, axis)| {
            positions[[row, 0]].powi(axis as i32 + 1)
        });
        let rays = Array2::from_shape_fn((ROW_COUNT, 3), |(row, axis)| {
            positions[[row, 0]].abs() * ((1 + row % 7) as f64).powi(axis as i32)
        });
        for inputs in [
            draw_replicates(random, [10, 100, 6], 0.03).0,
            draw_replicates(random, [25, 25, 6], 0.03).0,
            draw_normal(random, 3000, 2),
            draw_normal(random, 3000, 3).mapv(|value| (10.0 * value).round()),
            draw_normal(random, 1000, 3).exp().pow2(),
            positions.dot(&ndarray::array![[1.0, 2.0, -3.0]]),
            curve,
            rays,
            grid.exp(),
            grid,
        ] {
            let labels = Vec::from_iter((0..inputs.nrows()).map(|_| random.random_bool(0.5)));
            // Rounded rows may have exact duplicates.
            let notes = detect_plan(&Dataset::classification(inputs, &labels).unwrap()).notes;
            assert!(matches!(notes[..], [] | [ResamplingNote::DuplicateRows(_)]), "{notes:?}");
        }
        let (inputs, classes) = draw_replicates(random, [40, 10, 6], 0.1);
        assert_independent(&Dataset::classification(inputs, &classes).unwrap());
    }
}

#[test]
fn interpolated_rows_are_purged_from_the_fold_that_tests_their_source() {
    const MINORITY_COUNT: usize = 40;
    for seed in SEEDS {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let mut inputs = draw_normal(random, 2 * ROW_COUNT, 10);
        let mut sources = Vec::from_iter((0..2 * ROW_COUNT).map(|row| [row; 2]));
        for (row, row_sources) in sources[..ROW_COUNT].iter_mut().enumerate().skip(MINORITY_COUNT) {
            let source = random.random_range(0..MINORITY_COUNT);
            let get_offset = |other: usize| &inputs.row(other) - &inputs.row(source);
            let mut neighbours = Vec::from_iter(0..MINORITY_COUNT);
            neighbours.sort_by_cached_key(|&other| get_offset(other).pow2().sum().to_bits());
            let (other, weight) = (neighbours[random.random_range(1..=5)], random.random::<f64>());
            // A source counts if it contributes at least 15% of the row.
            *row_sources = [
                if weight > 0.85 { other } else { source },
                if weight < 0.15 { source } else { other },
            ];
            let point = get_offset(other) * weight + inputs.row(source);
            inputs.row_mut(row).assign(&point);
        }
        let mut rows = Vec::from_iter(0..2 * ROW_COUNT);
        rows.shuffle(random);
        let rounded = inputs.select(Axis(0), &rows).mapv(|value| (1e3 * value).round());
        let labels = Vec::from_iter(rows.iter().map(|&row| row < ROW_COUNT));
        let data = Dataset::classification(rounded, &labels).unwrap();
        let plan = detect_plan(&data);
        assert!(matches!(plan.notes[..], [ResamplingNote::InterpolatedRows(_)]));
        assert_eq!(plan.rival.as_ref().unwrap().resampling, SHUFFLED);

        let (mut leaked_count, mut minority_count) = (0, 0);
        for fold in plan.split_rows(&data, &Vec::from_iter(0..2 * ROW_COUNT), 5, seed).unwrap() {
            let trained =
                HashSet::<_>::from_iter(fold.train.iter().flat_map(|&i| sources[rows[i]]));
            let is_leaked = |&&index: &&usize| trained.contains(&sources[rows[index]][0]);
            leaked_count += fold.test.iter().filter(is_leaked).count();
            minority_count += fold.test.iter().filter(|&&index| labels[index]).count();
        }
        assert_eq!(minority_count, ROW_COUNT);
        // Tracing is approximate. Under shuffled folds, nearly every minority row leaks.
        assert!(leaked_count <= ROW_COUNT / 10, "{leaked_count} test rows leak with seed {seed}");
    }
}

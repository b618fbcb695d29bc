//! Every tuned constant of the search. They were chosen on the benchmark's design tables.

// Folds

/// Six folds keep two, three or six cores busy; five would leave one idle.
pub(super) const FOLD_COUNT: usize = 6;
/// The rows that are enough to compare models. The folds hold out this many, and the first round
/// trains on this many. A second layer is tried on fewer only with Levenberg–Marquardt.
pub(super) const SUFFICIENT_ROW_COUNT: usize = 1_500;
/// The folds also hold out this many rows of the rarer of two classes.
pub(super) const MIN_MINORITY_ROW_COUNT: usize = 40;
/// A larger table is sampled down to this many rows × (inputs + start width + outputs).
pub(super) const MAX_CELL_COUNT: usize = 1_500_000;

// Candidates

/// The start width is twice the clustering estimate, and at least this.
pub(super) const MIN_START_WIDTH: usize = 16;
/// The decay of the later layers over the square root of the first layer's. A low ratio keeps tanh
/// neurons near their linear range, where few of them fit a smooth function.
pub(super) const OUTPUT_DECAY_RATIO: f64 = 0.1;
/// The group lasso on each input's weights over the first layer's decay.
pub(super) const GROUP_LASSO_RATIO: f64 = 2.0;
/// Pieces may add this many inputs, and Levenberg–Marquardt may train this many weights. Both cost
/// more than the rest of the search above that.
pub(super) const MAX_CANDIDATE_SIZE: usize = 500;
/// Levenberg–Marquardt is proposed where the residual sum of squares is under this many times the
/// target's variance: for few rows, or for little noise.
pub(super) const MAX_RESIDUAL_SUM: f64 = 45.0;
/// Steep initial weights, which find detail such as a spiral, are this many times the default.
pub(super) const STEEP_INITIAL_SCALE: f32 = 8.0;
/// They are proposed for at most this many inputs.
pub(super) const MAX_STEEP_INPUT_COUNT: usize = 4;
/// At most this many targets are also searched separately.
pub(super) const MAX_SEPARATE_TARGET_COUNT: usize = 8;

// Training

/// The most iterations of L-BFGS in one warm-started step.
pub(super) const STEP_EPOCH_COUNT: usize = 25;
/// The updates of Adam in one step.
pub(super) const STEP_UPDATE_COUNT: usize = 2_000;
/// A run that no other follows, such as the final one, is as long as this many steps.
pub(super) const FULL_RUN_STEP_COUNT: usize = 6;
/// A run stops when a few iterations lower the loss by less than this fraction.
pub(super) const STOPPING_TOLERANCE: f64 = 2e-3;

// Successive halving and the pruning path

/// The ratio between consecutive penalties, rounds' row counts and salience cutoffs.
pub(super) const STEP_FACTOR: f64 = 3.0;
/// Dropping inputs is undone on a training set whose loss it multiplies by more than this.
pub(super) const MAX_LOSS_FACTOR_OF_DROP: f64 = 1.25;
/// Each pruning step keeps this fraction of the neurons.
pub(super) const WIDTH_FACTOR: f64 = 0.7;
/// Costs that differ by fewer tolerances than this may differ by chance. A step that changes the
/// cost by less than its reciprocal has changed nothing.
pub(super) const NOISE_MARGIN: f64 = 2.0;
/// The folds are repeated unless this fraction of the bootstrap's sizes is within one pruning step.
pub(super) const STABLE_COVERAGE: f64 = 0.7;

// The tolerance, which is the largest of three terms

/// This fraction of the validation loss's standard error, or of the resolution that the rows give.
pub(super) const NOISE_FRACTION: f64 = 0.2;
/// This fraction of the validation loss.
pub(super) const LOSS_FRACTION: f64 = 0.01;
/// This fraction of the constant baseline's loss: an RMSE of 0.1% of the target's deviation.
pub(super) const CONSTANT_LOSS_FRACTION: f64 = 1e-6;

// The size penalty

/// The tolerances for each doubling of the weights. The neurons cost the square root of their count,
/// and a second layer, an expansion and each transform cost one.
pub(super) const WEIGHT_PENALTY: f64 = 0.2;

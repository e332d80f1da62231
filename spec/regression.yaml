version: 1

definitions:
  real_values:
    inputs:
      label: real[sample]
      pred: real[sample]
    let:
      error: pred - label
    state:
      seen: count()
    direction: minimize
    range: [0, .inf]

  log_errors:
    use: [real_values]
    inputs:
      label: real[sample] > -1
      pred: real[sample] > -1
    state:
      total: sum(square(log1p(pred) - log1p(label)))

  variance_shares:
    use: [real_values]
    let:
      explained(left, whole): 1 - divide(left, whole, left > 0)
    direction: maximize
    range: [-.inf, 1]

  # Written in the ratio of label to prediction, the deviances keep their digits far from zero.
  deviances:
    use: [real_values]
    inputs:
      label: real[sample] >= 0
      pred: real[sample] > 0
    let:
      ratio: label / pred
      poisson: 2 * pred * (where(ratio > 0, ratio * log(ratio), 0) - (ratio - 1))
      gamma: 2 * (ratio - 1 - log(ratio))
    value: total / seen

  real_rows:
    use: [real_values]
    inputs:
      label: real[sample, class]
      pred: real[sample, class]
    value: total / seen

  quantile_losses:
    use: [real_values]
    let:
      pinball(excess, share): where(excess < 0, -share, 1 - share) * excess

  kept_errors:
    use: [real_values]
    state:
      errors: keep(abs(error))

  kept_pairs:
    use: [real_values]
    state:
      truths: keep(label)
      guesses: keep(pred)
    direction: maximize
    range: [-1, 1]

metrics:
  mae:
    doc: Mean absolute error.
    use: [real_values]
    class_name: MAE
    state:
      total: sum(abs(error))
    value: total / seen
    example: {label: [1, 2, 3, 4], pred: [1, 2, 4, 7], value: 1}

  mse:
    doc: Mean squared error.
    use: [real_values]
    class_name: MSE
    state:
      total: sum(square(error))
    value: total / seen
    example: {label: [1, 2, 3, 4], pred: [1, 2, 4, 7], value: 2.5}

  rmse:
    doc: Square root of the mean squared error.
    use: [real_values]
    class_name: RMSE
    state:
      total: sum(square(error))
    value: sqrt(total / seen)
    example: {label: [1, 2, 3, 4], pred: [1, 2, 3, 8], value: 2}

  pearsonr:
    doc: Pearson's correlation between labels and predictions. NaN if either is constant.
    use: [real_values]
    class_name: PearsonCorrelation
    state:
      m: moments(label, pred)
    value: clip(m.cov / sqrt(m.var_x) / sqrt(m.var_y), -1, 1)
    direction: maximize
    range: [-1, 1]
    example: {label: [1, 2, 3], pred: [1, 3, 2], value: 0.5}

  spearmanr:
    doc: |
      Spearman's correlation, which is Pearson's of the ranks. NaN if either side is constant.

      Tied values share their mean rank. It keeps every sample. Weights count as copies, so it is
      also NaN if they add up to less than 1e-9, where rounding would blur the ranks.
    use: [kept_pairs]
    class_name: SpearmanCorrelation
    aliases: [spearman, spearman_corrcoef]
    gives_way: true
    let:
      centred(x): average_rank(x) - mean(average_rank(x))
      # With fractional weights, rounding could leave constant ranks a spread.
      spread(x): where(max(x) > min(x) and length(x) >= 1e-9, sqrt(sum(square(centred(x)))), nan)
    value: clip(sum(centred(truths) * centred(guesses)) / spread(truths) / spread(guesses), -1, 1)
    example: {label: [1, 2, 3, 4], pred: [1, 30, 20, 400], value: 0.8}

  kendall_tau:
    doc: |
      Kendall's tau-b: how many more pairs the labels and predictions order alike than differently.

      That is divided by the geometric mean of the pairs that each side does not tie, so it is NaN
      if either is constant. It keeps every sample, and takes n log n steps.
    use: [kept_pairs]
    aliases: [kendalltau, kendall_rank_corrcoef]
    gives_way: true
    let:
      untied(runs): sum(runs * (cumsum(runs) - runs))
      pairs(x): untied(tally(1, run=x))
    # The product of both sides' pairs would overflow, or vanish, with weights far from 1.
    value: clip(concordance(truths, guesses) / pairs(truths) * sqrt(pairs(truths) / pairs(guesses)), -1, 1)
    example: {label: [1, 2, 3, 4], pred: [1, 3, 2, 3], value: 0.547722558}

  concordance:
    doc: Lin's concordance correlation, which is 1 only if the predictions equal the labels.
    use: [real_values]
    state:
      m: moments(label, pred)
    value: clip(2 * m.cov / (m.var_x + m.var_y + square(m.mean_x - m.mean_y)), -1, 1)
    direction: maximize
    range: [-1, 1]
    example: {label: [1, 2, 3], pred: [2, 3, 4], value: 0.571428571}

  r2:
    doc: |
      Coefficient of determination: 1 minus the mean squared error over the variance of the labels.

      If the labels are constant, as a single one is, it is 1 for perfect predictions and 0
      otherwise. Several outputs are pooled, not averaged, unless multioutput says otherwise.
    use: [variance_shares]
    state:
      total: sum(square(error))
      m: moments(label)
    value: explained(total / m.weight, m.var)
    variance: m.var
    example: {label: [1, 2, 3, 4], pred: [1, 2, 3, 5], value: 0.8}

  explained_variance:
    doc: |
      1 minus the variance of the errors over the variance of the labels.

      If the labels are constant, it is 1 for constant errors and 0 otherwise. Several outputs are
      pooled, not averaged, unless multioutput says otherwise.
    use: [variance_shares]
    state:
      m: moments(label, error)
    value: explained(m.var_y, m.var_x)
    variance: m.var_x
    example: {label: [1, 2, 3, 4], pred: [1, 2, 3, 5], value: 0.85}

  mean_error:
    doc: Mean of prediction minus label, the bias. 0 is best.
    use: [real_values]
    state:
      total: sum(error)
    value: total / seen
    direction: none
    range: [-.inf, .inf]
    example: {label: [1, 2, 3, 4], pred: [0, 2, 3, 7], value: 0.5}

  max_error:
    doc: Largest absolute error.
    use: [real_values]
    state:
      worst: max(abs(error))
    value: worst
    example: {label: [1, 2, 3, 4], pred: [1, 2, 4, 7], value: 3}

  median_absolute_error:
    doc: |
      Median of the absolute errors. It keeps every sample.

      A weight counts as that many copies of its sample. So the result can lie between two errors,
      where scikit-learn 1.7, given weights, takes one of them.
    use: [kept_errors]
    aliases: [medae]
    gives_way: true
    value: quantile(errors, 0.5)
    example: {label: [1, 2, 3, 4], pred: [1, 1, 5, 40], value: 1.5}

  error_quantiles:
    doc: Quantiles of the absolute errors, interpolated as NumPy does. It keeps every sample.
    use: [kept_errors]
    aliases: [absolute_error_quantiles]
    gives_way: true
    params:
      levels: {type: array, axes: [level], default: [0.5, 0.9, 0.99], min: 0, max: 1, doc: The level of each quantile.}
    axes: {level: size(levels)}
    value: quantile(errors, levels)
    example: {params: {levels: [0.5, 0.9]}, label: [1, 2, 3], pred: [1, 1, 9], value: [1, 5]}

  mape:
    doc: Mean absolute error relative to the label, as a fraction. A label of 0 counts as 2.2e-16.
    use: [real_values]
    class_name: MAPE
    state:
      total: sum(abs(error) / maximum(abs(label), 2.220446049250313e-16))
    value: total / seen
    example: {label: [1, 2, 4], pred: [1, 3, 3], value: 0.25}

  smape:
    doc: Mean absolute error relative to the mean size of label and prediction. A pair of zeros scores 0.
    use: [real_values]
    class_name: SMAPE
    state:
      total: sum(divide(2 * abs(error), abs(label) + abs(pred), 0))
    value: total / seen
    range: [0, 2]
    example: {label: [1, 2], pred: [3, 2], value: 0.5}

  wmape:
    doc: Total absolute error over the total size of the labels.
    use: [real_values]
    class_name: WMAPE
    state:
      total: sum(abs(error))
      volume: sum(abs(label))
    value: total / volume
    example: {label: [1, 2, 3, 4], pred: [1, 2, 4, 7], value: 0.4}

  msle:
    doc: Mean squared difference between log(1 + prediction) and log(1 + label).
    use: [log_errors]
    class_name: MSLE
    value: total / seen
    example: {label: [1, 3], pred: [1, 7], value: 0.240226507}

  rmsle:
    doc: Square root of the mean squared difference between log(1 + prediction) and log(1 + label).
    use: [log_errors]
    class_name: RMSLE
    value: sqrt(total / seen)
    example: {label: [1, 3], pred: [3, 7], value: 0.693147181}

  huber:
    doc: Mean Huber loss, which is half the squared error up to delta and linear beyond.
    use: [real_values]
    params:
      delta: {type: float, default: 1, min: 0, doc: The error at which the loss turns linear.}
    let:
      inner: minimum(abs(error), delta)
    state:
      total: sum(inner * (abs(error) - inner / 2))
    value: total / seen
    example: {label: [1, 2], pred: [1.5, 5], value: 1.3125}

  log_cosh:
    doc: Mean logarithm of the hyperbolic cosine of the error.
    use: [real_values]
    let:
      # The closed form cancels for small errors, so they take its series.
      near: square(error) * (1 / 2 - square(error) / 12)
      far: abs(error) + log1p(exp(-2 * abs(error))) - log(2)
    state:
      total: sum(where(abs(error) < 0.01, near, far))
    value: total / seen
    example: {label: [1, 2], pred: [1, 3], value: 0.216890415}

  pinball:
    doc: Mean pinball loss, which the alpha quantile of the labels minimises.
    use: [quantile_losses]
    aliases: [quantile_loss]
    params:
      alpha: {type: float, default: 0.5, min: 0, max: 1, doc: The quantile that is predicted.}
    state:
      total: sum(pinball(error, alpha))
    value: total / seen
    example: {params: {alpha: 0.9}, label: [1, 2], pred: [0, 5], value: 0.6}

  poisson_deviance:
    doc: Mean Poisson deviance, for counts.
    use: [deviances]
    state:
      total: sum(poisson)
    example: {label: [0, 2], pred: [1, 1], value: 1.38629436}

  gamma_deviance:
    doc: Mean gamma deviance, for positive amounts. It depends on relative errors alone.
    use: [deviances]
    inputs:
      label: real[sample] > 0
      pred: real[sample] > 0
    state:
      total: sum(gamma)
    example: {label: [1, 4], pred: [2, 2], value: 0.5}

  tweedie_deviance:
    doc: Mean Tweedie deviance. From power 2 on, a label of 0 makes it infinite.
    use: [deviances]
    params:
      power: {type: float, default: 1.5, min: 1, doc: "1 is Poisson, 2 is gamma and 3 is inverse Gaussian."}
    let:
      # The closed form cancels where the prediction is nearly right, so there it takes its series.
      excess: ratio - 1
      near: square(excess) * (1 - power * excess / 3 * (1 - (power + 1) * excess / 4))
      far: 2 * ((ratio ** (2 - power) - 1) / (2 - power) - excess) / (1 - power)
      tweedie: pred ** (2 - power) * where(abs(excess) < 0.001, near, far)
    state:
      # Next to the powers 1 and 2 the general form cancels too.
      total: sum(poisson if power < 1 + 1e-8 else gamma if abs(power - 2) < 1e-8 else tweedie)
    example: {label: [0, 4], pred: [1, 1], value: 4}

  cosine_similarity:
    doc: Mean cosine of the angle between a row of labels and its row of predictions.
    use: [real_rows]
    class_name: MeanCosineSimilarity
    display_name: cos_sim
    aliases: [cos_sim]
    axis: -1
    params:
      eps: {type: float, default: 1e-8, min: 0, doc: Smaller products of the two lengths count as this one.}
    state:
      total: sum(divide(sum(label * pred, axis=class), maximum(norm(label) * norm(pred), eps), 0))
    direction: maximize
    range: [-1, 1]
    example: {label: [[3, 4], [1, 0]], pred: [[4, 3], [2, 0]], value: 0.98}

  mean_pairwise_distance:
    doc: Mean distance, in the p-norm, between a row of labels and its row of predictions.
    use: [real_rows]
    display_name: mpd
    aliases: [mpd]
    params:
      p: {type: float, default: 2, min: 1, max: 16, doc: "The order of the norm: 1 is Manhattan and 2 is Euclidean."}
    let:
      powered: square(error) if p == 2 else abs(error) if p == 1 else abs(error) ** p
    state:
      total: sum(sum(powered, axis=class) ** (1 / p))
    example: {label: [[0, 0], [1, 1]], pred: [[3, 4], [1, 2]], value: 3}

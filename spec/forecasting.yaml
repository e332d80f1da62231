version: 1

definitions:
  quantile_forecasts:
    use: [quantile_losses]
    inputs:
      label: real[sample]
      pred: real[sample, level]

  weighted_quantile_losses:
    use: [quantile_forecasts]
    params:
      levels:
        type: array
        axes: [level]
        default: [0.1, 0.5, 0.9]
        min: 0
        max: 1
        doc: The level of the quantile in each column of the predictions.
    let:
      losses: 2 * total / volume
    state:
      total: sum(pinball(error, levels))
      volume: sum(abs(label))

  interval_forecasts:
    use: [quantile_losses]
    inputs:
      label: real[sample]
      pred: real[sample, bound]
    axes: {bound: 2}
    let:
      lower: pred[0]
      upper: pred[1]
    value: total / seen

metrics:
  mase:
    doc: |
      Mean absolute scaled error: the mean over series of each one's mean absolute error over its scale.

      The scale is usually the mean absolute error of the seasonal naive forecast on the series'
      past, which GluonTS calls its seasonal error. Steps whose label is ignore_label are skipped.
    use: [real_values]
    class_name: MASE
    aliases: [mean_absolute_scaled_error]
    gives_way: true
    inputs:
      label: real[sample, step]
      pred: real[sample, step]
      scale: real[sample] > 0
    state:
      total: sum(mean(abs(error), axis=step) / scale)
    value: total / seen
    example: {label: [[1, 2], [10, 20]], pred: [[2, 5], [10, 30]], scale: [4, 2], value: 1.5}

  weighted_quantile_loss:
    doc: |
      For each level, twice the total pinball loss of its column over the total size of the labels.

      This is GluonTS's wQuantileLoss. At level 0.5 it equals wmape.
    use: [weighted_quantile_losses]
    aliases: [wql, wQuantileLoss]
    gives_way: true
    value: losses
    example:
      label: &label [2, 8]
      pred: &quantiles [[1, 2, 4], [3, 5, 7]]
      value: [0.12, 0.3, 0.22]

  mean_weighted_quantile_loss:
    doc: Mean of weighted_quantile_loss over the levels, which is GluonTS's mean_wQuantileLoss.
    use: [weighted_quantile_losses]
    aliases: [mean_wql, mean_wQuantileLoss]
    gives_way: true
    value: mean(losses)
    example: {label: *label, pred: *quantiles, value: 0.213333333}

  coverage:
    doc: For each column of predicted quantiles, the share of labels at or below it. Its level is best.
    use: [quantile_forecasts]
    aliases: [quantile_coverage]
    gives_way: true
    state:
      total: sum(label <= pred)
    value: total / seen
    direction: none
    range: [0, 1]
    example: {label: *label, pred: *quantiles, value: [0, 0.5, 0.5]}

  interval_coverage:
    doc: Share of labels from the lower to the upper bound, which are the two columns of the predictions.
    use: [interval_forecasts]
    aliases: [picp]
    gives_way: true
    state:
      total: sum(lower <= label and label <= upper)
    direction: none
    range: [0, 1]
    example: {label: *label, pred: &bounds [[1, 4], [3, 7]], value: 0.5}

  interval_score:
    doc: |
      Mean width of an interval, plus 2 / alpha times the distance by which the label lies outside it.

      The two columns of the predictions are the lower and the upper bound.
    use: [interval_forecasts]
    aliases: [winkler_score]
    gives_way: true
    params:
      alpha: {type: float, default: 0.05, min: 0, max: 1, doc: The share of labels that the intervals are meant to miss.}
    require:
      - that: alpha > 0
        else: alpha must be above 0
    state:
      total: sum(upper - lower + 2 / alpha * (relu(lower - label) + relu(label - upper)))
    example: {params: {alpha: 0.2}, label: *label, pred: *bounds, value: 8.5}

  crps:
    doc: |
      Mean continuous ranked probability score of forecasts that are given as a row of draws.

      It is the mean distance from a draw to the label, less half that between two draws, and so the
      absolute error if there is one draw. It takes n log n steps for a row of n.
    use: [quantile_losses]
    class_name: CRPS
    aliases: [crps_ensemble, continuous_ranked_probability_score]
    gives_way: true
    inputs:
      label: real[sample]
      pred: real[sample, draw]
    state:
      # The same as twice the pinball loss of the sorted draws, in which nothing cancels.
      total: sum(2 * mean(pinball(sort(error), (arange(draw) + 0.5) / size(draw)), axis=draw))
    value: total / seen
    example: {label: *label, pred: [[3, 1], [4, 6]], value: 1.5}

version: 1

definitions:
  confidence_bins:
    params:
      bins: {type: int, default: 15, min: 1, max: 1000000, doc: Number of equal bins. Each includes its upper edge.}
    axes: {bin: bins}
    let:
      cell: ceil(claim * bins) - 1
    state:
      claimed: sum(claim, bin=cell)
      observed: sum(outcome, bin=cell)
      seen: count(bin=cell)
    range: [0, 1]

  top_class_bins:
    use: [class_probabilities, confidence_bins]
    let:
      claim: max(pred, axis=class)
      outcome: argmax(pred) == label

  binary_bins:
    use: [binary_probabilities, confidence_bins]
    let:
      claim: pred
      outcome: label

  calibration_gap:
    params:
      norm:
        type: choice
        choices: [l1, l2, max]
        default: l1
        doc: The mean gap over the samples (l1), its root mean square (l2) or the largest (max).
    let:
      gap: divide(abs(claimed - observed), seen, 0)
    value: >-
      sum(gap * seen) / sum(seen) if norm == "l1"
      else sqrt(sum(square(gap) * seen) / sum(seen)) if norm == "l2"
      else max(gap)
    direction: minimize

  reliability:
    value: {confidence: claimed / seen, frequency: observed / seen}
    direction: none
    plot: {kind: curve, x: confidence, y: frequency, x_label: Mean probability, y_label: Observed frequency, diagonal: true}

metrics:
  calibration_error:
    doc: Gap between the highest probability and the accuracy, over bins of that probability.
    use: [top_class_bins, calibration_gap]
    aliases: [ece]
    example:
      params: {bins: 2}
      label: &classes [0, 1, 2, 2]
      pred: &softmax [[0.8, 0.1, 0.1], [0.6, 0.3, 0.1], [0.3, 0.3, 0.4], [0.25, 0.3, 0.45]]
      value: 0.3875

  calibration_curve:
    doc: Mean highest probability, and accuracy, in each bin of that probability. NaN for an empty bin.
    use: [top_class_bins, reliability]
    example:
      params: {bins: 2}
      label: *classes
      pred: *softmax
      value: {confidence: [0.425, 0.7], frequency: [1, 0.5]}

  binary_calibration_error:
    doc: |
      Gap between the probability of class 1 and its frequency, over bins of that probability.

      Every element is a sample, so it also takes multi-label rows.
    use: [binary_bins, calibration_gap]
    example: {params: {bins: 2}, label: &label [0, 1, 1, 1], pred: &pred [0.2, 0.4, 0.7, 0.9], value: 0.2}

  binary_calibration_curve:
    doc: Mean probability of class 1, and its frequency, in each bin of that probability. NaN for an empty bin.
    use: [binary_bins, reliability]
    example:
      params: {bins: 2}
      label: *label
      pred: *pred
      value: {confidence: [0.3, 0.8], frequency: [0.5, 1]}

  brier:
    doc: |
      Mean squared distance between the probabilities and the one-hot label.

      With two classes it is halved, as in scikit-learn, and then equals binary_brier.
    use: [class_probabilities]
    state:
      loss: sum(sum(square(pred - one_hot(label)), axis=class))
      seen: count()
    value: loss / seen / (2 if num_classes == 2 else 1)
    range: [0, 2]
    example: {label: [0, 2], pred: [[0.5, 0.25, 0.25], [0, 0.5, 0.5]], value: 0.4375}

  binary_brier:
    doc: |
      Mean squared difference between the probability of class 1 and the label.

      Every element is a sample, so it also takes multi-label rows.
    use: [binary_probabilities]
    state:
      loss: sum(square(pred - label))
      seen: count()
    value: loss / seen
    direction: minimize
    example: {label: *label, pred: *pred, value: 0.125}

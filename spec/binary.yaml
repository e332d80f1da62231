version: 1

definitions:
  binary_probabilities:
    inputs:
      label: binary[sample]
      pred: probabilities[sample]
    direction: maximize
    range: [0, 1]

  # The four outcomes are counted apart, so that an empty one is exactly 0 under any weights.
  outcomes:
    params:
      threshold: {type: float, default: 0.5, min: 0, max: 1, doc: Probabilities above this count as class 1.}
    let:
      decision: pred > threshold
      matthews(a, b, c, d): clip(divide(a * d - b * c, sqrt((a + b) * (a + c) * (d + b) * (d + c)), 0), -1, 1)
      agreement(a, b, c, d): 2 * (a * d - b * c) / ((a + b) * (b + d) + (a + c) * (c + d))
      mean_recall(a, b, c, d): (divide(a, a + c, 0) + divide(d, d + b, 0)) / ((a + c > 0) + (d + b > 0))
    state:
      tp: sum(label and decision)
      fp: sum(not label and decision)
      fn: sum(label and not decision)
      tn: sum(not label and not decision)

  binary_outcomes:
    use: [binary_probabilities, outcomes]

  outcome_counts:
    value: {true_positives: tp, false_positives: fp, false_negatives: fn, true_negatives: tn}
    direction: none
    range: [0, .inf]

metrics:
  binary_accuracy:
    doc: Share of samples whose probability is on the label's side of the threshold.
    use: [binary_outcomes]
    aliases: [logistic_acc]
    value: (tp + tn) / (tp + fp + fn + tn)
    example:
      # 3 true positives, 1 false positive, 2 false negatives and 1 true negative.
      label: &label [0, 0, 1, 1, 1, 1, 1]
      pred: &pred [0.2, 0.6, 0.9, 0.8, 0.7, 0.4, 0.3]
      value: 0.571428571

  binary_precision:
    doc: Share of the samples above the threshold that are positive. 0 if none is above it.
    use: [binary_outcomes]
    value: divide(tp, tp + fp, 0)
    example: {label: *label, pred: *pred, value: 0.75}

  binary_recall:
    doc: Share of the positive samples that are above the threshold. 0 if none is positive.
    use: [binary_outcomes]
    value: divide(tp, tp + fn, 0)
    example: {label: *label, pred: *pred, value: 0.6}

  binary_f1:
    doc: Harmonic mean of precision and recall at a threshold.
    use: [binary_outcomes]
    value: divide(2 * tp, 2 * tp + fp + fn, 0)
    example: {label: *label, pred: *pred, value: 0.666666667}

  binary_fbeta:
    doc: Harmonic mean of precision and recall at a threshold, with recall weighted by the square of beta.
    use: [binary_outcomes, recall_weight]
    value: divide((1 + square(beta)) * tp, square(beta) * (tp + fn) + tp + fp, 0)
    example: {params: {beta: 2}, label: *label, pred: *pred, value: 0.625}

  binary_specificity:
    doc: Share of the negative samples that are not above the threshold.
    use: [binary_outcomes]
    value: divide(tn, tn + fp, 0)
    example: {label: *label, pred: *pred, value: 0.5}

  binary_negative_predictive_value:
    doc: Share of the samples not above the threshold that are negative.
    use: [binary_outcomes]
    aliases: [binary_npv]
    value: divide(tn, tn + fn, 0)
    example: {label: *label, pred: *pred, value: 0.333333333}

  binary_jaccard:
    doc: Intersection over union of the positive samples and those above the threshold.
    use: [binary_outcomes]
    value: divide(tp, tp + fp + fn, 0)
    example: {label: *label, pred: *pred, value: 0.5}

  binary_hamming_loss:
    doc: Share of samples whose probability is on the wrong side of the threshold.
    use: [binary_outcomes]
    value: (fp + fn) / (tp + fp + fn + tn)
    direction: minimize
    example: {label: *label, pred: *pred, value: 0.428571429}

  binary_balanced_accuracy:
    doc: Mean of recall and specificity at a threshold, or the one of them that is defined.
    use: [binary_outcomes]
    value: mean_recall(tp, fp, fn, tn)
    example: {label: *label, pred: *pred, value: 0.55}

  binary_mcc:
    doc: Matthews correlation coefficient at a threshold. 0 if either side is constant.
    use: [binary_outcomes]
    class_name: BinaryMCC
    value: matthews(tp, fp, fn, tn)
    range: [-1, 1]
    example: {label: *label, pred: *pred, value: 0.0912870929}

  binary_cohen_kappa:
    doc: Cohen's kappa at a threshold. NaN if only one class occurs.
    use: [binary_outcomes]
    value: agreement(tp, fp, fn, tn)
    range: [-1, 1]
    example: {label: *label, pred: *pred, value: 0.0869565217}

  binary_confusion_matrix:
    doc: Numbers of true and false positives and negatives at a threshold.
    use: [binary_outcomes, outcome_counts]
    example:
      label: *label
      pred: *pred
      value: {true_positives: 3, false_positives: 1, false_negatives: 2, true_negatives: 1}

  positive_likelihood_ratio:
    doc: Factor by which a probability above the threshold raises the odds of class 1. NaN without false positives.
    use: [binary_outcomes]
    value: divide(tp / (tp + fn), fp / (fp + tn), nan)
    range: [0, .inf]
    example: {label: *label, pred: *pred, value: 1.2}

  negative_likelihood_ratio:
    doc: Factor by which a probability not above the threshold lowers the odds of class 1. NaN without true negatives.
    use: [binary_outcomes]
    value: divide(fn / (tp + fn), tn / (fp + tn), nan)
    direction: minimize
    range: [0, .inf]
    example: {label: *label, pred: *pred, value: 0.8}

  binary_hinge:
    doc: |
      Mean amount by which a score falls short of 1 for class 1, or exceeds -1 for class 0.

      Every element is a sample, so it also takes multi-label rows.
    inputs:
      label: binary[sample]
      pred: scores[sample]
    state:
      loss: sum(relu(1 - where(label, pred, -pred)))
      seen: count()
    value: loss / seen
    direction: minimize
    range: [0, .inf]
    example: {label: [0, 1, 1], pred: [-2, 0.5, -1.5], value: 1}

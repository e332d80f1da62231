version: 1

definitions:
  scored_classes:
    inputs:
      label: class_index[sample]
      pred: scores[sample, class]
    direction: maximize
    range: [0, 1]

  match_rate:
    use: [scored_classes]
    state:
      hits: sum(argmax(pred) == label)
      seen: count()
    value: hits / seen

  class_counts:
    use: [scored_classes]
    let:
      decision: argmax(pred)
    state:
      hits: sum(decision == label, class=label)
      actual: count(class=label)
      called: count(class=decision)

  class_outcomes:
    use: [class_counts]
    let:
      other_labels: sum(actual) - actual
      other_calls: sum(called) - called
      # With fractional weights, rounding could leave a difference just below zero.
      false_alarms: relu(called - hits)
      misses: relu(actual - hits)
      rejections: relu(other_labels - false_alarms)

  class_correlation:
    use: [class_outcomes]
    let:
      covariance: sum(hits) * sum(actual) - sum(actual * called)
      spread: sqrt(sum(actual * other_labels)) * sqrt(sum(called * other_calls))
    value: clip(divide(covariance, spread, 0), -1, 1)
    range: [-1, 1]

  class_average:
    params:
      average:
        type: choice
        choices: [binary, micro, macro, weighted, none]
        default: binary
        doc: How the classes' scores are combined, as in scikit-learn; none gives one for each class.
    require:
      - that: average != "binary" or num_classes == 2
        else: average="binary" needs two classes; choose micro, macro, weighted or none
    let:
      present: actual + called > 0 and not (ignored(class) if incomplete(class) else false)
      averaged(top, bottom): >-
        pick(divide(top, bottom, 0), 1) if average == "binary"
        else divide(sum(top), sum(bottom), 0) if average == "micro"
        else sum(divide(top, bottom, 0) * present) / sum(present) if average == "macro"
        else sum(divide(top, bottom, 0) * actual) / sum(actual) if average == "weighted"
        else divide(top, bottom, 0)

  recall_weight:
    params:
      beta: {type: float, default: 1, min: 0, max: 1000000, doc: How many times as much recall matters as precision.}

metrics:
  accuracy:
    doc: Share of samples whose highest score is the label's.
    use: [match_rate]
    aliases: [acc]
    example: {label: [0, 1, 1, 1], pred: [[0.7, 0.3], [0.2, 0.8], [0.6, 0.4], [0.1, 0.9]], value: 0.75}

  top_k_accuracy:
    doc: Share of samples whose label is among the top_k highest scores.
    use: [scored_classes]
    aliases: [top_k_acc]
    display_name: top_k_accuracy_{top_k}
    params:
      top_k: {type: int, default: 5, min: 1, doc: How many of the highest scores count.}
    state:
      hits: sum(rank(pred, label) < top_k)
      seen: count()
    value: hits / seen
    example: {params: {top_k: 2}, label: [0, 1], pred: [[3, 2, 1], [3, 1, 2]], value: 0.5}

  f1:
    doc: Harmonic mean of precision and recall.
    use: [class_counts, class_average]
    value: averaged(2 * hits, actual + called)
    example: {label: [0, 1, 1, 1], pred: [[0.7, 0.3], [0.2, 0.8], [0.6, 0.4], [0.1, 0.9]], value: 0.8}

  precision:
    doc: Share of the samples assigned to a class that belong to it. 0 if none was assigned.
    use: [class_counts, class_average]
    value: averaged(hits, called)
    example:
      # 3 true positives, 1 false positive, 2 false negatives and 1 true negative.
      label: &label [0, 0, 1, 1, 1, 1, 1]
      pred: &pred [[8, 2], [4, 6], [1, 9], [2, 8], [3, 7], [6, 4], [7, 3]]
      value: 0.75

  recall:
    doc: Share of a class's samples that are assigned to it. 0 if it has none.
    use: [class_counts, class_average]
    aliases: [sensitivity]
    value: averaged(hits, actual)
    example: {label: *label, pred: *pred, value: 0.6}

  fbeta:
    doc: Harmonic mean of precision and recall, with recall weighted by the square of beta.
    use: [class_counts, recall_weight, class_average]
    value: averaged((1 + square(beta)) * hits, square(beta) * actual + called)
    example: {params: {beta: 2}, label: *label, pred: *pred, value: 0.625}

  specificity:
    doc: Share of the samples outside a class that are not assigned to it.
    use: [class_outcomes, class_average]
    value: averaged(rejections, other_labels)
    example: {label: *label, pred: *pred, value: 0.5}

  negative_predictive_value:
    doc: Share of the samples not assigned to a class that do not belong to it.
    use: [class_outcomes, class_average]
    aliases: [npv]
    value: averaged(relu(other_calls - misses), other_calls)
    example: {label: *label, pred: *pred, value: 0.333333333}

  false_positive_rate:
    doc: Share of the samples outside a class that are assigned to it.
    use: [class_outcomes, class_average]
    value: averaged(false_alarms, other_labels)
    direction: minimize
    example: {label: *label, pred: *pred, value: 0.5}

  false_negative_rate:
    doc: Share of a class's samples that are assigned to another.
    use: [class_outcomes, class_average]
    value: averaged(misses, actual)
    direction: minimize
    example: {label: *label, pred: *pred, value: 0.4}

  jaccard:
    doc: Intersection over union of a class's samples and the samples assigned to it.
    use: [class_counts, class_average]
    value: averaged(hits, actual + called - hits)
    example: {label: *label, pred: *pred, value: 0.5}

  balanced_accuracy:
    doc: Mean recall of the classes that occur among the labels.
    use: [class_counts]
    value: sum(divide(hits, actual, 0)) / sum(actual > 0)
    example: {label: *label, pred: *pred, value: 0.55}

  hamming_loss:
    doc: Share of samples whose highest score is not the label's.
    use: [scored_classes]
    state:
      wrong: sum(argmax(pred) != label)
      seen: count()
    value: wrong / seen
    direction: minimize
    example: {label: *label, pred: *pred, value: 0.428571429}

  mcc:
    doc: Matthews correlation coefficient, for two or more classes. 0 if either side is constant.
    use: [class_correlation]
    class_name: MCC
    example: {label: *label, pred: *pred, value: 0.0912870929}

  pcc:
    doc: The same as mcc, under MXNet's name for its multi-class form.
    use: [class_correlation]
    class_name: PCC
    example: {label: [0, 1, 2, 2], pred: [[3, 2, 1], [1, 3, 2], [1, 3, 2], [1, 2, 3]], value: 0.7}

  cohen_kappa:
    doc: Cohen's kappa, the agreement beyond chance. NaN if only one class occurs.
    use: [class_outcomes]
    aliases: [kappa]
    value: 1 - sum(misses) * sum(actual) / sum(actual * other_calls)
    range: [-1, 1]
    example: {label: *label, pred: *pred, value: 0.0869565217}

  weighted_kappa:
    doc: |
      Cohen's kappa for ordered classes, where a mistake costs the distance between their indices.

      A class that never occurs keeps its place, as when scikit-learn is given all `labels`.
    use: [class_counts]
    params:
      weighting: {type: choice, choices: [linear, quadratic], default: quadratic, doc: Whether the distance is squared.}
    let:
      # Both sum the cost over all pairs of a label and a decision, without a confusion matrix.
      above(counts): sum(counts) - cumsum(counts, axis=class)
      chance_distance: sum(cumsum(actual, axis=class) * above(called) + cumsum(called, axis=class) * above(actual))
      offset: arange(class) - sum(arange(class) * actual) / sum(actual)
      chance_squared: sum(square(offset) * (actual + called))
    state:
      distance: sum(abs(decision - label))
      squared: sum(square(decision - label))
    value: 1 - (distance * sum(actual) / chance_distance if weighting == "linear" else squared / chance_squared)
    range: [-1, 1]
    example: {label: [0, 1, 2, 2], pred: [[3, 2, 1], [1, 3, 2], [1, 3, 2], [1, 2, 3]], value: 0.8}

  confusion_matrix:
    doc: Number of samples for each label (row) and predicted class (column).
    use: [scored_classes]
    params:
      normalize:
        type: choice
        choices: [none, "true", pred, all]
        default: none
        doc: Divide by the total of each row (true), of each column (pred) or of the matrix (all).
    axes: {predicted: num_classes}
    state:
      cells: count(class=label, predicted=argmax(pred))
    value: >-
      cells if normalize == "none"
      else divide(cells, sum(cells, axis=predicted), 0) if normalize == "true"
      else divide(cells, sum(cells, axis=class), 0) if normalize == "pred"
      else cells / sum(cells)
    direction: none
    range: [0, .inf]
    plot: {kind: heatmap, x_label: Predicted class, y_label: Label}
    example: {label: *label, pred: *pred, value: [[1, 1], [2, 3]]}

  hinge:
    doc: Mean amount by which the label's score fails to beat the best other score by 1.
    use: [scored_classes]
    let:
      rival: max(where(one_hot(label), -inf, pred), axis=class)
    state:
      loss: sum(relu(1 - (pick(pred, label) - rival)))
      seen: count()
    value: loss / seen
    direction: minimize
    range: [0, .inf]
    example: {label: [0, 2], pred: [[3, 1, 0], [1, 2, 1.5]], value: 0.75}

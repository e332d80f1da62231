# Metrics of the kinds that people write by hand. formulas.py has each as a NumPy formula.
version: 1
metrics:
  region_accuracy:
    doc: Accuracy of a detector's second stage, whose labels are one of its outputs.
    inputs:
      label: class_index[sample]
      pred: scores[sample, class]
    state: {hits: sum(argmax(pred) == label), seen: count()}
    value: hits / seen

  proposal_accuracy:
    doc: Accuracy of the logits of anchors. Those that were not sampled have the weight 0.
    inputs:
      label: binary[sample]
      pred: logits[sample]
    state: {hits: sum((pred >= 0) == label), seen: count()}
    value: hits / seen

  box_loss:
    doc: The summed loss of all boxes, over the number of anchors that have a label.
    inputs:
      label: real[sample, anchor]
      pred: real[sample, coordinate]
    state:
      loss: sum(sum(pred, axis=coordinate))
      labelled: sum(sum(label >= 0, axis=anchor))
    value: loss / labelled

  scaled_error:
    doc: Mean absolute error of each series, over that series' scale.
    inputs:
      label: real[sample, step]
      pred: real[sample, step]
      scale: real[sample] > 0
    state: {total: "sum(mean(abs(pred - label), axis=step) / scale)", seen: count()}
    value: total / seen

  quantile_losses:
    doc: Twice the pinball loss at each level, over the sum of the absolute labels.
    inputs:
      label: real[sample]
      pred: real[sample, level]
    params:
      levels: {type: array, axes: [level], default: [0.1, 0.5, 0.9], min: 0, max: 1}
    state:
      loss: sum((label - pred) * (levels - (label < pred)))
      magnitude: sum(abs(label))
    value: 2 * loss / magnitude

  column_correlation:
    doc: Pearson's r of each column, then their mean.
    inputs:
      label: real[sample, column]
      pred: real[sample, column]
    state: {m: "moments(label, pred)"}
    value: mean(m.cov / sqrt(m.var_x * m.var_y))

  candidate_accuracy:
    doc: Share of rows whose highest prediction is at the highest label.
    inputs:
      label: real[sample, class]
      pred: scores[sample, class]
    state: {hits: sum(argmax(pred) == argmax(label)), seen: count()}
    value: hits / seen

  peak_accuracy:
    doc: Share of joints whose predicted peak lies within a distance of the true one.
    inputs:
      label: real[sample, joint, y, x]
      pred: scores[sample, joint, y, x]
    params: {within: {type: float, default: 3}}
    let:
      p: argmax(pred, axis=[y, x])
      q: argmax(label, axis=[y, x])
      distance: sqrt(square(p // size(x) - q // size(x)) + square(p % size(x) - q % size(x)))
    state: {near: "sum(mean(distance < within, axis=joint))", seen: count()}
    value: near / seen

  age_error:
    doc: Mean absolute error of an age, which is the number of column pairs that say "older".
    inputs:
      label: real[sample]
      pred: scores[sample, column]
    let: {age: "sum(pred[3::2] > pred[2::2], axis=column)"}
    state: {total: sum(abs(age - label)), seen: count()}
    value: total / seen

  decoding_error:
    doc: Edit distance of the greedy CTC decoding to the label, over the label's length.
    inputs:
      label: class_index[sample, token]
      pred: scores[sample, step, class]
    let: {decoded: "collapse(argmax(pred), 0)"}
    state:
      total: sum(edit_distance(decoded, label, axis=[step, token]) / length(label))
      seen: count()
    value: total / seen

  rank_auc:
    doc: Area under the ROC curve, from the ranks of all scores.
    inputs:
      label: binary[sample]
      pred: scores[sample]
    state: {y: keep(label), p: keep(pred)}
    let:
      positives: tally(y, score=p)
      negatives: tally(1 - y, score=p)
    value: sum(negatives * (cumsum(positives) - positives / 2)) / sum(positives) / sum(negatives)

  median_error:
    doc: Median of the absolute errors.
    use: [real_values]
    state: {errors: keep(abs(pred - label))}
    value: quantile(errors, 0.5)

  rank_correlation:
    doc: Spearman's correlation.
    use: [real_values]
    state: {y: keep(label), p: keep(pred)}
    let:
      centred(x): average_rank(x) - mean(average_rank(x))
      a: centred(y)
      b: centred(p)
    value: sum(a * b) / sqrt(sum(a * a) * sum(b * b))

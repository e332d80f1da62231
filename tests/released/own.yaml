# A user's spec with every layout, kind of slot and type of parameter. test_package.py works out its
# values. Each release keeps the copy that it generated from, so add metrics and change none.
version: 1
metrics:
  gaps:
    doc: Summaries of the error.
    aliases: [every_gap]
    display_name: gaps_{scale}
    inputs: {label: "real[sample] >= 0", pred: "real[sample] > 0"}
    params:
      scale: {type: float, default: 0.5}
      signed: {type: bool, default: false}
    require:
      - {that: scale > 0, else: The scale must be positive.}
    let:
      gap: pred - label
      # Not the hyperbolic tangent, so that a built-in function of this name cannot pass for it.
      tanh(x): x / (1 + abs(x))
    state:
      seen: count()
      total: sum(tanh(gap) if signed else abs(gap) * scale)
      smooth: sum(sqrt(pred) + exp(-pred) + log(pred) + log1p(label) + power(pred, scale))
      squashed: sum(sigmoid(gap) + softrelu(gap) + square(gap) + gap ** 3)
      stepped: sum(floor(gap) + 2 * ceil(gap) + sign(gap) + relu(gap) + clip(gap, -1, 1))
      chosen: sum(where(gap > 0 and not label < 1 or pred > 3, maximum(gap, 1), minimum(gap, 0)))
      high: max(gap)
      low: min(gap)
      one: moments(gap)
      two: moments(label, pred)
    value:
      average: divide(total, seen, 0)
      terms: smooth + squashed + stepped + chosen
      spread: tanh(high - low)
      single: one.mean + one.var + one.weight
      pair: two.mean_x - two.mean_y + two.cov / sqrt(two.var_x * two.var_y)

  costs:
    doc: Cost of each pair of label and decision.
    use: [scored_classes]
    axes: {predicted: num_classes}
    params:
      cost: {type: array, axes: [class, predicted], min: 0}
      form: {type: choice, choices: [cells, total], default: cells}
    state:
      pairs: count(class=label, predicted=argmax(pred))
    value: pairs * cost if form == "cells" else sum(pairs * cost)
    plot: {kind: heatmap, x_label: Decision, y_label: Label}

  rows:
    doc: Functions of a row of logits.
    inputs: {label: "class_index[sample]", pred: "logits[sample, class]"}
    params:
      top_k: {type: int, default: 1, min: 1}
    state:
      seen: count()
      hits: sum(rank(pred, label) < top_k)
      tanh: sum(pick(log_softmax(pred), label) + norm(pred) + max(pred, axis=class))
      shares: sum(softmax(pred) * one_hot(label))
    value: shares + (hits + tanh) / seen
    direction: maximize

  marks:
    doc: For each bin of the prediction, the ranks of the labels in it or above.
    inputs: {label: "binary[sample, class]", pred: "probabilities[sample, class]"}
    params:
      bins: {type: int, default: 4, min: 1}
    axes: {bin: bins}
    state:
      places: sum(label * (1 + rank(pred)), bin=pred * bins)
    value:
      edge: arange(bin) / bins
      above: cumsum(flip(sum(places, axis=class), axis=bin), axis=bin)
    plot: {kind: curve, x: edge, y: above}

  whole:
    doc: Share of sequences without a mistake.
    inputs: {label: "class_index[sample, step]", pred: "scores[sample, step, class]"}
    axis: -1
    state:
      right: sum(all(argmax(pred) == label, axis=step))
      seen: count()
    value: right / seen

  batch_mean:
    doc: Mean over batches of the mean prediction.
    hidden: true
    inputs: {pred: "real[sample]"}
    state:
      total: sum(pred)
      seen: count()
      means: per_batch(total / seen)
      batches: per_batch(1)
    value: means / batches

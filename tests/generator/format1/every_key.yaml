# A spec of format 1. Later releases must read it, and give each metric the same fingerprint.
# Never edit it: add another file.
version: 1

definitions:
  pairs:
    doc: A fixture.
    inputs:
      label: real[sample] >= 0
      pred: real[sample] > 0
    let:
      gap: pred - label
    state:
      seen: count()
    direction: minimize
    range: [0, .inf]
  classes:
    doc: A fixture.
    inputs:
      label: class_index[sample]
      pred: logits[sample, class]

metrics:
  elements:
    use: [pairs]
    aliases: [every_element]
    class_name: EveryElement
    display_name: elements_{scale}
    context: {compute: cpu, sync: 10}
    params:
      scale: {type: float, default: 1e-3, min: 0, max: 1, doc: A factor.}
      signed: {type: bool, default: false}
    state:
      a: sum(abs(gap) + square(gap) - sqrt(pred) * exp(-pred) / log(pred) + log1p(label) ** 3)
      b: sum(log2(pred) + log10(pred) + floor(gap) + ceil(gap) + sign(gap) + relu(gap))
      c: sum(sigmoid(gap) + softrelu(gap) + power(pred, scale) + clip(gap, -1, 1) + gap ** 2)
      d: sum(where(gap, maximum(gap, 1), minimum(gap, 1)) + divide(gap, label, nan))
      e: sum(gap if signed else 0 < gap <= 1 and not label == 2 or pred != 1 * gap / 1)
      f: sum(gap * (exp(1) + log(3) + 2 ** 0.3 + sqrt(2) + log1p(0.1)))
    value: (a + b + c + d + e + f) / seen

  summaries:
    use: [pairs]
    hidden: true
    state:
      high: max(gap)
      low: min(gap)
      one: moments(gap)
      two: moments(label, pred)
      batches: per_batch(one.mean / seen)
    value:
      spread: high - low
      single: one.mean + one.var + one.weight
      pair: two.mean_x + two.mean_y + two.var_x + two.var_y + two.cov
      batched: batches

  rows:
    use: [classes]
    axis: 1
    state:
      a: sum(pick(log_softmax(pred), label) + logsumexp(pred) + norm(pred) + pick(pred, 0))
      b: sum(softmax(pred) * one_hot(label))
      c: sum(mean(pred, axis=class) + min(pred, axis=class) + rank(pred, label))
      d: sum(any(pred > 0, axis=class) + all(rank(pred) >= arange(class), axis=class))
    value: a + sum(b) + c + d

  table:
    use: [classes]
    axes: {called: num_classes}
    params:
      cost: {type: array, axes: [class, called], default: [[0, 1], [2, 0]]}
      form: {type: choice, choices: [cells, total], default: cells}
    let:
      priced(x): x * cost
    state:
      cells: count(class=label, called=argmax(pred))
    require:
      - {that: num_classes > 1, else: It needs two classes.}
    value: priced(cells) if form == "cells" else sum(priced(cells))
    plot: {kind: heatmap, x_label: Called, y_label: Actual}
    example: {params: {form: total}, label: [0, 1], pred: [[0, 1], [1, 0]], value: 3}

  curve:
    doc: A fixture.
    inputs:
      label: binary[sample, class]
      pred: probabilities[sample, class]
    params:
      bins: {type: int, default: 8, min: 1}
    axes: {bin: bins}
    state:
      marks: sum(label * rank(label), bin=pred * bins)
    value: {x: arange(bin) / bins, y: "cumsum(flip(sum(marks, axis=class), axis=bin), axis=bin)"}
    plot: {kind: curve, x: x, y: y, diagonal: true}

  steps:
    doc: A fixture.
    inputs:
      label: class_index[sample, step]
      pred: scores[sample, step, class]
    state:
      a: sum(all(argmax(pred) == label, axis=step) + mean(pick(pred, label), axis=step))
    value: a

  unlabelled:
    doc: A fixture.
    inputs:
      pred: real[sample]
    state:
      total: sum(pred)
    value: total

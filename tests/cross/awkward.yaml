# Metrics for which it takes some care to make valid samples. None has an example to copy from.
version: 1
metrics:
  paired_columns:
    doc: Its slices are equally long only for an even number of columns, from 10 on.
    inputs: {label: "real[sample]", pred: "scores[sample, column]"}
    state: {total: "sum(abs(sum(pred[9::2] > pred[8::2], axis=column) - label))", seen: count()}
    value: total / seen
  anchors:
    doc: One axis follows another, and a third has a size of its own.
    inputs:
      label: real[sample, anchor]
      pred: real[sample, offset] >= 0
      box: real[sample, corner] > 1000
    axes: {offset: 4 * size(anchor), corner: 37}
    require: [{that: size(anchor) % 9 == 0, else: anchors come in nines}]
    state:
      loss: sum(sum(pred, axis=offset) / box[-1])
      valid: sum(sum(label >= 0, axis=anchor))
    value: loss / valid
  two_levels:
    doc: The default of an array sets the size of an axis.
    inputs: {label: "real[sample, step]", pred: "real[sample, level, step]"}
    params: {levels: {type: array, axes: [level], default: [0.1, 0.9]}}
    let: {error: label - pred}
    state: {loss: "sum(sum(maximum(levels * error, (levels - 1) * error), axis=step))"}
    value: loss
  chosen:
    doc: An input holds positions on an axis that is not the class axis.
    inputs: {pred: "probabilities[sample, arm]", choice: "class_index[sample]"}
    state: {total: "sum(pick(pred, choice, axis=arm))", seen: count()}
    value: total / seen
  edits:
    doc: Two sequences of different lengths.
    inputs: {label: "class_index[sample, word]", pred: "class_index[sample, guess]"}
    state: {total: "sum(edit_distance(label, pred, axis=[word, guess]))", seen: count()}
    value: total / seen
  typical_error:
    doc: A variant keeps samples.
    use: [real_values]
    state: {total: sum(abs(error))}
    value: total / seen
    variants:
      median:
        state: {errors: keep(abs(error))}
        value: quantile(errors, 0.5)
  drift:
    doc: The order of the samples matters, so it takes no weights.
    use: [real_values]
    state: {errors: keep(error)}
    value: mean(square(errors[1:] - errors[:-1]))
  anchored:
    doc: It reads the first prediction even where the first label is missing.
    inputs: {label: "real[sample, step]", pred: "real[sample, step]"}
    state: {total: "sum(mean(abs(pred - label), axis=step) * pred[0])"}
    value: total

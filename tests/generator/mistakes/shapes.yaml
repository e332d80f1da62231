version: 1
metrics:
  inputs:
    doc: Inputs that update could not take.
    inputs:
      pred: real[sample, x, x]
      weights: real[sample]
      deep: real[sample, a, b, c, d, e]
    state: {seen: count()}
    value: seen
  subscripts:
    doc: Subscripts that do not fit.
    use: [maps]
    state:
      a: sum(pred[0])
      b: sum(pred[0, :, :])
      c: sum(pred[:, 0.5, 0])
      d: sum(pred[:, ::0, :])
      e: sum(pred[:, :label[0], :])
      f: sum(size(x)[0])
    value: a
  order:
    doc: Order statistics without a clear axis, or out of place.
    use: [maps]
    axes: {bin: 3}
    state:
      a: sum(sort(pred))
      b: sum(quantile(label, 2))
      c: sum(cummax(pred, axis=[y, x]))
      d: sum(tally(1, bin=label))
      e: sum(edit_distance(pred, label, axis=[x, y]))
      f: keep(label, bin=0)
      g: sum(cumsum(label, axis=sample))
      kept: keep(label)
    value:
      a: quantile(kept, arange(y), axis=y)
      b: tally(1, y=kept, axis=sample)
  variant:
    doc: A variant that is another metric.
    use: [maps]
    state: {seen: count()}
    value: seen
    variants:
      flat:
        doc: Changes an input's axes.
        inputs:
          pred: real[sample, y]
      twice:
        doc: Changes the outputs.
        value: {a: seen, b: seen}
definitions:
  maps:
    inputs:
      label: real[sample, y]
      pred: real[sample, y, x]

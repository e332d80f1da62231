version: 1

metrics:
  within_tolerance:
    doc: Share of predictions that are within a tolerance of their label.

    # For classification: class_index[sample] and scores[sample, class].
    inputs:
      label: real[sample]
      pred: real[sample]

    # Arguments of the Python class and the R function.
    params:
      tolerance: {type: float, default: 0.5, min: 0, doc: The largest error that still counts.}

    # Reductions over the samples. Weights, ignore_label and padding apply by themselves.
    state:
      close: sum(abs(pred - label) <= tolerance)
      seen: count()

    value: close / seen
    direction: maximize
    range: [0, 1]

    # Becomes documentation and a test. The errors are 0.25, 0, 1 and 0.5, so three of four count.
    example:
      label: [1, 2, 3, 4]
      pred: [1.25, 2, 4, 3.5]
      value: 0.75

version: 1

definitions:
  real_values:
    inputs:
      label: real[sample]
      pred: real[sample]
    let:
      error: pred - label
    state:
      seen: count()
    direction: minimize
    range: [0, .inf]

metrics:
  mae:
    doc: Mean absolute error.
    use: [real_values]
    class_name: MAE
    state:
      total: sum(abs(error))
    value: total / seen
    example: {label: [1, 2, 3, 4], pred: [1, 2, 4, 7], value: 1}

  mse:
    doc: Mean squared error.
    use: [real_values]
    class_name: MSE
    state:
      total: sum(square(error))
    value: total / seen
    example: {label: [1, 2, 3, 4], pred: [1, 2, 4, 7], value: 2.5}

  rmse:
    doc: Square root of the mean squared error.
    use: [real_values]
    class_name: RMSE
    state:
      total: sum(square(error))
    value: sqrt(total / seen)
    example: {label: [1, 2, 3, 4], pred: [1, 2, 3, 8], value: 2}

  pearsonr:
    doc: Pearson's correlation between labels and predictions. NaN if either is constant.
    use: [real_values]
    class_name: PearsonCorrelation
    state:
      m: moments(label, pred)
    value: clip(m.cov / sqrt(m.var_x) / sqrt(m.var_y), -1, 1)
    direction: maximize
    range: [-1, 1]
    example: {label: [1, 2, 3], pred: [1, 3, 2], value: 0.5}

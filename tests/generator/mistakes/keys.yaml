version: 1
definition: {}
metrics:
  misspelt:
    doc: A misspelt key is one mistake, and the formulas are still checked.
    use: [real_values]
    state:
      total: sum(eror)
    vaule: total
    direction: minimise
    range: [0, inf]
    context: {sync: 0}
    aliases: short
    hidden: yes
  parameters:
    doc: Parameters with mistakes do not cause more where they are used.
    use: [real_values]
    params:
      a: 0.5
      b: {tpye: int}
      c: {type: int, default: 2.5}
      d: {type: float, default: -1, min: 0}
      e: {type: choice, choices: [left, right], default: rigth}
      f: {type: choice}
      g: {type: bool, min: 0}
      h: {type: float, doc: Low, not high.}
      i: {type: float, min: 2, max: 1}
      j: {type: array, axes: [class]}
    require:
      - {that: 1 > 2, else: Never.}
    value: seen + a + b + c + d + f + h + i + j
  inputs:
    doc: Unknown kinds and axes.
    inputs:
      label: probability[sample]
      pred: scores[batch, class]
    state: {total: sum(pred)}
    value: total
  layout:
    doc: No prediction.
    inputs:
      label: real[sample]
      prd: scores[sample, class]
    state: {total: sum(pred)}
    value: total
    value: 2 * total
  bare: {}
  constant: {doc: No state., use: [real_values], value: 1}
  presentation:
    doc: An example, a plot and a name that do not fit.
    use: [real_values]
    display_name: above_{limt}
    params:
      limit: {type: float}
    value: seen
    range: [1, 0]
    plot: {kind: heatmap}
    example: {params: {limits: 1}, pred: [1], value: {a: 1}}
  ragged:
    doc: Rows of unequal length.
    use: [real_values]
    value: seen
    example: {label: [1, 2], pred: [[1], [1, 2]], value: 2}
  uneven:
    doc: More labels than predictions.
    use: [real_values]
    value: seen
    example: {label: [1, 2, 3], pred: [1, 2], value: 2}
definitions:
  real_values:
    inputs:
      label: real[sample]
      pred: real[sample]
    let: {error: pred - label}
    state: {seen: count()}

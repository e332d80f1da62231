version: 1

definitions:
  class_probabilities:
    inputs:
      label: class_index[sample]
      pred: probabilities[sample, class]
    direction: minimize

metrics:
  cross_entropy:
    doc: Mean negative logarithm of the probability given to the label.
    use: [class_probabilities]
    aliases: [ce]
    display_name: cross-entropy
    params:
      eps: {type: float, default: 1e-12, min: 0, max: 1, doc: Smaller probabilities count as this one.}
    state:
      loss: sum(-log(maximum(pick(pred, label), eps)))
      seen: count()
    value: loss / seen
    range: [0, .inf]
    example: {label: [0, 1], pred: [[0.5, 0.5], [0.75, 0.25]], value: 1.03972077}

  perplexity:
    doc: Exponential of the mean negative logarithm of the probability given to the label.
    use: [class_probabilities]
    params:
      eps: {type: float, default: 1e-10, min: 0, max: 1, doc: Smaller probabilities count as this one.}
    state:
      loss: sum(-log(maximum(pick(pred, label), eps)))
      seen: count()
    value: exp(loss / seen)
    range: [1, .inf]
    example: {label: [0, 1], pred: [[0.5, 0.5], [0.875, 0.125]], value: 4}

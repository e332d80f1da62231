version: 1

definitions:
  class_probabilities:
    inputs:
      label: class_index[sample]
      pred: probabilities[sample, class]
    direction: minimize

  mean_loss:
    state:
      seen: count()
    value: loss / seen
    direction: minimize
    range: [0, .inf]

  probability_floor:
    params:
      eps: {type: float, default: 1e-12, min: 0, max: 1, doc: Smaller probabilities count as this one.}

  label_surprise:
    use: [class_probabilities, probability_floor]
    state:
      loss: sum(-log(maximum(pick(pred, label), eps)))
      seen: count()
    value: loss / seen
    range: [0, .inf]

  logit_surprise:
    use: [mean_loss]
    inputs:
      label: class_index[sample]
      pred: logits[sample, class]
    state:
      loss: sum(logsumexp(pred) - pick(pred, label))

  distributions:
    use: [mean_loss]
    inputs:
      label: probabilities[sample, class]
      pred: probabilities[sample, class]
    let:
      # A class without probability adds nothing, even where its term is infinite.
      expected(chance, term): sum(where(chance > 0, chance * term, 0), axis=class)

metrics:
  cross_entropy:
    doc: Mean negative logarithm of the probability given to the label.
    use: [label_surprise]
    aliases: [ce]
    display_name: cross-entropy
    example: {label: [0, 1], pred: [[0.5, 0.5], [0.75, 0.25]], value: 1.03972077}

  nll_loss:
    doc: The same as cross_entropy, under MXNet's other name for it. It takes probabilities, not their logarithms.
    use: [label_surprise]
    class_name: NegativeLogLikelihood
    display_name: nll-loss
    example: {label: [0, 1], pred: [[0.5, 0.5], [0.75, 0.25]], value: 1.03972077}

  perplexity:
    doc: Exponential of the mean negative logarithm of the probability given to the label.
    use: [label_surprise]
    params:
      eps: {type: float, default: 1e-10, min: 0, max: 1, doc: Smaller probabilities count as this one.}
    value: exp(loss / seen)
    range: [1, .inf]
    example: {label: [0, 1], pred: [[0.5, 0.5], [0.875, 0.125]], value: 4}

  cross_entropy_with_logits:
    doc: Cross-entropy of the softmax of the predictions.
    use: [logit_surprise]
    example: {label: [0, 1], pred: [[2, 2], [1, 0]], value: 1.00320443}

  perplexity_with_logits:
    doc: Perplexity of the softmax of the predictions.
    use: [logit_surprise]
    value: exp(loss / seen)
    range: [1, .inf]
    example: {label: [0, 1], pred: [[2, 2, 2], [-1, -1, -1]], value: 3}

  soft_cross_entropy:
    doc: Cross-entropy against labels that are distributions over the classes, or one-hot rows.
    use: [distributions, probability_floor]
    state:
      loss: sum(expected(label, -log(maximum(pred, eps))))
    example: {label: [[0.5, 0.5, 0]], pred: [[0.5, 0.25, 0.25]], value: 1.03972077}

  soft_cross_entropy_with_logits:
    doc: Cross-entropy of the softmax of the predictions against labels that are distributions.
    use: [distributions]
    inputs:
      label: probabilities[sample, class]
      pred: logits[sample, class]
    state:
      loss: sum(expected(label, -log_softmax(pred)))
    example: {label: [[0.5, 0.5]], pred: [[1, 0]], value: 0.813261688}

  kl_divergence:
    doc: |
      Mean Kullback-Leibler divergence KL(label || pred), in nats.

      Rows are not rescaled, and if they do not sum to 1 it can be negative. It is infinite if a
      class has probability in the label and none in the prediction.
    use: [distributions]
    class_name: KLDivergence
    state:
      loss: sum(expected(label, log(label / pred)))
    example: {label: [[0.5, 0.5, 0]], pred: [[0.5, 0.25, 0.25]], value: 0.346573590}

  js_divergence:
    doc: Mean Jensen-Shannon divergence between the rows of labels and of predictions, in nats.
    use: [distributions]
    class_name: JSDivergence
    let:
      middle: (label + pred) / 2
    state:
      loss: sum((expected(label, log(label / middle)) + expected(pred, log(pred / middle))) / 2)
    range: [0, 0.6931471805599453]
    example: {label: [[0.5, 0.5, 0]], pred: [[0.5, 0, 0.5]], value: 0.346573590}

  logloss:
    doc: |
      Mean negative logarithm of the probability given to a label of 0 or 1.

      Every element is a sample, so it also takes multi-label rows.
    use: [binary_probabilities, mean_loss]
    class_name: LogLoss
    aliases: [log_loss, binary_cross_entropy]
    params:
      eps: &epsilon {type: float, default: 2.220446049250313e-16, min: 0, max: 1, doc: Smaller probabilities count as this one.}
    state:
      loss: sum(-log(maximum(where(label, pred, 1 - pred), eps)))
    example: {label: [1, 0], pred: [0.5, 0.75], value: 1.03972077}

  soft_logloss:
    doc: Log loss against labels that are themselves probabilities of class 1.
    use: [mean_loss]
    class_name: SoftLogLoss
    inputs:
      label: probabilities[sample]
      pred: probabilities[sample]
    params:
      eps: *epsilon
    let:
      surprise(chance, claim): where(chance > 0, -chance * log(maximum(claim, eps)), 0)
    state:
      loss: sum(surprise(label, pred) + surprise(1 - label, 1 - pred))
    example: {label: [0.25, 0], pred: [0.5, 0.75], value: 1.03972077}

  logloss_with_logits:
    doc: Log loss of the sigmoid of the predictions. Labels may be 0, 1 or any probability between.
    use: [mean_loss]
    class_name: LogLossWithLogits
    inputs:
      label: probabilities[sample]
      pred: logits[sample]
    let:
      against: where(pred > 0, 1 - label, label)
    state:
      loss: sum(where(against > 0, against * abs(pred), 0) + log1p(exp(-abs(pred))))
    example: {label: [1, 0], pred: [0, 1], value: 1.00320443}

  loss:
    doc: Mean of the predictions, for a network whose output is its loss. It takes no labels.
    use: [mean_loss]
    aliases: [torch, caffe]
    inputs:
      pred: real[sample]
    state:
      loss: sum(pred)
    range: [-.inf, .inf]
    example: {pred: [1, 2, 6], value: 3}

# Built-in formulas in a user's own words. my_x is timed against the built-in metric x.
version: 1
metrics:
  my_accuracy:
    doc: Share of samples whose label has the highest score.
    inputs: {label: "class_index[sample]", pred: "scores[sample, class]"}
    state: {right: sum(label == argmax(pred)), n: count()}
    value: right / n

  my_mse:
    doc: Mean squared error.
    inputs: {label: "real[sample]", pred: "real[sample]"}
    state: {total: sum((label - pred) ** 2), n: count()}
    value: total / n

  my_cross_entropy_with_logits:
    doc: Mean negative logarithm of the label's softmax.
    inputs: {label: "class_index[sample]", pred: "logits[sample, class]"}
    state: {total: "sum(-pick(log_softmax(pred), label))", n: count()}
    value: total / n

  my_kl_divergence:
    doc: Mean divergence of the predictions from the labels.
    inputs: {label: "probabilities[sample, class]", pred: "probabilities[sample, class]"}
    let: {term: "where(label > 0, label * log(label / pred), 0)"}
    state: {total: "sum(sum(term, axis=class))", n: count()}
    value: total / n

  my_cosine_similarity:
    doc: Mean cosine of the angle between two rows.
    inputs: {label: "real[sample, class]", pred: "real[sample, class]"}
    let: {"dot(a, b)": "sum(a * b, axis=class)"}
    state: {total: "sum(dot(label, pred) / sqrt(dot(label, label) * dot(pred, pred)))", n: count()}
    value: total / n

  my_multilabel_f1:
    doc: Mean over the classes of F1 at one half.
    inputs: {label: "binary[sample, class]", pred: "probabilities[sample, class]"}
    let: {said: pred > 0.5}
    state: {both: sum(said and label), calls: sum(said), labels: sum(label)}
    value: mean(divide(2 * both, calls + labels, 0))

  my_ndcg:
    doc: Discounted gain of the ten highest scores, over the best possible.
    inputs: {label: "real[sample, class] >= 0", pred: "scores[sample, class]"}
    let: {"dcg(by)": "sum(where(rank(by) < 10, label / log2(rank(by) + 2), 0), axis=class)"}
    state: {total: "sum(divide(dcg(pred), dcg(label), 0))", n: count()}
    value: total / n

version: 1

definitions:
  scored_classes:
    inputs:
      label: class_index[sample]
      pred: scores[sample, class]
    direction: maximize
    range: [0, 1]

  class_counts:
    use: [scored_classes]
    let:
      decision: argmax(pred)
    state:
      hits: sum(decision == label, class=label)
      actual: count(class=label)
      called: count(class=decision)

  class_average:
    params:
      average:
        type: choice
        choices: [binary, micro, macro, weighted, none]
        default: binary
        doc: How the classes' scores are combined, as in scikit-learn; none gives one for each class.
    require:
      - that: average != "binary" or num_classes == 2
        else: average="binary" needs two classes; choose micro, macro, weighted or none
    let:
      present: actual + called > 0
      averaged(top, bottom): >-
        pick(divide(top, bottom, 0), 1) if average == "binary"
        else divide(sum(top), sum(bottom), 0) if average == "micro"
        else sum(divide(top, bottom, 0) * present) / sum(present) if average == "macro"
        else sum(divide(top, bottom, 0) * actual) / sum(actual) if average == "weighted"
        else divide(top, bottom, 0)

metrics:
  accuracy:
    doc: Share of samples whose highest score is the label's.
    use: [scored_classes]
    aliases: [acc]
    state:
      hits: sum(argmax(pred) == label)
      seen: count()
    value: hits / seen
    example: {label: [0, 1, 1, 1], pred: [[0.7, 0.3], [0.2, 0.8], [0.6, 0.4], [0.1, 0.9]], value: 0.75}

  top_k_accuracy:
    doc: Share of samples whose label is among the top_k highest scores.
    use: [scored_classes]
    aliases: [top_k_acc]
    display_name: top_k_accuracy_{top_k}
    params:
      top_k: {type: int, default: 5, min: 1, doc: How many of the highest scores count.}
    state:
      hits: sum(rank(pred, label) < top_k)
      seen: count()
    value: hits / seen
    example: {params: {top_k: 2}, label: [0, 1], pred: [[3, 2, 1], [3, 1, 2]], value: 0.5}

  f1:
    doc: Harmonic mean of precision and recall.
    use: [class_counts, class_average]
    value: averaged(2 * hits, actual + called)
    example: {label: [0, 1, 1, 1], pred: [[0.7, 0.3], [0.2, 0.8], [0.6, 0.4], [0.1, 0.9]], value: 0.8}

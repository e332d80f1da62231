version: 1

metrics:
  token_accuracy:
    doc: Share of tokens whose highest score is the label's. Give the padding token as ignore_label.
    use: [match_rate]
    example:
      label: &label [[0, 1], [2, 2]]
      pred: &pred [[[0.5, 0.25, 0.25], [0.25, 0.5, 0.25]], [[0.25, 0.25, 0.5], [0.5, 0.25, 0.25]]]
      value: 0.75

  sequence_accuracy:
    doc: Share of sequences in which every token that is not ignored is right.
    use: [match_rate]
    inputs:
      label: class_index[sample, step]
      pred: scores[sample, step, class]
    state:
      hits: sum(all(argmax(pred) == label, axis=step))
    example: {label: *label, pred: *pred, value: 0.5}

  bits_per_token:
    doc: Cross-entropy in bits. With characters as tokens, it is bits per character.
    use: [label_surprise]
    aliases: [bpc]
    value: loss / seen / log(2)
    example: {label: *label, pred: *pred, value: 1.25}

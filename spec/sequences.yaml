version: 1

definitions:
  error_rate:
    inputs:
      label: class_index[sample, token]
      pred: class_index[sample, step]
    params:
      blank: {type: int, default: -1, min: -1, doc: "A token that is skipped on both sides, or -1 for none."}
    let:
      skipped: blank
      spoken(sequence): where(sequence == skipped, nan, sequence)
      hypothesis: spoken(pred)
    state:
      edits: sum(edit_distance(spoken(label), hypothesis))
      tokens: sum(length(spoken(label)))
    # If every reference is empty, jiwer gives the number of insertions.
    value: divide(edits, tokens, edits)
    direction: minimize
    range: [0, .inf]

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

  word_error_rate:
    doc: |
      Total insertions, deletions and substitutions over the total length of the references, as in jiwer.

      Labels and predictions are rows of word indices, and may differ in length. Pad both with
      ignore_label. A row of labels that is all ignore_label is left out, as in every metric, so if
      insertions into empty references should count, pad with blank instead.
    use: [error_rate]
    aliases: [wer]
    gives_way: true
    example:
      # One deletion, then one substitution and one insertion.
      params: {blank: 0}
      label: &references [[1, 2, 3], [2, 1, 0]]
      pred: &hypotheses [[1, 3, 0, 0], [2, 2, 3, 0]]
      value: 0.6

  character_error_rate:
    doc: The same as word_error_rate, for rows of character indices.
    use: [error_rate]
    aliases: [cer, char_error_rate]
    gives_way: true
    example: {params: {blank: 0}, label: *references, pred: *hypotheses, value: 0.6}

  ctc_error_rate:
    doc: |
      The word_error_rate of greedy CTC decoding: each step's best class, without repeats and then blanks.

      Pad the labels with ignore_label or with the blank. A row that is all ignore_label is left out,
      and one that is all blank is an empty reference. Every step of the predictions is decoded.
    use: [error_rate]
    class_name: CTCErrorRate
    gives_way: true
    inputs:
      pred: scores[sample, step, class]
    params:
      blank: {type: int, default: 0, min: -1, doc: "The class of the blank, or -1 for the last, as in Gluon's CTCLoss."}
    require:
      - that: blank < num_classes
        else: blank must be one of the classes, or -1 for the last
    let:
      skipped: blank % num_classes
      hypothesis: collapse(argmax(pred), skipped)
    example:
      # The best classes are 1, 1, 0 and 1, which decode to 1, 1.
      label: [[1, 2, 1]]
      pred: [[[0.1, 0.8, 0.1], [0.2, 0.5, 0.3], [0.6, 0.2, 0.2], [0.1, 0.7, 0.2]]]
      value: 0.333333333

the number of outputs is that of the first batch:
  - {create: mae, with: {multioutput: raw_values}}
  - update: {label: [[0, 0]], pred: [[1, 2]]}
  - update: {label: [0, 0], pred: [[3, 6]]}
  - update: {label: [[0, 0, 0]], pred: [[1, 2, 3]]}
    refused: "mae: got 3 outputs, but its state is for 2; reset it or use another instance"
  - update: {label: [0, 0], pred: [1, 2]}
    refused: "mae: got 1 outputs, but its state is for 2; reset it or use another instance"
  - get:
    gives: {mae: [2, 4]}

only a metric with a variance weighs outputs by it:
  - create: mae
    with: {multioutput: variance_weighted}
    refused: "multioutput must be one of 'pooled', 'raw_values', 'uniform_average', not 'variance_weighted'"
  - create: mae
    with: {samplewise: 1}
    wrong_type: samplewise must be True or False, not 1

a composite shares the arguments among the members that take them:
  - {create: [mae, max_error, loss], with: {multioutput: uniform_average}}
  - update: {label: [[0, 0], [0, 0]], pred: [[1, 2], [3, 10]]}
  - get:
    gives: {mae: 4, max_error: 6.5, loss: 4}

a user's metric that keeps samples:
  - {create: middle, with: {samplewise: true}}
  - update: {label: {shape: [2, 3]}, pred: [[1, 2, 9], [3, 10, 20]]}
  - get:
    gives: {middle: 6}

a spec's warning holds for each output:
  - {create: relative_total, with: {multioutput: uniform_average}}
  - update: {label: [[1, 1], [1, -1]], pred: [[3, 1], [3, 1]]}
  - get:
    gives: {relative_total: 1.5}
    warns: "relative_total: the labels add up to 0"

the entries of a row are not pooled columns:
  - {create: r2, with: {samplewise: true}}
  - update: {label: [[0, 2], [4, 6]], pred: [[0, 2], [5, 5]]}
  - get:
    gives: {r2: 0.5}

a bad entry of a column is named by its place in the batch:
  - {create: mae, with: {multioutput: raw_values}}
  - update: {label: [[0, 0]], pred: [[1, 2]]}
  - update: {label: [[0, 0], [0, 0]], pred: [[5, 5], [5, 5]], weights: [[1, 1], [1, -1]]}
  - get:
    bad_batch: "mae: update 2 was left out: the weight -1 in row 3 is not a finite number of 0 or more. Every other batch still counts."
  - get:
    gives: {mae: [1, 2]}

the weight of an entry is checked, and 0 leaves it unread:
  - {create: mae, with: {samplewise: true}}
  - update: {label: [[0, 0], [.nan, 0]], pred: [[1, 3], [5, 5]], weights: [3, 0]}
  - update: {label: [[0, 0], [0, 0]], pred: [[5, 5], [5, 5]], weights: [1, -1]}
  - get:
    bad_batch: "mae: update 2 was left out: the weight -1 in row 2 is not a finite number of 0 or more. Every other batch still counts."
  - get:
    gives: {mae: 2}

samplewise needs entries:
  - {create: psnr, with: {samplewise: true}}
  - update: {label: [0, 0], pred: [1, 1]}
    refused: "psnr: labels of shape (2,) and predictions of shape (2,) do not fit: with samplewise, each label would be scored alone; keep a dimension for the entries, such as images, beside those of their samples"
  - update: {label: [0, 1], pred: [[0], [1]]}
    refused: "psnr: labels of shape (2,) and predictions of shape (2, 1) do not fit: with samplewise, each label would be scored alone; keep a dimension for the entries, such as images, beside those of their samples"

a single row has no value for each class:
  - {create: multilabel_f1, with: {samplewise: true, average: none}}
  - update: {label: [[0, 1]], pred: [[1, 1]]}
    refused: "multilabel_f1: with samplewise, a single row has no value for average='none'; leave out one of the two"

a pooled state is not that of groups:
  - {create: mae, with: {multioutput: pooled}}
  - load_state_dict: &pooled
      format: 1
      metric: mae
      formula: 72a0b72f6349e894
      arguments: {ignore_label: null}
      classes: 0
      local: [2, 0, 2, 4]
      earlier: [0, 0, 0, 0]
  - get:
    gives: {mae: 2}
  - load_state_dict: {<<: *pooled, arguments: {ignore_label: null, samplewise: true}}
    bad_state: the state was saved with samplewise=True, but this mae has samplewise=False
  - {create: mae, with: {multioutput: raw_values}}
  - load_state_dict: *pooled
    bad_state: the state was saved with multioutput=None, but this mae has multioutput='raw_values'

the kept samples of a state name their outputs:
  - {create: median_absolute_error, with: {multioutput: raw_values}}
  - load_state_dict: &kept
      format: 1
      metric: median_absolute_error
      formula: "630e3a16008375c1"
      arguments: {ignore_label: null, multioutput: raw_values}
      classes: 0
      sizes: {multioutput: 2}
      local: [2, 0, 1, 0, 1, 0, 1, 7, 1, 1, 5, 0]
      earlier: [0, 0, 0, 0, 0, 0]
  - load_state_dict: {<<: *kept, local: [2, 0, 1, 0, 1, 0, 1, 7, 0, 1, 5, 0]}
    bad_state: &other "the state is damaged: its outputs have other samples than they count"
  - {load_state_dict: {<<: *kept, local: [2, 0, 1, 0, 1, 0, 1, 7, 2, 1, 5, 0]}, bad_state: *other}
  - get:
    gives: {median_absolute_error: [5, 7]}

values line up if neighbouring dimensions merge:
  - create: mae
  - update: {label: [[1, 2, 3], [4, 5, 6]], pred: [2, 3, 4, 5, 6, 7]}
  - update: {label: [1, 2], pred: [[[2]], [[3]]]}
  - get:
    gives: {mae: 1}

values are neither broadcast nor transposed:
  - create: mae
  - update: {label: {shape: [4]}, pred: {shape: [4, 3]}}
    refused: >-
      mae: labels of shape (4,) and predictions of shape (4, 3) do not fit: it needs one prediction
      for each label, in the same order, and does not broadcast; reshape, transpose or slice one of them
  - update: {label: {shape: [2, 3]}, pred: {shape: [3, 2]}}
    refused: >-
      mae: labels of shape (2, 3) and predictions of shape (3, 2) do not fit: it needs one prediction
      for each label, in the same order, and does not broadcast; reshape, transpose or slice one of them.
      If the step comes before the sample, pass time_major="pred" or time_major="label"

an empty batch:
  - only: [host]
  - create: mae
  - update: {label: [], pred: []}
  - update: {label: [], pred: [1, 2]}
    refused: >-
      mae: labels of shape (0,) and predictions of shape (2,) do not fit: one is empty and the other
      is not
  - get:
    gives: {mae: .nan}

a binary metric reads class 1 of a softmax:
  - create: binary_brier
  - update: {label: [1, 0], pred: [[0.25, 0.75], [0.75, 0.25]]}
  - get:
    gives: {binary_brier: 0.0625}

the class axis is found from the shapes:
  - create: acc
  - update: {label: [[2, 0]], pred: [[[0, 0, 1], [1, 0, 0]]]}
  - update: {label: [[2, 0]], pred: [[[0, 1], [0, 0], [1, 0]]]}
  - update: {label: [[2, 0]], pred: [[0, 0, 1], [1, 0, 0]]}
  - update: {label: [2, 0], pred: [2, 1]}
  - get:
    gives: {accuracy: 0.875}

a class axis that could be either:
  - create: acc
  - update: &cube {label: [[1, 1]], pred: [[[2, 1], [4, 3]]]}
    refused: >-
      accuracy: labels of shape (1, 2) and predictions of shape (1, 2, 2) do not fit: the classes
      could be on axis 1 or on the last axis; pass axis to say which
  - create: {down: {made: acc, with: {axis: 1}}, across: {made: acc, with: {axis: -1}}, last: loss}
  - update: *cube
  - get:
    gives: {down: 1, across: 0, last: 2.5}

scores that are transposed:
  - create: acc
  - update: {label: {shape: [4]}, pred: {shape: [3, 4]}}
    refused: >-
      accuracy: labels of shape (4,) and predictions of shape (3, 4) do not fit: without their class
      axis, the predictions must have one entry for each label; transpose them, or pass axis to say
      which axis holds the classes
    in_r: >-
      accuracy: labels of shape (4) and predictions of shape (4, 3) do not fit: without their class
      axis, the predictions must have one entry for each label; R keeps a sample's scores in a
      column; transpose them, or pass axis to say which axis holds the classes

an axis or a number of classes that the scores lack:
  - {create: acc, with: {axis: 2}}
  - update: &scores {label: {shape: [4]}, pred: {shape: [4, 3]}}
    refused: >-
      accuracy: labels of shape (4,) and predictions of shape (4, 3) do not fit: the predictions
      have no axis 2
  - {create: acc, with: {num_classes: 5}}
  - update: *scores
    refused: >-
      accuracy: labels of shape (4,) and predictions of shape (4, 3) do not fit: they have 3
      classes, but num_classes is 5

predictions that are class indices:
  - create: mrr
  - update: &indices {label: [0, 1, 1], pred: [0, 0, 1]}
    refused: >-
      mrr: labels of shape (3,) and predictions of shape (3,) do not fit: it needs a class index for
      each row of predictions, with a column for each of two or more classes; for one-hot labels
      take their argmax, and for one sigmoid column use a binary metric
  - create: confusion_matrix
  - update: *indices
    refused: >-
      confusion_matrix: labels of shape (3,) and predictions of shape (3,) do not fit: for
      predictions that are class indices pass num_classes; for one sigmoid column use a binary
      metric; for one-hot labels take their argmax
  - {create: confusion_matrix, with: {num_classes: 2}}
  - update: {label: {shape: [2, 3]}, pred: {shape: [3, 2]}}
    refused: >-
      confusion_matrix: labels of shape (2, 3) and predictions of shape (3, 2) do not fit: as class
      indices they would need the same shape. If the step comes before the sample, pass
      time_major="pred" or time_major="label"
  - update: *indices
  - get:
    gives: {confusion_matrix: [[1, 0], [1, 1]]}

rows of labels:
  - create: exact_match
  - update: {label: {shape: [4]}, pred: {shape: [4, 3]}}
    refused: >-
      exact_match: labels of shape (4,) and predictions of shape (4, 3) do not fit: it needs a label
      for each prediction, in the same shape; turn class indices into one-hot rows first
  - update: {label: {shape: [2, 3, 4]}, pred: {shape: [2, 3, 4]}}
    refused: >-
      exact_match: labels of shape (2, 3, 4) and predictions of shape (2, 3, 4) do not fit: pass
      axis to say which axis holds the classes

sequences:
  - create: sequence_accuracy
  - update: {label: {shape: [4]}, pred: {shape: [4, 3]}}
    refused: >-
      sequence_accuracy: labels of shape (4,) and predictions of shape (4, 3) do not fit: the labels
      need a dimension for the sequences and one for their steps
  - update: {label: [[0, 0], [0, 1]], pred: {shape: [4, 3], cells: [1, 0, 0]}, weights: [3, 1]}
  - get:
    gives: {sequence_accuracy: 0.75}

weights fit the leading dimensions:
  - create: mae
  - update: {label: {shape: [2, 3]}, pred: {shape: [2, 3]}, weights: [1, 1, 1]}
    refused: >-
      mae: weights of shape (3,) do not fit samples of shape (2, 3); give one weight for each sample
  - update: {label: {shape: [2, 3]}, pred: [[1, 1, 1], [5, 5, 5]], weights: [3, 1]}
  - get:
    gives: {mae: 2}

pad leaves out the last rows:
  - create: mae
  - update: {label: {shape: [2, 2]}, pred: [1, 3, 9, 9], pad: 1}
  - update: {label: [0], pred: [9], pad: 1}
  - {update: {label: [0], pred: [9], pad: 2}, refused: "mae: pad is 2, but the batch has 1 rows"}
  - {update: {label: [0], pred: [9], pad: -1}, refused: "pad must be at least 0, not -1"}
  - {update: {label: [0], pred: [9], pad: 0.5}, refused: "pad must be a whole number, not 0.5"}
  - get:
    gives: {mae: 2}

a state keeps its number of classes, and one member's refusal holds for all:
  - create: [acc, confusion_matrix]
  - update: {label: [0], pred: [[2, 1]]}
  - update: {label: [1], pred: [[3, 2, 1]]}
    refused: "confusion_matrix: got 3 classes, but its state is for 2; reset it or use another instance"
  - get:
    gives: {accuracy: 1, confusion_matrix: [[1, 0], [0, 0]]}

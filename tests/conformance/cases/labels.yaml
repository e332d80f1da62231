classes are distinct, and as many as the metric has:
  - create: accuracy
    with: {classes: [a, b, a]}
    refused: "classes has 'a' twice"
  - create: accuracy
    with: {classes: [1, 2], num_classes: 3}
    refused: "classes has 2 entries, but num_classes is 3"
  - create: binary_f1
    with: {classes: [1, 2, 3]}
    refused: "classes must be the negative class and then the positive, not [1, 2, 3]"
  - create: accuracy
    with: {ignore_label: pad}
    wrong_type: "ignore_label must be a number, unless classes are given as text, not 'pad'"
  - create: accuracy
    with: {classes: [1, 2, 3]}
  - update: {label: [1, 2], pred: [[1, 0], [1, 0]]}
    refused: "accuracy: labels of shape (2,) and predictions of shape (2, 2) do not fit: they have 2 classes, but classes has 3"

a number that is no class is refused by value and row, unless it is left out:
  - create: accuracy
    with: {classes: [7, -1], ignore_label: 9}
  - update: {label: [7, -1, 0, 9], pred: [7, 7, 3, 3], weights: [1, 3, 0, 1]}
  - update: {label: [7, 0], pred: [7, 7]}
  - get:
    bad_batch: "accuracy: update 2 was left out: the label 0 in row 1 is not among the classes [7, -1]; if it marks a sample to leave out, pass it as ignore_label. Every other batch still counts."
  - update: {label: [7, 7], pred: [7, 9]}
  - get:
    bad_batch: "accuracy: update 3 was left out: the prediction 9 in row 1 is not among the classes [7, -1]. Every other batch still counts."
  - get:
    gives: {accuracy: 0.25}

time_major pairs each label with its own step's scores:
  - create: accuracy
    with: {time_major: pred}
  - update: {label: [[0, 0, 0], [1, 1, 0]], pred: {shape: [6, 2], cells: [1, 0, 0, 1]}, weights: [1, 3]}
  - update: {label: {shape: [6]}, pred: {shape: [6, 2]}}
    refused: "accuracy: with time_major, label of shape (6,) and pred of shape (6, 2) do not tell the number of steps; give one of them a dimension for the steps and one for the samples"
  - get:
    gives: {accuracy: 0.75}

a refusal of shapes names what would mend them:
  - create: ctc_error_rate
  - update: {label: {shape: [2, 3]}, pred: {shape: [5, 2, 4]}}
    refused: "ctc_error_rate: along the axis sample, label of shape (2, 3) has 2 entries, but pred of shape (5, 2, 4) has 5. If the step comes before the sample, pass time_major=\"pred\""
  - create: binary_f1
  - update: {label: {shape: [3, 2]}, pred: {shape: [3]}}
    refused: "binary_f1: labels of shape (3, 2) and predictions of shape (3,) do not fit: it needs one prediction for each label, in the same order, and does not broadcast; reshape, transpose or slice one of them. The labels and predictions look swapped, as they would fit the other way round"

a spec's own parameters of those names keep their meaning:
  - create: own_names
    with: {classes: 3, time_major: 0.5}
  - update: {label: [0, 1, 1], pred: [0, 1, 0]}
  - get:
    gives: {own_names: 6.5}

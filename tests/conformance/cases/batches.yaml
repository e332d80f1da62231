a bad batch is raised once, and the others count:
  - create: acc
  - update: &good {label: [0, 1], pred: [[2, 1], [2, 1]]}
  - update: {label: [0, 2], pred: [[2, 1], [2, 1]]}
  - update: *good
  - get:
    bad_batch: >-
      accuracy: update 2 was left out: the label 2 in row 1 is not a class index from 0 to 1; if the
      classes count from 1, subtract 1 or list them in classes; if it marks a sample to leave out,
      pass it as ignore_label.
      Every other batch still counts.
  - get:
    gives: {accuracy: 0.5}

several are counted:
  - create: mae
  - update: {label: [0], pred: [1], weights: [-1]}
    times: 3
  - get:
    bad_batch: >-
      mae: update 1 was left out: the weight -1 in row 0 is not a finite number of 0 or more. So
      were 2 later updates. Every other batch still counts.

an eager metric raises in the update:
  - {create: acc, with: {sync: eager}}
  - update: {label: [0, 1], pred: [0, 0.75]}
    bad_batch: >-
      accuracy: update 1 was left out: the prediction 0.75 in row 1 is not a class index, a whole
      number from 0, as it must be when there is one for each label; for one sigmoid column use a
      binary metric, and for one-hot labels take their argmax. Every other batch still counts.

each member judges the data for itself:
  - create: [acc, brier]
  - update: {label: [0], pred: [[3, 0]]}
  - get:
    bad_batch: >-
      brier: update 1 was left out: the prediction 3 in row 0 is not a probability between 0 and 1;
      for logits, pass from_logits=True. Every other batch still counts.
  - get:
    gives: {accuracy: 1, brier: .nan}

labels that look one-hot:
  - create: acc
  - update: {label: [[0, 1], [1, 0]], pred: [[0, 1], [0, 1]]}
  - get:
    bad_batch: >-
      accuracy: update 1 was left out: its labels look one-hot; take their argmax or, if they really
      are class indices, flatten them or pass num_classes. Every other batch still counts.

a NaN prediction warns, unless its sample is left out:
  - {create: mae, with: {ignore_label: -1}}
  - update: {label: [0, -1], pred: [1, .nan]}
  - get:
    gives: {mae: 1}
  - update: {label: [0, 0], pred: [1, .nan]}
  - get:
    gives: {mae: .nan}
    warns: "mae is NaN: 1 of 3 samples had a NaN prediction"

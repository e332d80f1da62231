shapes are refused by input and axis:
  - create: scaled
  - update: {label: [[0, 0, 0], [0, 0, 0]], pred: [[9, 2, 4], [9, 4, 8]], scale: [1, 2]}
  - update: {label: {shape: [2, 3]}, pred: {shape: [2, 4]}, scale: [1, 1]}
    refused: "scaled: along the axis column, pred of shape (2, 4) has 4 entries, but label of shape (2, 3) has 3"
  - update: {label: {shape: [2, 3]}, pred: {shape: [2, 3]}, scale: [1, 1, 1]}
    refused: "scaled: along the axis sample, label of shape (2, 3) has 2 entries, but scale of shape (3,) has 3"
  - update: {label: [0, 0], pred: {shape: [2, 3]}, scale: [1, 1]}
    refused: "scaled: label of shape (2,) needs a dimension for each of the axes sample, column"
    in_r: "scaled: label of shape (2) needs a dimension for each of the axes sample, column, in reverse order"
  - update: {label: {shape: [2, 4]}, pred: {shape: [2, 4]}, scale: [1, 1]}
    refused: "scaled: got 4 entries along the axis column, but its state is for 3; reset it or use another instance"
  - get:
    gives: {scaled: [4, 8]}

an axis that is too short for a subscript:
  - create: scaled
  - update: {label: [[0]], pred: [[1]], scale: [1]}
    refused: "scaled: the axis column is too short for a subscript in its formula"

a further input is checked like a label:
  - create: scaled
  - update: {label: [[0, 0]], pred: [[0, 6]], scale: [2]}
  - update: {label: {shape: [2, 2]}, pred: {shape: [2, 2]}, scale: [1, 0]}
  - get:
    bad_batch: "scaled: update 2 was left out: the scale 0 in row 1 is not a number above 0. Every other batch still counts."
  - get:
    gives: {scaled: [3]}

missing entries, weights and padding:
  - {create: scaled, with: {ignore_label: -1}}
  - update:
      label: [[0, -1, 0], [-1, -1, -1], [0, 0, 0], [0, 0, 0]]
      pred: [[9, .nan, 1], [9, 9, 9], [9, 2, 2], [9, 9, 9]]
      scale: [1, 0, 2, 1]
      weights: [3, 1, 5, 1]
      pad: 1
  - get:
    gives: {scaled: [5, 8]}

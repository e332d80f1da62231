a weight counts as copies, and an ignored label as none:
  - {create: middle, with: {ignore_label: -1}}
  - update: {label: [0, -1], pred: [1, 50]}
  - update: {label: [0, 0, 0], pred: [2, 10, 70], weights: [1, 2, 0]}
  - get:
    gives: {middle: 6}

a batch past the limit is left out, and the rest is kept:
  - {create: middle, with: {max_kept: 6}}
  - update: {label: [0, 0], pred: [1, 2]}
  - update: {label: [0, 0], pred: [8, 9]}
  - update: {label: [0], pred: [3]}
  - get:
    bad_batch: "middle: update 2 was left out: with it, the metric would keep more than max_kept = 6 numbers of 8 bytes each; pass a larger max_kept. Every other batch still counts."
  - get:
    gives: {middle: 2}

a value that depends on positions takes no weights:
  - create: latest
  - update: {label: [0, 0], pred: [1, 2]}
  - update: {label: [0], pred: [3], weights: [2]}
    refused: "latest takes no weights, as its value depends on the positions of the samples"
  - get:
    gives: {latest: 2}

# After its counts, a state has a row for each sample: its weight, then what was kept.
saved rows are merged, or refused whole:
  - {create: middle, with: {max_kept: 6}}
  - update: {label: [0], pred: [1]}
  - merge: &middle
      format: 1
      metric: middle
      formula: "f7a9bd7758818e66"
      arguments: {ignore_label: null}
      classes: 0
      local: [1, 0, 3, 0, 5]
      earlier: [0, 0]
  - merge: {<<: *middle, local: [2, 0, 3, 0, 5]}
    bad_state: "the state is damaged: it has 5 numbers, not 8"
  - merge: {<<: *middle, local: [1, 0, -3, 0, 5]}
    bad_state: "the state is damaged: a sample has the weight -3"
  - merge: {<<: *middle, local: [2, 0, 1, 0, 0, 1, 0, 0]}
    bad_state: "with that state, middle would keep more than max_kept = 6 numbers; pass a larger max_kept"
  - get:
    gives: {middle: 5}

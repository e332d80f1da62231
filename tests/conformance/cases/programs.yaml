# Metrics that run as programs of loops. The values are worked by hand.

operators along an axis:
  - create: along_steps
  - update: {label: [[4, 1, 3, 2]], pred: [[2, 5, 2, 3]]}
  - get:
    gives:
      along_steps:
        best: 1
        peaks: [2, 5, 5, 5]
        sorted: [5, 3, 2, 2]
        ranks: [2.5, 0, 2.5, 1]
        median: 2.5
        alike: -5 # Of six pairs, one ties.
        odd_mean: 4
        highest: [3, 2, 5, 2]
        means: [2, 5, 2, 3]

a missing entry is skipped:
  - create: along_steps
    with: {ignore_label: -1}
  - update: {label: [[1, -1, 3, 2], [-1, -1, -1, -1]], pred: [[2, 9, 4, 3], [7, 7, 7, 7]]}
  - get:
    gives:
      along_steps:
        best: 2
        peaks: [2, 0, 4, 4]
        sorted: [2, 3, 4, 0]
        ranks: [2, 0, 0, 1]
        median: 3
        alike: 3
        odd_mean: 3
        highest: [3, 4, -.inf, 2]
        means: [2, .nan, 4, 3]

an index is floored and clipped, and a cell may stay empty:
  - create: by_bin
  - update: {label: [0, -3], pred: [1, 5], weights: [3, 1]}
  - update: {label: [8], pred: [-4]}
  - get:
    gives:
      by_bin:
        totals: [8, 0, -4]
        highest: [5, -.inf, -4]
        means: [2, .nan, -4]
        variances: [3, .nan, 0]

kept samples:
  - create: in_order
  - update: {label: [1, 2], pred: [3, 1]}
  - update: {label: [4, 8], pred: [3, 2]}
  - get:
    gives:
      in_order:
        median: 2.5
        ranks: [0.5, 3, 0.5, 2]
        alike: -1 # The second is in order with the third and fourth, and three pairs are not.
        keys: [3, 2, 1]
        sums: [5, 8, 2]
        reached: [0, 2, 3, 4]

a kept sample counts as often as its weight:
  - create: in_order
  - update: {label: [1, 2, 9], pred: [3, 1, 9], weights: [1, 3, 0]}
  - update: {label: [8], pred: [2]}
  - get:
    gives:
      in_order:
        median: 1 # of 1, 1, 1, 2, 3
        ranks: [0, 3, 1]
        alike: -1 # 3 - 3 - 1
        keys: [3, 2, 1]
        sums: [1, 8, 6]
        reached: [0, 1, 2, 5]

a list of axes is pooled, and shorter tallies end in zeros:
  - create: pooled
  - update: {label: [[0, 0], [0, 0]], pred: [[1, 5], [2, 5]]}
  - get:
    gives: {pooled: {median: 3.5, counts: [2, 1, 1], by_step: [[1, 1], [2, 0]]}}

missing entries are kept as NaN, which is one last key:
  - create: pooled
    with: {ignore_label: -1}
  - update: {label: [[0, -1], [0, -1]], pred: [[1, 5], [2, 6]]}
  - get:
    gives: {pooled: {median: .nan, counts: [1, 1, 2], by_step: [[1, 1], [2, 0]]}}

sequences of two lengths:
  - create: edits
    with: {ignore_label: -1}
  - update: # The classes 1 1 0 1 2 collapse to 1 1 2.
      label: [[1, 2, -1], [2, 2, 1]]
      pred: {shape: [2, 5, 3], cells: [0, 1, 0, 0, 1, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1]}
    times: 2
  - get:
    gives: {edits: 8} # twice 1 + 3

collapse skips missing entries:
  - {create: collapsed_label, with: {ignore_label: -1}}
  - update:
      label: [[-1, -1, 1, 2], [1, -1, 2, 2], [1, -1, 1, 2], [1, 0, -1, 1]]
      pred: [0, 0, 0, 0]
  - get:
    gives: {collapsed_label: [2, 2, 2, 2]}

a program takes predicted classes in place of scores:
  - create: highest_called
    with: {num_classes: 3}
  - update: {label: [0, 0, 2], pred: [1, 2, 0]}
  - update: {label: [2], pred: [[0, 5, 1]]}
  - get:
    gives: {highest_called: [2, -.inf, 1]}

threads:
  - {threads: 4096}
  - {threads: 0}
  - {threads: 4097, refused: "threads must be at most 4096, not 4097"}
  - {threads: -1, refused: "threads must be at least 0, not -1"}
  - {threads: 1.5, refused: "threads must be a whole number, not 1.5"}
  - {threads: all, wrong_type: "threads must be a number, not 'all'"}
  - {threads: true, wrong_type: "threads must be a number, not True"}

eight dimensions:
  - create: mae
  - update: {label: [1, 2], pred: {shape: [1, 1, 1, 1, 1, 1, 1, 2]}}
  - update: {label: [1, 2], pred: {shape: [1, 1, 1, 1, 1, 1, 1, 1, 2]}}
    refused: pred has 9 dimensions, and the most is 8; merge some
  - get:
    gives: {mae: 1.5}
  - {create: acc, with: {axis: 8}, refused: "axis must be at most 7, not 8"}
  - {create: acc, with: {axis: -9}, refused: "axis must be at least -8, not -9"}

the size of a state:
  - create: confusion_matrix
    with: {num_classes: 12000}
    refused: &large >-
      confusion_matrix: the state would hold more than 134217728 numbers; use fewer classes or bins
  - create: confusion_matrix
  - update: {label: [0], pred: {shape: [1, 12000]}}
    refused: *large

# The ndarray back end scores nothing until it has to, so its queue fills without a race.
sixteen updates are queued:
  - only: [ndarray]
  - create: mae
  - update: &one {label: [0], pred: [1]}
    times: 16
  - {scored: , gives: 0}
  - update: *one
  - {scored: , gives: 16}

256 MB of input are queued:
  - only: [ndarray, host]
  - create: loss
  # 64 MB, of which one sample counts.
  - update: {pred: {shape: [8388608]}, pad: 8388607}
    times: 4
  - {scored: , gives: 0}
  - update: {pred: [5]}
  - {scored: , gives: 4}
  - get:
    gives: {loss: 1}

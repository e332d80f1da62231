numbers:
  - {create: named, with: {scale: big}, wrong_type: "scale must be a number, not 'big'"}
  - {create: named, with: {scale: true}, wrong_type: "scale must be a number, not True"}
  - {create: named, with: {scale: null}, wrong_type: "scale must be a number, not None"}
  - {create: named, with: {scale: [1, 2]}, wrong_type: "scale must be a number, not [1, 2]"}
  - {create: named, with: {scale: .nan}, refused: scale must not be NaN}
  - {create: named, with: {scale: -100}}
  - {create: named, with: {scale: -100.5}, refused: "scale must be at least -100, not -100.5"}

whole numbers:
  - {create: named, with: {times: 2.5}, refused: "times must be a whole number, not 2.5"}
  - {create: named, with: {times: .inf}, refused: "times must be a whole number, not inf"}
  - {create: named, with: {times: 0}, refused: "times must be at least 1, not 0"}
  - {create: named, with: {times: 1000000001}, refused: "times must be at most 1000000000, not 1000000001"}

flags and choices:
  - {create: named, with: {doubled: 1}, wrong_type: "doubled must be True or False, not 1"}
  - {create: named, with: {side: right}, refused: "side must be one of 'left', 'none', not 'right'"}
  - {create: named, with: {side: le}, refused: "side must be one of 'left', 'none', not 'le'"}

a matrix is indexed alike in both languages:
  - create: priced
    with: {price: [[0, 1], [6, 0]]}
  - update: {label: [1], pred: [[2, 1]]}
  - get:
    gives: {priced: 6}

arrays:
  - create: priced
    with: {price: [1, 2]}
    refused: price must be an array of numbers with the axes (class, predicted), not [1, 2]
  - create: priced
    with: {price: free}
    wrong_type: price must be an array of numbers with the axes (class, predicted), not 'free'
  - create: priced
    with: {price: [[0, -1], [1, 0]]}
    refused: price must be at least 0, not -1

those that every metric has:
  - {create: mae, with: {ignore_label: pad}, wrong_type: "ignore_label must be a number, not 'pad'"}
  - {create: acc, with: {num_classes: 0}, refused: "num_classes must be at least 1, not 0"}
  - {create: acc, with: {sync: 0}, refused: "sync must be at least 1, not 0"}
  - create: acc
    with: {sync: never}
    refused: sync must be 'lazy', 'eager' or a number of updates, not 'never'
  - create: acc
    with: {backend: numpy}
    refused: backend must be one of 'fused', 'ndarray', not 'numpy'
  - create: acc
    with: {context: tpu(0)}
    refused: context must be 'pred', 'label', 'cpu' or a context such as 'cpu(1)', not 'tpu(0)'

a requirement of the spec, as soon as the classes are known:
  - create: f1
    with: {num_classes: 3}
    refused: &binary >-
      f1: average="binary" needs two classes; choose micro, macro, weighted or none (the number of
      classes is 3)
  - create: f1
  - update: {label: [0], pred: [[3, 2, 1]]}
    refused: *binary

each goes to the members that take it:
  - create: [acc, top_k_accuracy]
    with: {top_k: 2}
  - update: {label: [1], pred: [[3, 2, 1]]}
  - get:
    gives: {accuracy: 0, top_k_accuracy_2: 1}

one that nothing takes:
  - {create: [acc, mae], with: {top_k: 2}, wrong_type: no metric in the list takes top_k}
  - {create: mae, with: {top_k: 2}, wrong_type: the metric does not take top_k}

one for a metric that is already made:
  - create: {made: top_k_accuracy}
    with: {top_k: 2}
    wrong_type: a metric that is already made cannot take top_k

ignore_label beside a member that is already made, which would score other samples:
  - create: [mae, {made: mse}]
    with: {ignore_label: -1}
    wrong_type: a metric that is already made cannot take ignore_label
  - create: [mae, {made: mse, with: {ignore_label: -1}}]
    with: {ignore_label: -1}
  - update: {label: [-1, 1], pred: [9, 3]}
  - get:
    gives: {mae: 2, mse: 4}

other arguments on how to read a batch, beside a member that is already made:
  - create: [acc, {made: f1}]
    with: {classes: [2, 1]}
    wrong_type: a metric that is already made cannot take classes
  - create: [acc, {made: f1, with: {classes: [b, a]}}]
    with: {classes: [a, b]}
    wrong_type: a metric that is already made cannot take classes
  - create: [mae, {made: mse}]
    with: {time_major: pred}
    wrong_type: a metric that is already made cannot take time_major
  - create: [logloss, {made: binary_f1}]
    with: {from_logits: true}
    wrong_type: a metric that is already made cannot take from_logits
  - create: [acc, {made: f1, with: {classes: [a, b]}}, {made: mae}]
    with: {classes: [a, b], time_major: false}
  - create: [binary_accuracy, {made: binary_hinge, with: {classes: [2, 1], time_major: pred}}]
    with: {classes: [2, 1], time_major: pred, from_logits: true}
  - update: {label: [[1, 1], [2, 2]], pred: [[3, -3], [3, -3]]}
  - get:
    gives: {binary_accuracy: 1, binary_hinge: 0}

a parameter beside a member that is already made, which keeps its own:
  - create: [top_k_accuracy, {made: top_k_accuracy, with: {top_k: 1}}]
    with: {top_k: 2}
  - update: {label: [1], pred: [[3, 2, 1]]}
  - get:
    gives: {top_k_accuracy_2: 1, top_k_accuracy_1: 0}

a name, an alias or a class name, in any case:
  - create: [top_k_accuracy, acc, MeanIoU, Mae, NICKNAME]
  - get:
    gives: {top_k_accuracy_5: .nan, accuracy: .nan, mean_iou: .nan, mae: .nan, "n_1_1_False_left_{other}": .nan}

the class name of a config:
  - create: TopKAccuracy
    with: {top_k: 2}
  - update: {label: [0, 1], pred: [[3, 2, 1], [3, 1, 2]]}
  - get:
    gives: {top_k_accuracy_2: 0.5}

the catalogue keeps a bare name, and a package's goes after the package's:
  - create: {bare: accuracy, dotted: suite.accuracy, colons: "suite::accuracy", own: mxmetrics.acc}
  - update: {label: [0, 1], pred: [0, 0]}
  - get:
    gives: {bare: 0.5, dotted: -2, colons: -2, own: 0.5}

a name that no metric has:
  - create: acuracy
    refused: there is no metric named 'acuracy'; did you mean 'accuracy'?
  - create: top_k
    refused: there is no metric named 'top_k'; did you mean 'top_k_accuracy'?
  - create: xyz
    refused: there is no metric named 'xyz'; see `metricgen list`, or load the package that has it
  - create: [mae, something_else_entirely]
    refused: >-
      there is no metric named 'something_else_entirely'; see `metricgen list`, or load the package
      that has it
  - create: suite.mse
    refused: >-
      there is no metric named 'suite.mse'; see `metricgen list`, or load the package that has it

a whole float parameter shows without a point:
  - create: named
    with: {scale: 3}
  - get:
    gives: {"n_3_1_False_left_{other}": .nan}
  - create: named
    with: {scale: 3.0, times: 2.0}
  - get:
    gives: {"n_3_2_False_left_{other}": .nan}

other parameters in a name:
  - create: named
    with: {scale: 0.1, times: 100000, doubled: true, side: null}
  - get:
    gives: {"n_0.1_100000_True_none_{other}": .nan}
  - create: named
    with: {scale: -1e-7, times: 1000000000}
  - get:
    gives: {"n_-1e-07_1000000000_False_left_{other}": .nan}

a name of the user's is text:
  - create: named
    with: {name: "é {scale} 100%s \\"}
  - get:
    gives: {"é {scale} 100%s \\": .nan}

members with one name are told apart, with one warning:
  - create: [{made: top_k_accuracy, with: {top_k: 1, name: head}}, {made: mrr, with: {name: head}}, mean_rank]
    warns: >-
      two members are named 'head', so the later is reported as 'head#2'; name them yourself, as in
      create({'first': a, 'second': b})
    in_r: >-
      two members are named 'head', so the later is reported as 'head#2'; name them yourself, as in
      mx.metric.create(list(first = a, second = b))
  - update: {label: [1], pred: [[3, 2, 1]]}
  - get:
    gives: {head: 0, "head#2": 0.5, mean_rank: 2}

members that the user names:
  - create: {first: mae, second: {made: mae, with: {ignore_label: 0}}}
  - update: {label: [0, 1], pred: [4, 3]}
  - get:
    gives: {first: 3, second: 2}

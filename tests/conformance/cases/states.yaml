# A state's cells are its samples, those with a NaN prediction, and then its slots.

loading replaces, and merging adds:
  - create: mae
  - update: {label: [0], pred: [100]}
  - load_state_dict: &mae
      format: 1
      metric: mae
      formula: 72a0b72f6349e894
      arguments: {ignore_label: null}
      classes: 0
      local: [2, 0, 2, 4]
      earlier: [0, 0, 0, 0]
  - update: {label: [0], pred: [12]}
  - merge: {<<: *mae, local: [1, 0, 1, 4]}
  - get:
    gives: {mae: 5}

a count of samples that cannot be:
  - create: mae
  - update: {label: [0], pred: [7]}
  - load_state_dict: {<<: *mae, local: [-5.5, 0, 2, 4]}
    bad_state: &impossible "the state is damaged: its count of samples is impossible"
  - {merge: {<<: *mae, local: [-5.5, 0, 2, 4]}, bad_state: *impossible}
  - {load_state_dict: {<<: *mae, earlier: [-5.5, 0, 0, 0]}, bad_state: *impossible}
  - {load_state_dict: {<<: *mae, local: [-1, 0, 2, 4]}, bad_state: *impossible}
  - {load_state_dict: {<<: *mae, local: [1.5, 0, 2, 4]}, bad_state: *impossible}
  - {load_state_dict: {<<: *mae, local: [.nan, 0, 2, 4]}, bad_state: *impossible}
  - {load_state_dict: {<<: *mae, local: [.inf, 0, 2, 4]}, bad_state: *impossible}
  - {load_state_dict: {<<: *mae, local: [1.0e+30, 0, 2, 4]}, bad_state: *impossible}
  - {load_state_dict: {<<: *mae, local: [2, 3, 2, 4]}, bad_state: *impossible}
  - get:
    gives: {mae: 7}

parts that are missing or of another type:
  - create: mae
  - {load_state_dict: 3, bad_state: "expected the result of state_dict(), not 3"}
  - load_state_dict: {metric: mae}
    bad_state: "the state is damaged: 'format' is missing or not a whole number"
  - load_state_dict: {<<: *mae, formula: 1}
    bad_state: "the state is damaged: 'formula' is missing or of the wrong type"
  - load_state_dict: {<<: *mae, local: null}
    bad_state: "the state is damaged: 'local' is missing or not numbers"
  - load_state_dict: {<<: *mae, local: "?"}
    bad_state: "the state is damaged: 'local' is not base64 of float64"
  - load_state_dict: {<<: *mae, local: [2, 0, 2]}
    bad_state: "the state is damaged: it has 3 numbers, not 4"
  - load_state_dict: {<<: *mae, classes: 2}
    bad_state: "the state is damaged: mae keeps no classes"

the state of something else:
  - create: mae
  - load_state_dict: {<<: *mae, format: 2}
    bad_state: the state has format 2, but this release reads format 1
  - load_state_dict: {<<: *mae, metric: mse}
    bad_state: the state is of the metric 'mse', not 'mae'
  - load_state_dict: {<<: *mae, formula: abc}
    bad_state: the formula of mae has changed since the state was saved
  - load_state_dict: {<<: *mae, arguments: {ignore_label: -1}}
    bad_state: the state was saved with ignore_label=-1, but this mae has ignore_label=None
  - load_state_dict: {<<: *mae, arguments: {top_k: 1}}
    bad_state: "the state is damaged: mae has no argument 'top_k'"

another number of classes:
  - {create: confusion_matrix, with: {num_classes: 3}}
  - load_state_dict: &matrix
      format: 1
      metric: confusion_matrix
      formula: 73cf0782f8a66d64
      arguments: {normalize: none, ignore_label: null}
      classes: 2
      local: [3, 0, 1, 2, 0, 0]
      earlier: [0, 0, 0, 0, 0, 0]
    bad_state: &three the state has 2 classes, but this confusion_matrix has 3
  - create: confusion_matrix
  - update: {label: [0], pred: [[3, 2, 1]]}
  - {merge: *matrix, bad_state: *three}
  - load_state_dict: {<<: *matrix, classes: 1000000}
    bad_state: >-
      the state has 1000000 classes: confusion_matrix: the state would hold more than 134217728
      numbers; use fewer classes or bins
  - load_state_dict: *matrix
  - get:
    gives: {confusion_matrix: [[1, 2], [0, 0]]}

a composite takes all of a state or none:
  - create: {first: mae, second: mae}
  - update: {label: [0], pred: [8]}
  - {load_state_dict: *mae, bad_state: "the state is of the metric 'mae', not 'composite'"}
  - load_state_dict: {format: 1, metric: composite, members: [*mae]}
    bad_state: the state has 1 members, but this has 2
  - merge: {format: 1, metric: composite, members: [*mae, {<<: *mae, local: [-5.5, 0, 2, 4]}]}
    bad_state: *impossible
  - merge: {format: 1, metric: composite, members: [*mae, {<<: *mae, local: [1, 0, 1, 4]}]}
  - get:
    gives: {first: 4, second: 6}

a file:
  - create: mae
  - update: {label: [0], pred: [0.375]}
  - save: saved
  - create: mae
  - load: saved
  - get:
    gives: {mae: 0.375}

a file that cannot be used:
  - create: mae
  - {load: absent, bad_file: "cannot load absent: No such file or directory"}
  - {load: ., bad_file: "cannot load .: Is a directory"}
  - {save: absent/state, bad_file: "cannot save to absent/state: No such file or directory"}

a damaged file:
  - create: mae
  - load: empty
    holding: ""
    bad_state: "cannot load empty: it is not a file of saved state, or its first line is damaged"
  - load: later
    holding: "mxmetrics-state 2 MD5\n{}"
    bad_state: "cannot load later: it has format 2, but this release reads format 1"
  - load: changed
    holding: "mxmetrics-state 1 0123456789abcdef0123456789abcdef\n{}"
    bad_state: "cannot load changed: it is damaged: its checksum does not match"
  - load: cut
    holding: "mxmetrics-state 1 MD5\n{\"format\":"
    bad_state: "cannot load cut: it is damaged: it does not hold JSON"

a file whose count of samples is -5.5:
  - create: mae
  - load: negative
    holding: |
      mxmetrics-state 1 MD5
      {"format": 1, "metric": "mae", "formula": "72a0b72f6349e894", "classes": 0,
       "arguments": {"ignore_label": null},
       "local": "AAAAAAAAFsAAAAAAAAAAAAAAAAAAAABAAAAAAAAAEEA=",
       "earlier": "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}
    bad_state: "cannot load negative: the state is damaged: its count of samples is impossible"

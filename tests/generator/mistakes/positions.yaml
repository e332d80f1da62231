version: 1
metrics:
  positions:
    doc: Every unknown name is marked where it stands in the file.
    use: [real_values]
    params:
      mode: {type: choice, choices: [é, b], default: b}
    state:
      plain: sum(pred +
        in_plain)
      single: 'sum((mode == ''é'') + in_single)'
      double: "sum((mode == \"\u00e9\")\t+ \
        in_double)"
      folded: >-  # a comment
        sum(pred

          + in_folded)
      literal: |
        sum(pred
            + in_literal)
      anchored: &shared !!str sum(in_anchored)
      aliased: *shared
    value: {flow: plain + in_flow}
definitions:
  real_values:
    inputs:
      label: real[sample]
      pred: real[sample]
    let: {error: pred - label}
    state: {seen: count()}

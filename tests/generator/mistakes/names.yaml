version: 1
definitions:
  shared:
    use: [real_values]
    doc: Its mistake is reported once.
    state:
      total: sum(abs(eror))
    value: total
  hen: {use: [egg]}
  egg: {use: [hen]}
  unused: {let: {broken: 1 +}, aliases: [other]}
  real_values:
    inputs:
      label: real[sample]
      pred: real[sample]
    let: {error: pred - label}
    state: {seen: count()}
metrics:
  first: {use: [shared], aliases: [Second, one, one]}
  second: {use: [shared]}
  third: {use: [shared], class_name: First}
  größe: {use: [shared]}
  top-k: {use: [shared]}
  circular: {use: [hen]}
  lost: {use: [real_value], value: anything}
  locals:
    doc: Reserved and repeated names.
    use: [real_values]
    params:
      axis: {type: int}
      pred: {type: int}
      lambda: {type: float}
      twice: {type: int}
    axes: {class: 2}
    let:
      twice: 1
      pair(a, a): a
    value: {2nd: seen}

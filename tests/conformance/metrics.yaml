# Metrics that cases need and the catalogue lacks. They are built as the package `suite`.
version: 1

definitions:
  two_numbers:
    inputs:
      label: real[sample]
      pred: real[sample]

metrics:
  own_names:
    doc: Has names that later became arguments of other metrics.
    use: [match_rate]
    params:
      classes: {type: int, default: 1}
      time_major: {type: float, default: 0}
    value: classes * hits + time_major

  exact_powers:
    doc: How many predictions give their label, to the bit, when raised to the exponent.
    use: [two_numbers]
    params:
      exponent: {type: float}
    state:
      hits: sum(pred ** exponent == label)
    value: hits

  exact_cubes:
    doc: The same with an exponent that the generator knows.
    use: [two_numbers]
    state:
      hits: sum(pred ** 3 == label)
    value: hits

  power_of_sums:
    doc: A power in the value.
    use: [two_numbers]
    state:
      base: sum(pred)
      exponent: sum(label)
    value: base ** exponent

  named:
    doc: Its name shows a parameter of each type.
    use: [two_numbers]
    params:
      scale: {type: float, default: 1, min: -100}
      times: {type: int, default: 1, min: 1, max: 1000000000}
      doubled: {type: bool, default: false}
      side: {type: choice, choices: [left, none], default: left}
    state:
      total: sum(pred)
    value: total * scale * times * (2 if doubled else 1) * (side == "left")
    display_name: n_{scale}_{times}_{doubled}_{side}_{other}
    aliases: [nickname]

  priced:
    doc: The price of the decisions.
    use: [scored_classes]
    params:
      price: {type: array, axes: [class, predicted], min: 0}
    axes: {predicted: num_classes}
    state:
      table: count(class=label, predicted=argmax(pred))
    value: sum(table * price)

  scaled:
    doc: Three inputs, and state for each column from the second on.
    inputs:
      label: real[sample, column]
      pred: real[sample, column]
      scale: real[sample] > 0
    state: {total: "sum((pred - label)[1:] / scale)"}
    value: total

  middle:
    doc: It keeps two numbers of each sample.
    use: [two_numbers]
    state: {y: keep(label), p: keep(pred)}
    value: quantile(p - y, 0.5)

  latest:
    doc: Its value depends on the order of the samples.
    use: [two_numbers]
    state: {p: keep(pred)}
    value: p[-1]

  accuracy:
    doc: It has the name of a metric of the catalogue.
    use: [two_numbers]
    state:
      seen: count()
    value: -seen

  along_steps:
    doc: Operators along an axis that may have missing entries.
    inputs:
      label: real[sample, step]
      pred: real[sample, step]
    state:
      best: sum(argmax(pred))
      peaks: sum(cummax(pred))
      sorted: sum(sort(pred, label))
      ranks: sum(average_rank(pred))
      median: sum(quantile(pred, 0.5))
      alike: sum(concordance(pred, label))
      odd_mean: sum(mean(pred[1::2], axis=step))
      highest: max(pred[::-1])
      means: moments(pred)
    value:
      best: best
      peaks: peaks
      sorted: sorted
      ranks: ranks
      median: median
      alike: alike
      odd_mean: odd_mean
      highest: highest
      means: means.mean

  by_bin:
    doc: Slots of every kind that an index sends samples to.
    use: [two_numbers]
    axes: {bin: 3}
    state:
      totals: sum(pred, bin=label // 2)
      highest: max(pred, bin=label % 3)
      spread: moments(pred, bin=label)
    value: {totals: totals, highest: highest, means: spread.mean, variances: spread.var}

  in_order:
    doc: Order statistics of kept samples.
    use: [two_numbers]
    state: {x: keep(pred), y: keep(label)}
    value:
      median: quantile(x, 0.5)
      ranks: average_rank(x)
      alike: concordance(x, y)
      keys: distinct(bin=x)
      sums: tally(y, bin=x)
      reached: prepend(cumsum(tally(1, bin=x)), 0)

  pooled:
    doc: Order statistics of the entries of all kept rows.
    inputs:
      label: real[sample, step]
      pred: real[sample, step]
    state: {x: keep(pred)}
    value:
      median: quantile(x, 0.5, axis=[sample, step])
      counts: tally(1, bin=x, axis=[sample, step])
      by_step: tally(1, bin=x, axis=sample)

  edits:
    doc: Edits between a label and the collapsed best classes.
    inputs:
      label: class_index[sample, token]
      pred: scores[sample, step, class]
    state:
      edits: sum(edit_distance(collapse(argmax(pred), 0), label))
    value: edits

  highest_called:
    doc: A program that reads only the predicted class.
    use: [scored_classes]
    state:
      highest: max(argmax(pred), class=label)
    value: highest

  collapsed_label:
    doc: The tokens that are left of each label.
    inputs:
      label: class_index[sample, token]
      pred: real[sample]
    state:
      tokens: keep(length(collapse(label, 0)))
    value: tokens

  relative_total:
    doc: A metric with a warning.
    use: [two_numbers]
    state: {guessed: sum(pred), actual: sum(label)}
    value: divide(guessed, actual, 0)
    warn:
      cancelled: {when: actual == 0, say: the labels add up to 0}

# Metrics that cases need and the catalogue lacks. They are built as the package `suite`.
version: 1

definitions:
  two_numbers:
    inputs:
      label: real[sample]
      pred: real[sample]

metrics:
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

  accuracy:
    doc: It has the name of a metric of the catalogue.
    use: [two_numbers]
    state:
      seen: count()
    value: -seen

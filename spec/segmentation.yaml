version: 1

definitions:
  overlaps:
    use: [class_counts]
    let:
      iou: divide(hits, actual + called - hits, 0)

metrics:
  pixel_accuracy:
    doc: Share of pixels whose highest score is the label's.
    use: [match_rate]
    example:
      # One image of 1 x 4 pixels with two channels. It predicts the classes 0, 1, 0 and 1.
      label: &label [[[0, 1, 1, 1]]]
      pred: &pred [[[[0.7, 0.2, 0.6, 0.1]], [[0.3, 0.8, 0.4, 0.9]]]]
      value: 0.75

  mean_iou:
    doc: |
      Mean intersection over union of the classes that occur among the labels or the predictions.

      A class that is given as ignore_label takes no part.
    use: [overlaps]
    class_name: MeanIoU
    aliases: [miou]
    value: sum(iou) / sum(actual + called > 0 and not (ignored(class) if incomplete(class) else false))
    example: {label: *label, pred: *pred, value: 0.583333333}

  frequency_weighted_iou:
    doc: Mean intersection over union, with each class weighted by its number of labelled pixels.
    use: [overlaps]
    class_name: FrequencyWeightedIoU
    aliases: [fwiou]
    value: sum(iou * actual) / sum(actual)
    example: {label: *label, pred: *pred, value: 0.625}

  dice:
    doc: Dice coefficient, twice the overlap of the labelled and the predicted region over their total size.
    use: [class_counts, class_average]
    params:
      average:
        type: choice
        choices: [binary, micro, macro, weighted, none]
        default: macro
        doc: How the classes' scores are combined, as in scikit-learn; none gives one for each class.
    value: averaged(2 * hits, actual + called)
    example: {label: *label, pred: *pred, value: 0.733333333}

  psnr:
    doc: Peak signal-to-noise ratio in decibels, from the mean squared error of all pixels of all images.
    use: [real_values]
    class_name: PSNR
    params:
      data_range: {type: float, default: 1, min: 0, doc: "The span of possible pixel values, such as 1 or 255."}
    state:
      total: sum(square(error))
    value: 10 * log10(square(data_range) * seen / total)
    direction: maximize
    range: [-.inf, .inf]
    example: {label: [[0, 0.5], [0.5, 1]], pred: [[0.1, 0.4], [0.6, 0.9]], value: 20}

version: 1

definitions:
  # Even bins would put all of a confident model's samples, or a rare event's, in one of them.
  # These narrow towards 0 and 1. Cell 0 stays empty, as the curves' origin; then come the bins
  # from the highest down.
  score_histogram:
    params:
      bins:
        type: int
        default: 4096
        min: 2
        max: 1000000
        doc: Number of bins. They are 2 / bins wide at probability 0.5 and narrow to 2 / bins ** 2 at 0 and 1.
    axes: {bin: bins + 1}
    let:
      depth: sqrt(minimum(pred, 1 - pred) / 2)
      cell: bins - minimum(floor(where(pred < 0.5, depth, 1 - depth) * bins), bins - 1)
      edge: 1 - arange(bin) / bins
      cutoff: where(edge == 1, inf, where(edge < 0.5, 2 * square(edge), 1 - 2 * square(1 - edge)))
      share(counts): counts / sum(counts, axis=bin)
      reached(counts): cumsum(counts, axis=bin) / sum(counts, axis=bin)
      precisions(good, bad): divide(cumsum(good, axis=bin), cumsum(good + bad, axis=bin), 1)
      roc_area(good, bad): sum(share(bad) * (reached(good) - share(good) / 2), axis=bin)
      precision_area(good, bad): divide(sum(good * precisions(good, bad), axis=bin), sum(good, axis=bin), 0)
    state:
      positives: sum(truth, bin=cell)
      negatives: sum(1 - truth, bin=cell)
    # Each says when the order within the bins could move an area by over 0.05, in the mean over
    # any classes.
    warn:
      coarse_roc:
        about: roc_area
        when: &coarse_roc >-
          sum(divide(positives * negatives, sum(positives, axis=bin) * sum(negatives, axis=bin), 0)) / 2
          > 0.05 * sum(arange(bin) == 0 and positives >= 0)
        say: &more_bins so many positive and negative samples share a bin that the area may be off by over 0.05; pass more bins
      coarse_precision:
        about: precision_area
        when: &coarse_precision >-
          sum(divide(positives, sum(positives, axis=bin), 0)
          * (divide(cumsum(positives, axis=bin), cumsum(positives + negatives, axis=bin) - negatives, 1) - precisions(positives, negatives)))
          > 0.05 * sum(arange(bin) == 0 and positives >= 0)
        say: *more_bins

  binary_histogram:
    use: [binary_probabilities, score_histogram]
    let:
      truth: label

  multilabel_histogram:
    use: [label_probabilities, score_histogram, label_average]
    params:
      bins:
        type: int
        default: 1024
        min: 2
        max: 1000000
        doc: Bins for each class. They are 2 / bins wide at probability 0.5 and narrow to 2 / bins ** 2 at 0 and 1.
    let:
      truth: label
      support: sum(positives, axis=bin)
      all_positives: sum(positives, axis=class)
      all_negatives: sum(negatives, axis=class)
    warn:
      absent_class:
        about: roc_area
        when: not combined(roc_area(positives, negatives), 0) >= 0 if average == "macro" else false
        say: a class has no positive or no negative sample, so its area and the macro average are NaN; pass average="weighted" or "none"

  multiclass_histogram:
    use: [multilabel_histogram]
    inputs:
      label: class_index[sample]
      pred: probabilities[sample, class]
    let:
      truth: one_hot(label)

  # An exact form is the same histogram with a bin for each distinct score. Users' metrics on the
  # definitions above may count on fixed bins, so those have no such form.
  exact_histogram:
    warn:
      coarse_roc:
        about: roc_area
        when: *coarse_roc
        say: &be_exact so many positive and negative samples share a bin that the area may be off by over 0.05; pass exact=True
      coarse_precision: {about: precision_area, when: *coarse_precision, say: *be_exact}
    variants:
      exact:
        warn: {coarse_roc: {when: false}, coarse_precision: {when: false}}
        doc: Whether to keep every sample instead of bins. The result is then exact, and any real score will do.
        state:
          scores: keep(pred)
          kept_labels: keep(label)
        let:
          truth: kept_labels
          counted(amount): prepend(tally(amount, bin=scores, axis=sample), 0, axis=bin)
          positives: counted(truth)
          negatives: counted(1 - truth)
          cutoff: prepend(distinct(bin=scores, axis=sample), inf, axis=bin)

  binary_scores:
    use: [binary_histogram, exact_histogram]
    variants:
      exact:
        inputs: {pred: "scores[sample]"}

  multilabel_scores:
    use: [multilabel_histogram, exact_histogram]
    variants:
      exact:
        inputs: {pred: "scores[sample, class]"}
        let:
          # A missing entry was kept as NaN.
          if_labelled(amount): where(amount == amount, amount, 0) if incomplete(class) else amount
          positives: counted(if_labelled(truth))
          negatives: counted(if_labelled(1 - truth))
          all_counted(amount): tally(if_labelled(amount), bin=scores, axis=[sample, class])
          all_positives: all_counted(truth)
          all_negatives: all_counted(1 - truth)

  multilabel_areas:
    use: [multilabel_scores]
    let:
      unlabelled_classes: sum(positives + negatives, axis=bin) == 0

  multiclass_scores:
    use: [multilabel_scores, multiclass_histogram]
    variants:
      exact:
        let:
          truth: one_hot(kept_labels)
          if_labelled(amount): amount

  class_curves:
    use: [multiclass_scores]
    let:
      # Takes the parameter away, as each class keeps its own curve.
      average: nan

  roc_points:
    value: {fpr: reached(negatives), tpr: reached(positives), thresholds: cutoff}
    direction: none
    range: [0, .inf]
    plot: {kind: curve, x: fpr, y: tpr, x_label: False positive rate, y_label: True positive rate, diagonal: true, area: AUROC}

  precision_recall_points:
    value:
      precision: flip(precisions(positives, negatives), axis=bin)
      recall: flip(divide(cumsum(positives, axis=bin), sum(positives, axis=bin), 1), axis=bin)
      thresholds: flip(cutoff, axis=bin)
    direction: none
    range: [0, .inf]
    plot: {kind: curve, x: recall, y: precision, x_label: Recall, y_label: Precision, steps: true, area: AP}

metrics:
  auroc:
    doc: |
      Area under the ROC curve, from a histogram of the probabilities. NaN if only one class occurs.

      It is the exact area when the probabilities in a bin count as tied. That differs from the
      area without bins by at most half the share of positive-negative pairs that fall in one bin.
      auroc_error_bound reports that bound. Set exact for the area without bins.
    use: [binary_scores]
    class_name: AUROC
    aliases: [auc, roc_auc, binary_auroc]
    value: roc_area(positives, negatives)
    example: {label: &label [0, 0, 1, 1], pred: &pred [0.1, 0.4, 0.35, 0.8], value: 0.75}

  auroc_error_bound:
    doc: The most by which auroc, with the same bins and data, can differ from the area without bins.
    use: [binary_histogram]
    class_name: AUROCErrorBound
    value: sum(share(positives) * share(negatives)) / 2
    direction: none
    range: [0, 0.5]
    # It takes the flag, and the same scores, so that it stays true beside auroc in a composite.
    variants:
      exact:
        doc: Whether auroc is exact. The bound is then 0, and no sample is kept.
        inputs: {pred: "scores[sample]"}
        state: {positives: sum(label), negatives: sum(1 - label)}
        value: where(positives > 0 and negatives > 0, 0, nan)
    example: {params: {bins: 4}, label: *label, pred: *pred, value: 0.125}

  average_precision:
    doc: |
      Mean precision at the positive samples, from a histogram of the probabilities. 0 without positives.

      It is the exact value when the probabilities in a bin count as tied. That differs from the
      value without bins by at most the mean, over the positive samples, of the number of samples
      in a sample's bin divided by the number in that bin or a higher one.
    use: [binary_scores]
    aliases: [binary_average_precision]
    value: precision_area(positives, negatives)
    example: {label: *label, pred: *pred, value: 0.833333333}

  roc_curve:
    doc: |
      False and true positive rates at bins + 1 falling thresholds, the first of which is infinite.

      Every point is exact for calling a sample positive from that threshold up. Between two
      neighbouring points, the curve without bins stays inside the rectangle that they span.
      A prediction within rounding of a threshold may count on either side of it.

      With exact, each distinct score, even below 0, is a threshold. The curve is then scikit-learn's with
      drop_intermediate=False.
    use: [binary_scores, roc_points]
    class_name: ROCCurve
    aliases: [roc]
    example:
      params: {bins: 4}
      label: *label
      pred: *pred
      value: {fpr: [0, 0, 0, 0.5, 1], tpr: [0, 0, 0.5, 1, 1], thresholds: [.inf, 0.875, 0.5, 0.125, 0]}

  precision_recall_curve:
    doc: |
      Precision and recall at bins + 1 rising thresholds, the last of which is infinite.

      Every point is exact for calling a sample positive from that threshold up; points between
      thresholds are not kept. Precision is 1 where no sample reaches the threshold, and recall is
      1 throughout if no sample is positive. A prediction within rounding of a threshold may count
      on either side of it.

      With exact, each distinct score, even below 0, is a threshold. The points are then
      scikit-learn's, and the last, to which that gives no threshold, has infinity.
    use: [binary_scores, precision_recall_points]
    aliases: [pr_curve]
    example:
      params: {bins: 4}
      label: *label
      pred: *pred
      value: {precision: [0.5, 0.666666667, 1, 1, 1], recall: [1, 1, 0.5, 0, 0], thresholds: [0, 0.125, 0.5, 0.875, .inf]}

  ks_statistic:
    doc: |
      Kolmogorov-Smirnov distance between the probabilities of positive and of negative samples.

      It is taken at the edges of the bins, so it falls short of the distance without bins by at
      most the largest share of the positives, or of the negatives, in one bin.
    use: [binary_scores]
    class_name: KSStatistic
    value: max(abs(reached(positives) - reached(negatives)))
    example: {label: *label, pred: *pred, value: 0.5}

  multiclass_auroc:
    doc: |
      Area under the ROC curve of each class against the rest, from histograms of the probabilities.

      The error bound of auroc holds for each class, and averages as the areas do. A class that no
      sample has, or that all have, scores NaN, and so does a macro average with it.
    use: [multiclass_scores]
    class_name: MulticlassAUROC
    value: &areas combined(roc_area(positives, negatives), roc_area(all_positives, all_negatives))
    example:
      label: &classes [0, 1, 2, 2]
      pred: &softmax [[0.6, 0.3, 0.1], [0.2, 0.4, 0.4], [0.3, 0.5, 0.2], [0.1, 0.1, 0.8]]
      value: 0.805555556

  multiclass_average_precision:
    doc: |
      Average precision of each class against the rest, from histograms of the probabilities.

      The error bound of average_precision holds for each class, and averages as the scores do.
    use: [multiclass_scores]
    value: &precisions combined(precision_area(positives, negatives), precision_area(all_positives, all_negatives))
    example: {label: *classes, pred: *softmax, value: 0.777777778}

  multiclass_auroc_ovo:
    doc: |
      Hand and Till's mean area under the ROC curve of each class against each other class.

      This is scikit-learn's multi_class="ovo". Classes that no sample has are left out, and it is
      NaN if fewer than two remain. The error bound of auroc holds for each pair. The histograms
      hold bins numbers for every pair of classes, so with many classes exact needs less memory.
    use: [multiclass_scores]
    class_name: MulticlassAUROCOvO
    aliases: [roc_auc_ovo, hand_till_auc]
    gives_way: true
    params:
      bins:
        type: int
        default: 256
        min: 2
        max: 1000000
        doc: Bins for each pair. They are 2 / bins wide at probability 0.5 and narrow to 2 / bins ** 2 at 0 and 1.
      average:
        type: choice
        choices: [macro, weighted]
        default: macro
        doc: Whether all pairs of classes count alike, or each by its number of samples.
    axes: {actual: num_classes}
    let:
      # A class's mean area against the others is one area against them all, once each of their
      # samples counts for its share of its pair. So the exact form needs no array of pairs.
      pair_share(rival): divide(where(average == "weighted", support + rival, support > 0), rival, 0)
      own: arange(actual) == arange(class)
      positives: sum(own * cells, axis=actual)
      negatives: sum((1 - own) * cells * pair_share(sum(cells, axis=bin)), axis=actual)
      pairs: sum(negatives, axis=bin) * (support > 0)
    state:
      cells: count(actual=label, bin=cell)
    warn: {absent_class: {when: false}}
    value: sum(where(pairs > 0, pairs * roc_area(positives, negatives), 0)) / sum(pairs)
    variants:
      exact:
        let:
          negatives: counted((1 - truth) * pair_share(sum(truth * support, axis=class)))
    example: {label: *classes, pred: *softmax, value: 0.833333333}

  multiclass_roc_curve:
    doc: |
      The roc_curve of each class against the rest, with a row of rates for each class.

      The classes share their thresholds. With exact, each has a row of its own, and one with fewer
      distinct scores than another repeats its last point.
    use: [class_curves, roc_points]
    class_name: MulticlassROCCurve
    aliases: [multiclass_roc]
    gives_way: true
    example:
      params: {bins: 2}
      label: *classes
      pred: *softmax
      value:
        fpr: [[0, 0, 1], [0, 0.333333333, 1], [0, 0, 1]]
        tpr: [[0, 1, 1], [0, 0, 1], [0, 0.5, 1]]
        thresholds: [.inf, 0.5, 0]

  multiclass_precision_recall_curve:
    doc: |
      The precision_recall_curve of each class against the rest, with a row for each class.

      The classes share their thresholds. With exact, each has a row of its own, and one with fewer
      distinct scores than another repeats its first point.
    use: [class_curves, precision_recall_points]
    aliases: [multiclass_pr_curve]
    gives_way: true
    example:
      params: {bins: 2}
      label: *classes
      pred: *softmax
      value:
        precision: [[0.25, 1, 1], [0.25, 0, 1], [0.5, 1, 1]]
        recall: [[1, 1, 0], [1, 0, 0], [1, 0.5, 0]]
        thresholds: [0, 0.5, .inf]

  multilabel_auroc:
    doc: |
      Area under each class's ROC curve, from histograms of the probabilities.

      The error bound of auroc holds for each class, and averages as the areas do. A class that no
      sample has, or that all have, scores NaN, and so does a macro average with it.
    use: [multilabel_areas]
    class_name: MultilabelAUROC
    value: *areas
    example:
      label: &rows [[1, 0], [1, 1], [0, 1], [1, 0]]
      pred: &sigmoids [[0.9, 0.6], [0.8, 0.7], [0.2, 0.9], [0.3, 0.8]]
      value: 0.875

  multilabel_average_precision:
    doc: |
      Average precision of each class, from histograms of the probabilities. Its macro average is mAP.

      The error bound of average_precision holds for each class, and averages as the scores do.
    use: [multilabel_areas]
    value: *precisions
    example: {label: *rows, pred: *sigmoids, value: 0.916666667}

version: 1

definitions:
  label_probabilities:
    inputs:
      label: binary[sample, class]
      pred: probabilities[sample, class]
    direction: maximize
    range: [0, 1]

  label_average:
    params:
      average:
        type: choice
        choices: [micro, macro, weighted, none]
        default: macro
        doc: How the classes' scores are combined, as in scikit-learn; none gives one for each class.
    let:
      unlabelled_classes: ignored(class)
      labelled_mean(each): mean(where(unlabelled_classes, 0, each)) / mean(not unlabelled_classes)
      combined(each, pooled): >-
        pooled if average == "micro"
        else (labelled_mean(each) if incomplete(class) else mean(each)) if average == "macro"
        else divide(sum(where(support > 0, each * support, 0)), sum(support), 0) if average == "weighted"
        else each
    single_row: {average: micro}

  label_outcomes:
    use: [label_probabilities, outcomes, label_average]
    let:
      support: tp + fn
      averaged(top, bottom): combined(divide(top, bottom, 0), divide(sum(top), sum(bottom), 0))

  # A metric that counts all four outcomes can tell which classes had no label at all.
  label_decisions:
    use: [label_outcomes]
    let:
      unlabelled_classes: tp + fp + fn + tn == 0

metrics:
  multilabel_accuracy:
    doc: Share of a class's decisions that are right.
    use: [label_decisions]
    value: averaged(tp + tn, tp + fp + fn + tn)
    example:
      # Class 0 has 2 true positives, 1 false and 1 true negative; class 1 has 2 true and 2 false positives.
      label: &label [[1, 0], [1, 1], [0, 1], [1, 0]]
      pred: &pred [[0.9, 0.6], [0.8, 0.7], [0.2, 0.9], [0.3, 0.8]]
      value: 0.625

  multilabel_precision:
    doc: Share of the samples above the threshold for a class that have it. 0 if none is above it.
    use: [label_outcomes]
    value: averaged(tp, tp + fp)
    example: {label: *label, pred: *pred, value: 0.75}

  multilabel_recall:
    doc: Share of the samples with a class that are above the threshold for it. 0 if none has it.
    use: [label_outcomes]
    value: averaged(tp, tp + fn)
    example: {label: *label, pred: *pred, value: 0.833333333}

  multilabel_f1:
    doc: Harmonic mean of each class's precision and recall.
    use: [label_outcomes]
    value: averaged(2 * tp, 2 * tp + fp + fn)
    example: {label: *label, pred: *pred, value: 0.733333333}

  multilabel_fbeta:
    doc: Harmonic mean of each class's precision and recall, with recall weighted by the square of beta.
    use: [label_outcomes, recall_weight]
    value: averaged((1 + square(beta)) * tp, square(beta) * (tp + fn) + tp + fp)
    example: {params: {beta: 2}, label: *label, pred: *pred, value: 0.773809524}

  multilabel_specificity:
    doc: Share of the samples without a class that are not above the threshold for it.
    use: [label_outcomes]
    value: averaged(tn, tn + fp)
    example: {label: *label, pred: *pred, value: 0.5}

  multilabel_negative_predictive_value:
    doc: Share of the samples not above the threshold for a class that do not have it.
    use: [label_outcomes]
    aliases: [multilabel_npv]
    value: averaged(tn, tn + fn)
    example: {label: *label, pred: *pred, value: 0.25}

  multilabel_jaccard:
    doc: Intersection over union of the samples with a class and those above the threshold for it.
    use: [label_outcomes]
    value: averaged(tp, tp + fp + fn)
    example: {label: *label, pred: *pred, value: 0.583333333}

  multilabel_hamming_loss:
    doc: Share of a class's decisions that are wrong.
    use: [label_decisions]
    value: averaged(fp + fn, tp + fp + fn + tn)
    direction: minimize
    example: {label: *label, pred: *pred, value: 0.375}

  multilabel_balanced_accuracy:
    doc: Mean of each class's recall and specificity, or the one of them that is defined.
    use: [label_decisions]
    value: combined(mean_recall(tp, fp, fn, tn), mean_recall(sum(tp), sum(fp), sum(fn), sum(tn)))
    example: {label: *label, pred: *pred, value: 0.666666667}

  multilabel_mcc:
    doc: Matthews correlation coefficient of each class. 0 if either side is constant.
    use: [label_decisions]
    class_name: MultilabelMCC
    value: combined(matthews(tp, fp, fn, tn), matthews(sum(tp), sum(fp), sum(fn), sum(tn)))
    range: [-1, 1]
    example: {label: *label, pred: *pred, value: 0.288675135}

  multilabel_cohen_kappa:
    doc: Cohen's kappa of each class. NaN if its labels and decisions are all 0 or all 1.
    use: [label_decisions]
    value: combined(agreement(tp, fp, fn, tn), agreement(sum(tp), sum(fp), sum(fn), sum(tn)))
    range: [-1, 1]
    example: {label: *label, pred: *pred, value: 0.25}

  multilabel_confusion_matrix:
    doc: Numbers of true and false positives and negatives for each class.
    use: [label_probabilities, outcomes, outcome_counts]
    example:
      label: *label
      pred: *pred
      value: {true_positives: [2, 2], false_positives: [0, 2], false_negatives: [1, 0], true_negatives: [1, 0]}

  exact_match:
    doc: Share of samples for which the decision on every class is right.
    use: [label_probabilities, outcomes]
    aliases: [subset_accuracy]
    state:
      hits: sum(all(decision == label, axis=class))
      seen: count()
    value: hits / seen
    example: {label: *label, pred: *pred, value: 0.5}

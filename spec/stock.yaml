# MXNet's own metrics: their numbers where the catalogue's differ, then their interfaces.
version: 1

definitions:
  stock_part:
    hidden: true

  # `score` is the value of one batch.
  mean_over_batches:
    use: [stock_part]
    state:
      seen: count()
      total: per_batch(score)
      batches: per_batch(1)
    value: total / batches

  stock_threshold:
    params:
      threshold: {type: float, default: 0.5, doc: Scores above this count as class 1.}
    let:
      decision: pred > threshold

  stock_decisions:
    use: [stock_part, stock_threshold, recall_weight]
    state:
      hits: sum(label and decision)
      actual: sum(label)
      called: sum(decision)

  stock_fbeta:
    let:
      f(right, labels, calls): divide((1 + square(beta)) * right, square(beta) * labels + calls, 0)
    direction: maximize

  stock_fbeta_average:
    use: [stock_part, stock_fbeta]
    params:
      average: {type: choice, choices: [micro, macro, none], default: none, doc: How the classes' scores are combined.}
    value: >-
      f(sum(hits), sum(actual), sum(called)) if average == "micro"
      else mean(f(hits, actual, called)) if average == "macro"
      else f(hits, actual, called)

metrics:
  stock_mae:
    doc: Mean over batches of the mean absolute error.
    use: [real_values, mean_over_batches]
    let:
      score: loss / seen
    state:
      loss: sum(abs(error))
    direction: minimize
    example: {label: [1, 2], pred: [4, 1], value: 2}

  stock_mse:
    doc: Mean over batches of the mean squared error, or of its square root.
    use: [real_values, mean_over_batches]
    params:
      root: {type: bool, default: false, doc: Whether to take each batch's square root.}
    let:
      score: where(root, sqrt(loss / seen), loss / seen)
    state:
      loss: sum(square(error))
    direction: minimize
    example: {params: {root: true}, label: [1, 2], pred: [8, 1], value: 5}

  stock_rmsle:
    doc: Mean over batches of the root mean squared logarithmic error.
    use: [mean_over_batches]
    inputs:
      label: real[sample] > -1
      pred: real[sample] > -1
    let:
      score: sqrt(loss / seen)
    state:
      loss: sum(square(log1p(pred) - log1p(label)))
    direction: minimize
    example: {label: [1, 7], pred: [3, 3], value: 0.693147181}

  stock_pearsonr:
    doc: Pearson's correlation of all samples, and its mean over batches.
    use: [real_values, mean_over_batches]
    let:
      score: clip(m.cov / sqrt(m.var_x) / sqrt(m.var_y), -1, 1)
    state:
      m: moments(label, pred)
    value: {pooled: score, batch_mean: total / batches}
    direction: none
    example: {label: [1, 2, 3], pred: [1, 3, 2], value: {pooled: 0.5, batch_mean: 0.5}}

  stock_top_k:
    doc: Mean over batches of the share of samples whose label is among the top_k highest scores.
    use: [scored_classes, mean_over_batches]
    params:
      top_k: {type: int, default: 5, min: 1, doc: How many of the highest scores count.}
    let:
      score: hits / seen
    state:
      hits: sum(rank(pred, label) < top_k)
    direction: maximize
    example: {params: {top_k: 2}, label: [1, 1], pred: [[3, 2, 1], [3, 1, 2]], value: 0.5}

  stock_likelihood:
    doc: Mean over batches of the perplexity. Its slot `loss` is the summed cross-entropy.
    use: [scored_classes, mean_over_batches]
    params:
      least: {type: float, default: 0, doc: Smaller probabilities count as this one.}
      eps: {type: float, default: 0, doc: What is added to each probability.}
    let:
      chance: pick(pred, label)
      score: exp(loss / seen)
    state:
      loss: sum(-log(maximum(chance, least) + eps))
    direction: minimize
    example: {label: [0, 1], pred: [[0.5, 0.5], [0.875, 0.125]], value: 4}

  stock_logloss:
    doc: Mean over batches of the log loss, with probabilities kept 1e-15 away from 0 and 1.
    use: [mean_over_batches]
    inputs:
      label: probabilities[sample]
      pred: scores[sample]
    let:
      surprise(chance): -log(clip(chance, 1e-15, 1 - 1e-15))
      score: loss / seen
    state:
      loss: sum(label * surprise(pred) + (1 - label) * surprise(1 - pred))
    direction: minimize
    example: {label: [1, 0], pred: [1, 0.75], value: 0.693147181}

  stock_binary_accuracy:
    doc: Mean over batches of the share of scores on the label's side of the threshold.
    use: [stock_threshold, mean_over_batches]
    inputs:
      label: binary[sample]
      pred: scores[sample]
    let:
      score: hits / seen
    state:
      hits: sum(decision == label)
    direction: maximize
    example: {params: {threshold: 0}, label: [0, 1, 1, 1], pred: [-2, 3, 0.25, 0], value: 0.75}

  stock_outcomes:
    doc: |
      Class 1 against class 0 by the highest score: F1 and Matthews' correlation of all samples,
      and their means over batches. A batch with a label above 1 is counted in `refused` alone.
    use: [scored_classes, stock_part]
    let:
      positive: label == 1
      decision: argmax(pred) == 1
      kept(x): where(others > 0, 0, x)
      f(a, b, c): divide(2 * a, 2 * a + b + c, 0)
      matthews(a, b, c, d): divide(a * d - b * c, sqrt((a + b) * (a + c) * (d + b) * (d + c)), 0)
    state:
      tp: sum(positive and decision)
      fp: sum(not positive and decision)
      fn: sum(positive and not decision)
      tn: sum(not positive and not decision)
      others: sum(label > 1)
      hits: per_batch(kept(tp))
      false_alarms: per_batch(kept(fp))
      misses: per_batch(kept(fn))
      rejections: per_batch(kept(tn))
      examples: per_batch(kept(tp + fp + fn + tn))
      f_total: per_batch(kept(f(tp, fp, fn)))
      matthews_total: per_batch(kept(matthews(tp, fp, fn, tn)))
      batches: per_batch(kept(1))
      refused: per_batch(others > 0)
    value:
      fscore: f(hits, false_alarms, misses)
      correlation: matthews(hits, false_alarms, misses, rejections)
      mean_fscore: f_total / batches
      mean_correlation: matthews_total / batches
      precision: divide(hits, hits + false_alarms, 0)
      recall: divide(hits, hits + misses, 0)
      true_positives: hits
      false_positives: false_alarms
      false_negatives: misses
      true_negatives: rejections
      total_examples: examples
      refused_batches: refused
    direction: none
    example:
      label: [0, 0, 1, 1]
      pred: [[8, 2], [4, 6], [1, 9], [2, 8]]
      value:
        fscore: 0.8
        correlation: 0.577350269
        mean_fscore: 0.8
        mean_correlation: 0.577350269
        precision: 0.666666667
        recall: 1
        true_positives: 2
        false_positives: 1
        false_negatives: 0
        true_negatives: 1
        total_examples: 4
        refused_batches: 0

  stock_pcc:
    doc: Multi-class Matthews correlation, NaN if either side is constant, and the number of batches.
    use: [class_correlation, stock_part]
    state:
      batches: per_batch(1)
    value:
      correlation: divide(covariance, spread, nan)
      updates: batches
    direction: none
    example: {label: [0, 0, 1, 1], pred: [[8, 2], [4, 6], [1, 9], [2, 8]], value: {correlation: 0.577350269, updates: 1}}

  stock_binary_fbeta:
    doc: F-beta of the scores above a threshold.
    use: [stock_decisions, stock_fbeta]
    inputs:
      label: binary[sample]
      pred: scores[sample]
    value: f(hits, actual, called)
    example: {params: {beta: 2}, label: [0, 1, 1], pred: [3, 2, 1], value: 0.909090909}

  stock_multiclass_fbeta:
    doc: F-beta of the highest score. Its macro average counts a class that never occurs as 0.
    use: [class_counts, recall_weight, stock_fbeta_average]
    example: {params: {average: macro}, label: [0, 1], pred: [[3, 2, 1], [1, 3, 2]], value: 0.666666667}

  stock_multilabel_fbeta:
    doc: F-beta of each class's scores above a threshold.
    use: [stock_decisions, stock_fbeta_average]
    inputs:
      label: binary[sample, class]
      pred: scores[sample, class]
    example: {label: [[1, 0], [1, 1]], pred: [[2, 0], [0, 1]], value: [0.666666667, 1]}

stock:
  python:
    Accuracy:
      doc: Share of samples whose highest score, or predicted class index, is the label's.
      signature: {axis: 1, name: accuracy, output_names: null, label_names: null}
      attributes: [axis]
      cases:
        - {metric: accuracy, sum: hits, config: [axis]}

    TopKAccuracy:
      doc: Share of samples whose label is among the top_k highest scores.
      signature: {top_k: 1, name: top_k_accuracy, output_names: null, label_names: null}
      attributes: [top_k]
      name_suffix: top_k
      cases:
        - {metric: top_k_accuracy, set: {axis: -1}, sum: hits, config: [top_k]}

    F1:
      doc: |
        Binary F1 of the highest score: its mean over updates ("macro"), or that of all samples.

        Given class_type or threshold, it is Fbeta with a beta of 1, and average is over classes.
      signature: {name: f1, output_names: null, label_names: null, average: macro, class_type: null, threshold: null}
      attributes: [average]
      details: metrics
      cases:
        - &two_classes
          when: {class_type: [null], threshold: [null], average: [macro]}
          metric: stock_outcomes
          set: {axis: 1}
          inputs: joined
          sum: f_total
          count: batches
          refuse: &binary_only
            refused: a label was above 1, but only two classes are supported; use PCC or F1(class_type="multiclass")
        - &two_classes_pooled
          when: {class_type: [null], threshold: [null]}
          metric: stock_outcomes
          set: {axis: 1}
          pooled: fscore
          count: examples
          refuse: *binary_only
        - &binary
          when: {class_type: [binary, null]}
          metric: stock_binary_fbeta
          inputs: second_column
          per_class: threshold
          pooled: value
          config: &f1_config [class_type, threshold, average]
        - &multiclass
          when: {class_type: [multiclass]}
          metric: stock_multiclass_fbeta
          set: {axis: -1}
          pooled: value
          config: *f1_config
        - &multilabel
          when: {class_type: [multilabel]}
          metric: stock_multilabel_fbeta
          set: {axis: -1}
          per_class: threshold
          pooled: value
          config: *f1_config

    MCC:
      doc: Binary Matthews correlation, as its mean over updates ("macro") or that of all samples.
      signature: {name: mcc, output_names: null, label_names: null, average: macro}
      cases:
        - {<<: *two_classes, when: {average: [macro]}, sum: matthews_total}
        - {<<: *two_classes_pooled, when: {}, pooled: correlation}

    PCC:
      doc: Matthews correlation for any number of classes. NaN if either side is constant.
      signature: {name: pcc, output_names: null, label_names: null, has_global_stats: true}
      cases:
        - {metric: stock_pcc, set: {axis: 1}, inputs: joined, index_classes: 16384, pooled: correlation, count: batches}

    Perplexity:
      doc: Perplexity of the samples whose label is not ignore_label.
      required: [ignore_label]
      signature: {axis: -1, name: perplexity, output_names: null, label_names: null}
      attributes: [ignore_label, axis]
      cases:
        - {metric: stock_likelihood, set: {least: 1e-10}, sum: loss, config: [ignore_label]}

    MAE:
      doc: Mean over batches of the mean absolute error.
      signature: {name: mae, output_names: null, label_names: null}
      cases:
        - {metric: stock_mae, sum: total, count: batches}

    MSE:
      doc: Mean over batches of the mean squared error.
      signature: {name: mse, output_names: null, label_names: null}
      cases:
        - {metric: stock_mse, sum: total, count: batches}

    RMSE:
      doc: Mean over batches of the root mean squared error.
      signature: {name: rmse, output_names: null, label_names: null}
      cases:
        - {metric: stock_mse, set: {root: true}, sum: total, count: batches}

    CrossEntropy:
      doc: Mean negative logarithm of eps plus the probability given to the label.
      signature: {eps: 1e-12, name: cross-entropy, output_names: null, label_names: null}
      attributes: [eps]
      cases: &cross_entropy
        - {metric: stock_likelihood, set: {axis: 1, least: -.inf}, sum: loss, config: [eps]}

    NegativeLogLikelihood:
      doc: The same as CrossEntropy. It takes probabilities, not their logarithms.
      signature: {eps: 1e-12, name: nll-loss, output_names: null, label_names: null}
      attributes: [eps]
      cases: *cross_entropy

    PearsonCorrelation:
      doc: Pearson's correlation, as its mean over batches ("macro") or that of all samples.
      signature: {name: pearsonr, output_names: null, label_names: null, average: macro}
      attributes: [average]
      cases:
        - {when: {average: [macro]}, metric: stock_pearsonr, sum: total, count: batches}
        - {metric: stock_pearsonr, pooled: pooled, count: batches, spans_local_resets: true}

    Loss:
      doc: Mean of the predictions, for a network whose output is its loss.
      signature: {name: loss, output_names: null, label_names: null}
      cases: &loss
        - {metric: loss, sum: loss}

    Torch:
      doc: The same as Loss.
      extends: Loss
      signature: {name: torch, output_names: null, label_names: null}
      cases: *loss

    Caffe:
      doc: The same as Loss.
      extends: Loss
      signature: {name: caffe, output_names: null, label_names: null}
      cases: *loss

    Fbeta:
      doc: F-beta of all samples, for binary, multiclass or multilabel data, as in MXNet 2.0.
      added: true
      extends: F1
      signature: {name: fbeta, output_names: null, label_names: null, class_type: binary, beta: 1, threshold: 0.5, average: micro}
      cases:
        - {<<: *binary, config: &fbeta_config [class_type, beta, threshold, average]}
        - {<<: *multiclass, config: *fbeta_config}
        - {<<: *multilabel, config: *fbeta_config}

    BinaryAccuracy:
      doc: Share of scores on the label's side of the threshold, as in MXNet 2.0.
      added: true
      signature: {name: binary_accuracy, output_names: null, label_names: null, threshold: 0.5}
      attributes: [threshold]
      cases:
        - {metric: stock_binary_accuracy, per_class: threshold, sum: hits, config: [threshold]}

    MeanPairwiseDistance:
      doc: Mean distance in the p-norm between a sample's labels and predictions, as in MXNet 2.0.
      added: true
      signature: {name: mpd, output_names: null, label_names: null, p: 2}
      attributes: [p]
      cases:
        - {metric: mean_pairwise_distance, inputs: flattened, sum: total, config: [p]}

    MeanCosineSimilarity:
      doc: Mean cosine between labels and predictions along their last axis, as in MXNet 2.0.
      added: true
      signature: {name: cos_sim, output_names: null, label_names: null, eps: 1e-8}
      attributes: [eps]
      cases:
        - {metric: cosine_similarity, set: {axis: -1}, sum: total, config: [eps]}

  r:
    accuracy: {metric: stock_top_k, set: {top_k: 1, axis: 1}}
    top_k_accuracy: {metric: stock_top_k, set: {top_k: 5, axis: 1}}
    mse: {metric: stock_mse}
    rmse: {metric: stock_mse, set: {root: true}}
    mae: {metric: stock_mae}
    rmsle: {metric: stock_rmsle}
    Perplexity: {metric: stock_likelihood, set: {least: -.inf, axis: 1, ignore_label: -1}}
    logloss: {metric: stock_logloss}
    logistic_acc: {metric: stock_binary_accuracy, name: accuracy}

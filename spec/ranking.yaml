version: 1

definitions:
  # A sample is a query, and the classes are the items that it ranks.
  ranked_items:
    inputs:
      label: binary[sample, class]
      pred: scores[sample, class]
    params:
      top_k: {type: int, default: 10, min: 1, doc: How many of the highest scores count.}
    let:
      found: sum(label and rank(pred) < top_k, axis=class)
    state:
      seen: count()
    value: total / seen
    direction: maximize
    range: [0, 1]

  recalled_items:
    use: [ranked_items]
    let:
      relevant: sum(label, axis=class)
    state:
      total: sum(divide(found, relevant, 0))

  graded_items:
    use: [ranked_items]
    inputs:
      label: real[sample, class] >= 0
      pred: scores[sample, class]
    let:
      gain(place): sum(where(place < top_k, label / log2(place + 2), 0), axis=class)

metrics:
  mrr:
    doc: Mean reciprocal rank of the label, where the highest score has rank 1.
    use: [scored_classes]
    class_name: MRR
    aliases: [mean_reciprocal_rank]
    state:
      total: sum(1 / (rank(pred, label) + 1))
      seen: count()
    value: total / seen
    example: {label: [0, 2], pred: [[3, 2, 1], [3, 1, 2]], value: 0.75}

  mean_rank:
    doc: Mean rank of the label, where the highest score has rank 1.
    use: [scored_classes]
    state:
      total: sum(rank(pred, label) + 1)
      seen: count()
    value: total / seen
    direction: minimize
    range: [1, .inf]
    example: {label: [0, 2], pred: [[3, 2, 1], [3, 1, 2]], value: 1.5}

  multilabel_mrr:
    doc: Mean reciprocal rank of the first relevant item. A query with none in its top_k scores 0.
    use: [ranked_items]
    class_name: MultilabelMRR
    display_name: mrr_at_{top_k}
    state:
      total: sum(max(where(label and rank(pred) < top_k, 1 / (rank(pred) + 1), 0), axis=class))
    example:
      label: &label [[1, 0, 1, 1], [0, 0, 1, 0]]
      pred: &pred [[4, 3, 2, 1], [1, 4, 3, 2]]
      value: 0.75

  precision_at_k:
    doc: Mean number of relevant items among a query's top_k highest scores, divided by top_k.
    use: [ranked_items]
    display_name: precision_at_{top_k}
    state:
      total: sum(found)
    value: total / seen / top_k
    example: {params: {top_k: 2}, label: *label, pred: *pred, value: 0.5}

  recall_at_k:
    doc: Mean share of a query's relevant items that are among its top_k highest scores. 0 if it has none.
    use: [recalled_items]
    display_name: recall_at_{top_k}
    example: {params: {top_k: 2}, label: *label, pred: *pred, value: 0.666666667}

  r_precision:
    doc: Mean share of relevant items among a query's R highest scores, if it has R of them. 0 if it has none.
    use: [recalled_items]
    aliases: [retrieval_r_precision]
    gives_way: true
    let:
      top_k: relevant
    example: {label: *label, pred: *pred, value: 0.333333333}

  map_at_k:
    doc: |
      Mean average precision at k, from the precision at each relevant item among the top_k highest scores.

      Libraries differ in what they divide a query's sum of precisions by. A query with no relevant
      item in its top_k scores 0.
    use: [recalled_items]
    class_name: MAPAtK
    display_name: map_at_{top_k}
    aliases: [mean_average_precision_at_k, retrieval_map]
    gives_way: true
    params:
      divide_by:
        type: choice
        choices: [found, possible, relevant]
        default: found
        doc: >-
          The relevant items in the top_k, as torchmetrics does; the most that could be there, as
          recommender benchmarks do; or all relevant items, as trec_eval does.
    let:
      shown: sort(label, -pred) * (arange(class) < top_k)
      # The sorted row has them already, which saves ranking it again.
      found: sum(shown, axis=class)
      divisor: found if divide_by == "found" else minimum(relevant, top_k) if divide_by == "possible" else relevant
    state:
      total: sum(divide(sum(shown * cumsum(shown) / (arange(class) + 1), axis=class), divisor, 0))
    example: {params: {top_k: 3}, label: *label, pred: *pred, value: 0.666666667}

  hit_rate_at_k:
    doc: Share of queries with a relevant item among their top_k highest scores.
    use: [ranked_items]
    display_name: hit_rate_at_{top_k}
    state:
      total: sum(found > 0)
    example: {params: {top_k: 1}, label: *label, pred: *pred, value: 0.5}

  dcg:
    doc: Mean discounted cumulative gain of the top_k highest scores. Labels are the items' gains.
    use: [graded_items]
    class_name: DCG
    display_name: dcg_at_{top_k}
    state:
      total: sum(gain(rank(pred)))
    range: [0, .inf]
    example: {label: [[1, 0, 2]], pred: [[3, 2, 1]], value: 2}

  ndcg:
    doc: |
      Mean discounted cumulative gain of the top_k highest scores, over that of the best order.

      Labels are the items' gains, and a query without any scores 0. Tied scores rank by index,
      where scikit-learn averages over their orders.
    use: [graded_items]
    class_name: NDCG
    display_name: ndcg_at_{top_k}
    state:
      total: sum(divide(gain(rank(pred)), gain(rank(label)), 0))
    example: {label: [[0, 0, 2]], pred: [[3, 2, 1]], value: 0.5}

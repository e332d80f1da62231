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

  # The compiler averages a formula that is linear in single ranks over tied scores. Others say how.
  tied_items:
    use: [ranked_items]
    weighs_entries: false
    variants:
      ties:
        doc: Whether tied scores rank by index, or the result is the mean over all their orders.
        choices: [first, average]
        let:
          place: arange(class)
          # The group of tied scores at `level`: how many items come before it, and are in it.
          above: sum(pred > level, axis=class)
          tied: sum(pred == level, axis=class)
          tied_relevant: sum(label and pred == level, axis=class)

  first_relevant_item:
    use: [tied_items]
    variants:
      ties:
        let:
          level: max(where(label, pred, -inf), axis=class)
          # The logarithm of the chance that this place of the group holds no relevant item, if none before it does.
          log_miss(at): log1p(-minimum(tied_relevant / (tied - at), 1))
          is_shown: place < minimum(tied, top_k - above)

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
    use: [first_relevant_item]
    class_name: MultilabelMRR
    display_name: mrr_at_{top_k}
    state:
      total: sum(max(where(label and rank(pred) < top_k, 1 / (rank(pred) + 1), 0), axis=class))
    variants:
      ties:
        let:
          none_yet: exp(cumsum(where(0 < place < tied, log_miss(place - 1), 0)))
          is_first: none_yet * tied_relevant / (tied - place)
        state:
          total: sum(sum(where(is_shown, is_first / (above + place + 1), 0), axis=class))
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
    weighs_entries: false
    let:
      top_k: relevant
    example: {label: *label, pred: *pred, value: 0.333333333}

  map_at_k:
    doc: |
      Mean average precision at k, from the precision at each relevant item among the top_k highest scores.

      Libraries differ in what they divide a query's sum of precisions by. A query with no relevant
      item in its top_k scores 0.
    use: [recalled_items, tied_items]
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
    variants:
      ties:
        let:
          # The groups before that of the last place shown add their expected precisions.
          score: sort(pred, -pred)
          level: score[minimum(top_k, length(pred)) - 1]
          share: tie_mean(sort(label, -pred), score)
          offset: place - cummax(where(score != score[place - 1], place, 0))
          peers: 2 * (tie_mean(place, score) - place + offset)
          earlier: cumsum(share) - share * (offset + 1) + offset * divide(share * (peers + 1) - 1, peers, 0)
          settled: sum(where(score > level, share * (earlier + 1) / (place + 1), 0), axis=class)
          # That group has `room` places, and the number of relevant items drawn into them is hypergeometric.
          room: minimum(tied, top_k - above)
          spare: tied - tied_relevant - room
          drawn: relu(-spare) + place
          odds: relu(tied_relevant - drawn + 1) * relu(room - drawn + 1) / (drawn * (spare + drawn))
          likelihood: softmax(cumsum(where(place > 0, log(odds), 0)))
          before: sum(label and pred > level, axis=class)
          discount: where(place < room, 1 / (above + place + 1), 0)
          added: drawn / room * ((before + 1) * sum(discount, axis=class) + divide(drawn - 1, room - 1, 0) * sum(place * discount, axis=class))
          found: before + drawn
        state:
          total: sum(sum(likelihood * divide(settled + added, divisor, 0), axis=class))
    example: {params: {top_k: 3}, label: *label, pred: *pred, value: 0.666666667}

  hit_rate_at_k:
    doc: Share of queries with a relevant item among their top_k highest scores.
    use: [first_relevant_item]
    display_name: hit_rate_at_{top_k}
    state:
      total: sum(found > 0)
    variants:
      ties:
        state:
          total: sum(1 - exp(sum(where(is_shown, log_miss(place), 0), axis=class)))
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

      Labels are the items' gains, and a query without any scores 0. Tied scores rank by index;
      with ties="average" it is scikit-learn's, which averages over their orders.
    use: [graded_items]
    class_name: NDCG
    display_name: ndcg_at_{top_k}
    state:
      total: sum(divide(gain(rank(pred)), gain(rank(label)), 0))
    example: {label: [[0, 0, 2]], pred: [[3, 2, 1]], value: 0.5}

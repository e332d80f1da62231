version: 1
metrics:
  syntax:
    doc: Text that cannot be read.
    use: [scored_classes]
    state:
      a: sum(pred ^ 2)
      b: sum(abs(pred)
      c: sum(pred +)
      d: sum(pred[0])
      e: sum(1 if pred)
      f: sum(pred // 2))
      g: "sum(pred) # and more"
      h: sum(pred − 1)
      i: sum(__import__("os").getcwd())
      j: sum(1e999)
    value: a = b
  names:
    doc: Names that are unknown or out of place.
    use: [scored_classes]
    params:
      mode: {type: choice, choices: [plain, scaled], default: plain}
      cost: {type: array, axes: [class]}
    let:
      loop: again + 1
      again: loop * 2
      half(x): x / 2
      idle: lable + 1
    state:
      seen: count()
      a: sum(sqare(prediction) + np.abs(lable))
      b: sum(seen)
      c: sum(cost * pred)
      d: sum(loop + half)
      e: sum(half(1, 2) + max(pred, 0) + clip(pred, low=0))
      m: moments(label)
    value:
      a: pred / sen
      b: 1 if mode == "scald" else 2 if mode == plain else mode
      c: m + m.cov + seen.mean
      d: count() + class
  axes:
    doc: Axes that do not fit.
    use: [scored_classes]
    axes: {bin: 4, row: 2, empty: 0}
    state:
      a: sum(sum(pred))
      b: sum(pred, axis=class)
      c: sum(max(label, axis=class) + max(pred, axis=1) + max(pred, axis=clas))
      d: sum(pred, class=label)
      e: max(pred)
      f: count(bin=label, row=label)
      g: sum(argmax(-pred) + rank(pred, 0))
      h: sum(arange(bin) + cumsum(pred, axis=class))
      i: sum(arange(class))
      j: mean(label)
      k: sum(label) / count()
      bins: count(bin=label)
      rows: count(row=label)
      batches: per_batch(sum(bins))
    value:
      a: bins * rows
      b: pick(bins, 4, axis=bin)
      c: sum(bins) if num_classes == 2 else bins
  sequences:
    doc: Steps that are not reduced as they must be.
    inputs:
      label: class_index[sample, step]
      pred: scores[sample, step, class]
    state:
      a: sum(label)
      b: sum(max(label, axis=step))
      c: sum(sum(label - mean(label, axis=step), axis=step))
      d: sum(sum(pred, axis=step))
      e: count(class=0)
    value: a
definitions:
  scored_classes:
    inputs:
      label: class_index[sample]
      pred: scores[sample, class]

version: 1
metrics:
  syntax:
    doc: Text that cannot be read.
    use: [scored_classes]
    state:
      a: sum(pred ^ 2)
      b: sum(abs(pred)
      c: sum(pred +)
      d: sum(pred @ pred)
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
    let:
      loop: again + 1
      again: loop * 2
      half(x): x / 2
      idle: lable + 1
    state:
      seen: count()
      a: sum(sqare(prediction) + np.abs(lable))
      b: sum(seen)
      c: sum(mode * pred)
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
    axes: {bin: 4, empty: 0}
    state:
      a: sum(sum(pred))
      b: sum(pred, axis=class)
      c: sum(max(label, axis=class) + max(pred, axis=1) + max(pred, axis=clas))
      d: sum(pred, class=label)
      j: mean(label)
      k: sum(label) / count()
      bins: count(bin=label)
      batches: per_batch(sum(bins))
    value:
      b: pick(bins, 4, axis=bin)
      c: sum(bins) if num_classes == 2 else bins
definitions:
  scored_classes:
    inputs:
      label: class_index[sample]
      pred: scores[sample, class]

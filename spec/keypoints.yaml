version: 1

definitions:
  correct_keypoints:
    state:
      hits: sum(sum(visible and distance <= threshold, axis=joint))
      joints: sum(sum(visible, axis=joint))
    value: hits / joints
    direction: maximize
    range: [0, 1]

metrics:
  keypoint_accuracy:
    doc: |
      Share of all visible joints that are predicted within threshold times scale of the label (PCK).

      The scale is a length for each sample, such as that of its head or torso. Give an invisible
      joint ignore_label for all its coordinates; NaN is a safe choice.
    use: [correct_keypoints]
    aliases: [pck]
    gives_way: true
    inputs:
      label: real[sample, joint, coordinate]
      pred: real[sample, joint, coordinate]
      scale: real[sample] > 0
    params:
      threshold: {type: float, default: 0.2, min: 0, doc: "The largest distance that counts, as a share of the scale."}
    let:
      visible: length(label, axis=coordinate) > 0
      distance: norm(pred - label, axis=coordinate) / scale
    example: {label: [[[0, 0], [10, 10]]], pred: [[[3, 4], [10, 16]]], scale: [25], value: 0.5}

  heatmap_keypoint_accuracy:
    doc: |
      Share of all visible joints whose predicted heat map peaks within threshold of the label's (PCK).

      A joint is invisible if its label's map has no value above 0. Of equal peaks, the first in
      reading order counts.
    use: [correct_keypoints]
    aliases: [heatmap_accuracy, heatmap_pck]
    gives_way: true
    inputs:
      label: real[sample, joint, y, x]
      pred: scores[sample, joint, y, x]
    params:
      threshold:
        type: float
        default: 0.05
        min: 0
        doc: The largest distance that counts, where the map's height and width are each 1.
    let:
      peak(map): argmax(map, axis=[y, x])
      down: (peak(pred) // size(x) - peak(label) // size(x)) / size(y)
      across: (peak(pred) % size(x) - peak(label) % size(x)) / size(x)
      visible: max(label, axis=[y, x]) > 0
      distance: sqrt(square(down) + square(across))
    example:
      # Three joints on maps of 2 x 2: one found, one missed and one invisible.
      label: [[[[1, 0], [0, 0]], [[0, 0], [0, 1]], [[0, 0], [0, 0]]]]
      pred: [[[[0.9, 0.1], [0.2, 0]], [[0, 0.7], [0.1, 0.6]], [[0.3, 0], [0, 0]]]]
      value: 0.5

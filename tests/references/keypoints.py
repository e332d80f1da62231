"""Keypoints. None of the libraries has these."""

import numpy as np

from references.tools import ones_unless


def correct_share(distances, visible, weight, threshold):
    weight = ones_unless(weight, visible)
    return weight @ (visible & (distances <= threshold)).sum(1) / (weight @ visible.sum(1))


def keypoint_accuracy(label, pred, weight, scale, threshold=0.2):
    """A joint whose label is NaN is invisible."""
    distances = np.linalg.norm(pred - label, axis=2) / scale[:, None]
    return correct_share(distances, ~np.isnan(label).all(2), weight, threshold)


def heatmap_keypoint_accuracy(label, pred, weight, threshold=0.05):
    def peaks(maps):
        flat = maps.reshape(*maps.shape[:2], -1)
        return np.stack(np.unravel_index(flat.argmax(2), maps.shape[2:]), axis=2)

    distances = np.linalg.norm((peaks(pred) - peaks(label)) / label.shape[2:], axis=2)
    return correct_share(distances, (label > 0).any((2, 3)), weight, threshold)


REFERENCES = {
    "keypoint_accuracy": keypoint_accuracy,
    "heatmap_keypoint_accuracy": heatmap_keypoint_accuracy,
}

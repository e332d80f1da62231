"""Scores batches on a GPU with the generated CUDA kernels."""

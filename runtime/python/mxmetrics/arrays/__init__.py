"""The arrays of MXNet, NumPy, PyTorch, CuPy and JAX, as the core takes them."""

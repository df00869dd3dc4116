"""Small dense networks in NumPy, with their gradients written out. PyTorch runs the same code on a GPU."""

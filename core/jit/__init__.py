"""How kernels are compiled, and the small tools that they share."""

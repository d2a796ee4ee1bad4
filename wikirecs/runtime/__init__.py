"""Computing: compiled kernels, threads and memory, progress, times, and ragged arrays."""

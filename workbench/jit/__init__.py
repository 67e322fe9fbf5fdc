"""Compilation of kernels with numba: decorators, the disk cache, the pipeline and intrinsics."""

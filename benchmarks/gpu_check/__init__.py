"""`make gpu-check`: flow, training and prediction on a GPU, against the CPU and their baselines.

It runs from a bare checkout, offline, with only the libraries that GPU images usually have. So its
recordings are synthetic arrays, and its networks have random weights.
"""

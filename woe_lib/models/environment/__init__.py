"""Runs models in a Python of their own.

Each of the audit's processes starts one worker there, which loads the model and predicts. Only
numbers, text and arrays cross between the two, never a pickle.

The worker also describes the fitted objects, and the code that reads a local model reads levels,
trees and weights from that description. They are then held to the worker's own output. Trees or
weights that do not reproduce it are dropped, so the engines call the worker instead, and the
methods that need them refuse the model.
"""

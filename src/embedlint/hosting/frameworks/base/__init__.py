"""The frameworks of Python, Go, Java, C#, PHP and Ruby share this package.

A framework is a `FrameworkApplication`. It holds an evaluator from `interp.generic`, an `exchange` that records one
request, and the `coverage` of code that no request ran. Larger jobs go into parts, which it also holds.
"""

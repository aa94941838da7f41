"""One evaluator serves every language that `parsers.shapes` reads. It knows nothing of headers or frameworks.

`values` defines what code evaluates to, and `symbols` finds declarations. The evaluator is built in four layers:
`state` (branches and limits), `objects` (names and calls), `tables` (lists and maps) and `evaluator` (syntax).
The methods of lists and maps are in `builtins`, `table_queries` and `table_changes`. Those of strings are in
`text_functions`, `formats` and `patterns`.
`languages` adapts it to each language. Whoever holds an evaluator describes outside code in its `library`.
"""

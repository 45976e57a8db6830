"""SQL over tables, whose every figure is right or refused.

`loading` makes a typed copy of a version's tables, and records what is doubtful in it. For a query, `stacks`
gathers the tables that it names, `rewriting` makes it mean what its author expects, and `trials` plans one more run
for each doubt.
This module imports nothing, so that the sandbox can use `guards` and still start quickly.
"""

"""How large a spec may be. Each limit is far above real use, and refusing it is quick."""

FILE_BYTES = 2_000_000
# Words, numbers, signs, comments and line ends in one file.
TOKENS = 250_000
IMPORTED_FILES = 200
# Brackets, operators, blocks, templates and imports, each inside one another.
NESTING = 50
REPETITION = 10_000
# Goals, events and composites, once templates and repetitions are expanded.
GOALS = 25_000
ARCS = 200_000
# Terms in one expression, and in all of them together, once every `let` is inlined.
EXPRESSION_TERMS = 50_000
TOTAL_TERMS = 400_000
CANDIDATES = 10_000
# Members of one set on one step.
SET_MEMBERS = 1_000
# Errors in one run; a file with more is probably not a spec.
ERRORS = 200

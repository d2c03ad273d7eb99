"""Bounds on input, each well above real use. docs/limits.md lists them."""

MAX_FILE_BYTES = 32 * 1024 * 1024
MAX_LINES = 2_000_000
MAX_DOCUMENTS = 50_000
MAX_DEPTH = 200
# In one file, with aliases expanded.
MAX_NODES = 1_000_000
# Past the first values, aliases may only multiply a document so many times. kubectl has the same bound.
FREE_ALIASED_NODES = 1_000
MAX_ALIAS_RATIO = 100
# A file that needs the pure parser although the C parser is there; it reads about 0.2 MB a second.
MAX_SLOW_PARSE_CHARACTERS = 1024 * 1024
# From one object, through loops, matrices and references.
MAX_PODS = 2_000
# One value after its parameters are filled in.
MAX_VALUE_CHARACTERS = 1024 * 1024
# The work of filling in all of one file's objects, in characters; and beyond it, for each of an object's own.
MAX_EXPANSION = 100_000_000
OWN_EXPANSION_RATIO = 200

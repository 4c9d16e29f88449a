"""Numbers that the agent and the rules must agree on."""

# The agent writes the details of a repeated mistake only when it has happened this often, so that set-up code
# leaves none. A rule that needs those details must ask for at least as many.
ADDITIONS_FOR_DETAILS = 3
RETRACES_FOR_DETAILS = 4
COMPILATIONS_FOR_DETAILS = 5
REBUILDS_FOR_DETAILS = 5

# What one op in a pipeline's function is likely to cost, if an ordinary op costs 1.
# A heavy op reads, decodes or resizes. A Python op calls back into the program.
HEAVY_OP_WEIGHT = 100
PYTHON_OP_WEIGHT = 1_000

# A trace of fewer ops takes under a second. The agent looks for a loop only in larger ones.
UNROLLED_OPS = 1_000

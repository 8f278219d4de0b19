agentrun-performance(7)

# NAME

agentrun-performance - what a run costs, and how that is measured

"""Written procedures: compiling them, drafting them from prose, and probing how a model follows them."""

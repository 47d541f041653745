"""Episodes, graphs, patches and conditions, with the reference semantics. Nothing here does I/O."""

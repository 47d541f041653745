"""The scope, condition, examples and advice of the patch for each kind of check."""

"""What all commands share, the features' commands included: options, errors and terminal output."""

"""What runs inside the agent. It loads no solver, database or validation library."""

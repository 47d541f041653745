"""One thin file for each way of putting an interceptor into an agent. Importing this loads no framework."""

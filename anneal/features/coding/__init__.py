"""Rules for coding agents: told in chat, and enforced through hooks."""

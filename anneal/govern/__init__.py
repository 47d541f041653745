"""What stands between a patch and its release: proofs, and evidence from history."""

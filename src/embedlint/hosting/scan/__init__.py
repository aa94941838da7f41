"""Finds the policy headers that any text file writes, without a model of its language or its stack."""

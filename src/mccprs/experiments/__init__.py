"""Repeated simulations."""

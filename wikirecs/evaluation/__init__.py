"""Fitting models and making their lists; outside lists, the audit, tuning and monitoring."""

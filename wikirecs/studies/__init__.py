"""Evidence from people: blind surveys and A/B tests."""

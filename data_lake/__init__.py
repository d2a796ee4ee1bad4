"""The write-once, versioned store that every stage caches its output in."""

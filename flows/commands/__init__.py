"""What each command does. `flows.cli` imports one only when it is called."""

"""The typed settings of an experiment, and the presets."""

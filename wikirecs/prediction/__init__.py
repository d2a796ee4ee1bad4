"""Using a model: fitting it on all the data, its lists with reasons, and its exported folder."""

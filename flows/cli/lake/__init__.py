"""`wikirecs lake`: looking at the lake, checking it, and tidying it."""

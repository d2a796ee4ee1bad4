"""Planning a run, and executing it in this process or through Prefect."""

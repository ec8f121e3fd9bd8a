"""Run a task's `draw` in NumPy, so that making prompts takes no device and compiles nothing."""

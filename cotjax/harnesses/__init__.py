"""A file for each outside tool that evaluates or trains language models."""

"""Pancreatic cancer subtype: RNA scores, gene-module screening and the histology model."""

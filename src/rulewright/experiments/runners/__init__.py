"""The functions that the settings files in `experiments/` name. They use only the exported names of each part."""

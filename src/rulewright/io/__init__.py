"""File input and output: atomic writes, text, images, plots and the model file."""

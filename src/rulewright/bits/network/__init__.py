"""Networks that infer an integer rule from examples in context, with their training and evaluation."""

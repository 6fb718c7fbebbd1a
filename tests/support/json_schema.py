"""Reducing a JSON value to its keys and types, for snapshot tests."""


def describe_json(value):
    """Keep dictionary keys, reduce a list to its first item, and replace each scalar with its type's name."""
    if isinstance(value, dict):
        return {key: describe_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [describe_json(item) for item in value[:1]]
    return type(value).__name__

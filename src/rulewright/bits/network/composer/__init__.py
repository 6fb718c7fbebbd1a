"""The default network: feature regression, with further features that a router wires from the examples."""

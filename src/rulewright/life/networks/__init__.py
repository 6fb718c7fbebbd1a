"""The network architectures that learn a Life-like rule, and their training tasks. Everything here needs PyTorch."""

from rulewright.native.jit import acquire_thread_index, jit, wait_at_barrier


@jit
def exchange_values(group_address, failing_thread_index, values):
    """`values` has shape (2, 2): the value that each thread sent, and the value that it received."""
    thread_index = acquire_thread_index(group_address)
    if thread_index == failing_thread_index:
        raise ValueError
    values[0, thread_index] = 10 + thread_index
    wait_at_barrier(group_address, 0, 2)
    values[1, thread_index] = values[0, 1 - thread_index]
    return 0

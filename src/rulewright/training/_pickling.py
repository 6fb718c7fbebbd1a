"""Sending objects that contain tensors to another process."""

import pickle


class PickledByValue:
    """A base class whose instances carry copies of their tensors through `multiprocessing`.

    PyTorch would send handles to shared memory, which only a running sender can resolve. A `Pool` hangs on a result
    of that kind if the worker has already exited, as with `maxtasksperchild=1`.
    """

    def __getstate__(self) -> bytes:
        return pickle.dumps(vars(self))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state))

"""The resources that one job of the search may use."""

from dataclasses import dataclass, field, replace
from typing import final

import numpy as np
from numpy.typing import NDArray


@final
@dataclass(frozen=True)
class Budget:
    """Limits on a job. Work is counted rather than timed, so that results are reproducible.

    Attributes:
        work_units: The work allowed, in units of about 10 ns.
        memory_bytes: The memory allowed for the job's large arrays.
        rng: The job's random generator.
        cancel_flag: Shape (1,), shared by all budgets derived from this one. Kernels return early once it is 1.
    """

    work_units: int
    memory_bytes: int
    rng: np.random.Generator
    cancel_flag: NDArray[np.int64] = field(default_factory=lambda: np.zeros(1, np.int64))

    @property
    def is_cancelled(self) -> bool:
        return bool(self.cancel_flag[0])

    @property
    def cancel_flag_address(self) -> int:
        return self.cancel_flag.ctypes.data

    def cancel_jobs(self) -> None:
        """Ask every job that shares `cancel_flag` to return."""
        self.cancel_flag[0] = 1

    def divide_work(self, divisor: int) -> Budget:
        """Return a budget with `work_units // divisor`, and the same memory, generator and flag."""
        return replace(self, work_units=self.work_units // divisor)

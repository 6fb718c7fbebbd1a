"""Running the `rulewright` command in a child process, under a resource limit."""

import multiprocessing
import os
import resource
import sys
from contextlib import contextmanager
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory
from typing import NamedTuple

from rulewright.cli import main

TIMEOUT_SECONDS = 120

# Each child is forked from a server that has imported these modules, which saves seconds per process.
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload([__name__, "pytest", "torch", "torch._dynamo"])


class ResourceLimit(NamedTuple):
    resource_id: int  # A `resource.RLIMIT_*` constant.
    byte_count: int


class CommandProcess:
    """A running command, whose output is captured in files in `log_directory`."""

    def __init__(self, command_line, working_directory, limit, log_directory):
        self._arguments = command_line.split()
        self._stdout_path = log_directory / "stdout"
        self._stderr_path = log_directory / "stderr"
        self._process = _context.Process(
            target=_run_command,
            args=(self._arguments, working_directory, limit, self._stdout_path, self._stderr_path),
        )
        self._process.start()

    def is_running(self):
        return self._process.is_alive()

    def send_signal(self, signal_number):
        os.kill(self._process.pid, signal_number)

    def wait_for_exit(self):
        """Return the exit status and the output. The status is negative if a signal terminated the process."""
        self._process.join(TIMEOUT_SECONDS)
        assert not self.is_running(), f"{self._arguments} did not exit within {TIMEOUT_SECONDS} s"
        stdout = self._stdout_path.read_text()
        stderr = self._stderr_path.read_text()
        return CompletedProcess(self._arguments, self._process.exitcode, stdout, stderr)

    def kill_and_wait(self):
        self._process.kill()
        self._process.join()


@contextmanager
def start_process(command_line, working_directory, limit):
    """Yield a `CommandProcess` for `rulewright COMMAND_LINE`, and kill it if it outlives the block."""
    with TemporaryDirectory() as log_directory:
        process = CommandProcess(command_line, working_directory, limit, Path(log_directory))
        try:
            yield process
        finally:
            process.kill_and_wait()


def _run_command(arguments, working_directory, limit, stdout_path, stderr_path):
    for stream, path in ((sys.stdout, stdout_path), (sys.stderr, stderr_path)):
        with path.open("w") as file:
            os.dup2(file.fileno(), stream.fileno())
    os.chdir(working_directory)
    resource.setrlimit(limit.resource_id, (limit.byte_count, limit.byte_count))
    main(arguments)

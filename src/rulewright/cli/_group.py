"""The root command group, which converts expected exceptions to a one-line message and an exit status."""

import atexit
import gc
import re
import sys
from contextlib import nullcontext
from functools import cache
from typing import Any, final

import click

from rulewright import progress
from rulewright.cli._output import configure_output_encoding, is_main_process, print_message
from rulewright.errors import InputError

_ERROR_STATUS = 2
INTERRUPTED_STATUS = 130
_COLLECTION_THRESHOLD = 50_000  # New objects between collections.

# PyTorch reports a failed CPU allocation as a RuntimeError, which only its message identifies.
_TORCH_OUT_OF_MEMORY_PATTERN = "can't allocate memory|not enough memory|out of memory"


@final
class ErrorHandlingGroup(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        configure_output_encoding()
        _reduce_garbage_collection()
        return super().main(*arguments, **options)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with progress.shown() if is_main_process() else nullcontext():
                return super().invoke(ctx)
        except InputError as error:
            message = str(error)
        except BrokenPipeError:
            raise  # Click handles this by exiting silently.
        except OSError as error:
            message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        except (MemoryError, RuntimeError) as error:
            if not _is_out_of_memory(error):
                raise
            message = "not enough memory"
        except KeyboardInterrupt:
            print_message("Interrupted.")
            ctx.exit(INTERRUPTED_STATUS)
        print_message(f"Error: {message}")
        ctx.exit(_ERROR_STATUS)


@cache
def _reduce_garbage_collection() -> None:
    """Imports create most of a command's objects, and none of them is garbage. PyTorch alone has several 100,000."""
    gc.set_threshold(_COLLECTION_THRESHOLD)
    atexit.register(_skip_final_collections)


def _skip_final_collections() -> None:
    if "triton" not in sys.modules:  # Its bindings would report every uncollected object as a leak.
        gc.freeze()


def _is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError) or re.search(_TORCH_OUT_OF_MEMORY_PATTERN, str(error)) is not None

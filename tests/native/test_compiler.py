import ctypes
import multiprocessing
import platform
import threading

import pytest

from rulewright import native
from rulewright.native._abi import EntryPoint

TIMEOUT_SECONDS = 60

# Uses code, constant data, writable data and a function of the C library.
MULTI_SECTION_IR = """
@table = constant [4 x i64] [i64 3, i64 1, i64 4, i64 15]
@total = global i64 100
declare i64 @strlen(ptr)

define i64 @entry(ptr %text) {
    %length = call i64 @strlen(ptr %text)
    %slot = getelementptr i64, ptr @table, i64 %length
    %increment = load i64, ptr %slot
    %previous = atomicrmw add ptr @total, i64 %increment monotonic
    ret i64 %previous
}"""

CONSTANT_DATA_IR = """
@table = constant [4 x i64] [i64 3, i64 1, i64 4, i64 15]

define i64 @entry(i64 %index) {
    %slot = getelementptr i64, ptr @table, i64 %index
    %value = load i64, ptr %slot
    ret i64 %value
}"""


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RULEWRIGHT_CACHE", str(tmp_path))


@pytest.fixture(params=["host", "arm64"])
def machine(request, monkeypatch):
    """Run the test with the host's memory manager, and with arm64's, which llvmlite selects by the machine's name."""
    if request.param != "host":
        monkeypatch.setattr(platform, "machine", lambda: request.param)
    return request.param


def test_module_without_writable_data_is_linked(machine):
    entry_point = EntryPoint(native.load_entry_point(("constants", machine), lambda: CONSTANT_DATA_IR))
    assert entry_point(3) == 15


def test_module_with_several_sections_is_linked(machine):
    entry_point = EntryPoint(native.load_entry_point(("sections", machine), lambda: MULTI_SECTION_IR))
    assert [entry_point(ctypes.c_char_p(text)) for text in (b"abc", b"ab", b"")] == [100, 115, 119]


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_worker_that_is_forked_during_a_compilation_can_compile():
    is_compiling = threading.Event()

    def generate_ir_slowly():
        is_compiling.set()
        threading.Event().wait(0.2)
        return MULTI_SECTION_IR

    thread = threading.Thread(target=native.load_entry_point, args=(("parent",), generate_ir_slowly))
    thread.start()
    is_compiling.wait()
    context = multiprocessing.get_context("fork")
    process = context.Process(target=native.load_entry_point, args=(("child",), lambda: MULTI_SECTION_IR))
    process.start()
    process.join(TIMEOUT_SECONDS)
    process.kill()
    thread.join()
    assert process.exitcode == 0

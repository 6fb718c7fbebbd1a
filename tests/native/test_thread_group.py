import multiprocessing
import sys

import pytest
import torch

from rulewright.native import _system, _thread_group, _threads
from support.thread_group import THREAD_COUNT, run_thread_group

TIMEOUT_SECONDS = 60

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


@pytest.fixture(scope="module")
def cache_directory(tmp_path_factory):
    """The cache key covers only the package's source, so the test kernel must not outlive the test run."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def enable_openmp_threads(cache_directory, monkeypatch):
    monkeypatch.setenv("RULEWRIGHT_CACHE", str(cache_directory))
    original_thread_count = torch.get_num_threads()
    torch.set_num_threads(THREAD_COUNT)
    yield
    torch.set_num_threads(original_thread_count)


@pytest.fixture(params=["openmp", "pool"])
def backend(request, monkeypatch):
    if request.param == "pool":
        monkeypatch.setattr(_thread_group, "find_openmp", lambda _: None)
    elif _system.find_openmp(THREAD_COUNT) is None:
        pytest.skip("PyTorch's OpenMP runtime is not available")


def assert_succeeds_in_child(function):
    process = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(not function()))
    process.start()
    process.join(TIMEOUT_SECONDS)
    process.kill()
    assert process.exitcode == 0


@pytest.mark.parametrize("failing_thread_index", range(THREAD_COUNT))
def test_exception_on_any_thread_releases_the_barrier_and_is_raised(backend, failing_thread_index):
    with pytest.raises(RuntimeError, match="kernel raised an exception"):
        run_thread_group(failing_thread_index)
    assert run_thread_group() == [11, 10]


def test_forked_worker_runs_after_the_parent_has_started_threads(backend):
    assert run_thread_group() == [11, 10]
    with _threads.get_submission_lock():
        assert_succeeds_in_child(lambda: run_thread_group() == [11, 10])


def test_forked_worker_can_run_parallel_torch_operations():
    def compute_in_parallel():
        return torch.ones(1 << 20).sum().item() == 1 << 20

    assert compute_in_parallel()
    assert_succeeds_in_child(compute_in_parallel)


def test_spawned_worker_runs():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply_async(run_thread_group).get(TIMEOUT_SECONDS) == [11, 10]

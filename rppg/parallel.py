"""Concurrency: named tasks in worker processes, and prefetching in a thread."""

import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool

from rppg.console import track_progress
from rppg.errors import StorageError, UserError
from rppg.interrupts import (
    CLEANUP_TIMEOUT_S,
    TERMINATION_SIGNALS,
    get_exit_status,
    raise_on_termination,
)
from rppg.process import configure_process

MAX_DEFAULT_WORKER_COUNT = 16

type Task = Callable[[], object]


def prefetch_items[Item](items: Iterable[Item], depth: int) -> Generator[Item]:
    """Yield `items` while a thread fetches the next `depth` of them. No item may be None."""
    iterator = iter(items)
    with ThreadPoolExecutor(1) as executor:
        pending = deque(executor.submit(next, iterator, None) for _ in range(depth))
        while (item := pending.popleft().result()) is not None:
            pending.append(executor.submit(next, iterator, None))
            yield item


def run_tasks(
    tasks: Mapping[str, Task], description: str, workers: int | None = None
) -> dict[str, str]:
    """Run `tasks` in worker processes, and return the error message of each failed one by name.

    A `UserError`, an `OSError` or the death of a worker fails only its task. A `StorageError` or
    any other exception terminates all workers and propagates.

    Args:
        tasks: picklable callables by name.
        description: the label of the progress bar.
        workers: the number of processes; by default one per core, up to 16.
    """
    if not tasks:
        return {}
    worker_count = workers or min(os.process_cpu_count() or 1, MAX_DEFAULT_WORKER_COUNT)
    threads, processes = ThreadPoolExecutor(worker_count), _ProcessPerThread()
    try:
        futures = {name: threads.submit(processes.run_task, task) for name, task in tasks.items()}
        for future in track_progress(as_completed(futures.values()), description, len(tasks)):
            future.result()
        return {name: message for name, future in futures.items() if (message := future.result())}
    except BaseException:
        processes.terminate()
        raise
    finally:
        threads.shutdown(cancel_futures=True)
        processes.shutdown()


class _ProcessPerThread:
    """One single-process pool for each calling thread, so that a dead worker's task is known."""

    def __init__(self) -> None:
        self._pools_by_thread: dict[int, ProcessPoolExecutor] = {}
        self._lock = threading.Lock()
        self._is_terminated = False

    def run_task(self, task: Task) -> str | None:
        """Run `task` in this thread's worker process, and return its error message if it fails."""
        thread_id = threading.get_ident()
        try:
            with self._lock:
                if self._is_terminated:
                    return None
                if thread_id not in self._pools_by_thread:
                    # Spawned, because the threads of native libraries do not survive a fork.
                    context = multiprocessing.get_context("spawn")
                    pool = ProcessPoolExecutor(1, context, _initialise_worker)
                    self._pools_by_thread[thread_id] = pool
                future = self._pools_by_thread[thread_id].submit(_run_until_terminated, task)
            future.result()
        except BrokenProcessPool:
            with self._lock:
                del self._pools_by_thread[thread_id]
            return "the worker process died, possibly out of memory (try workers=1)"
        except StorageError:
            raise
        except (UserError, OSError) as error:
            return str(error)
        return None

    def terminate(self) -> None:
        with self._lock:
            self._is_terminated = True
            for pool in self._pools_by_thread.values():
                pool.terminate_workers()

    def shutdown(self) -> None:
        for pool in self._pools_by_thread.values():
            pool.shutdown()


def _initialise_worker() -> None:
    configure_process()
    # SIGINT and SIGHUP reach the whole process group. The parent handles them and sends SIGTERM.
    for signal_number in (signal.SIGINT, *TERMINATION_SIGNALS):
        signal.signal(signal_number, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _run_until_terminated(task: Task) -> None:
    """On SIGTERM, unwind `task`, which deletes its temporary files, and exit the worker."""
    try:
        with raise_on_termination():
            task()
    except KeyboardInterrupt as interrupt:
        os._exit(get_exit_status(interrupt))  # the pool would catch SystemExit


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(CLEANUP_TIMEOUT_S)
        os._exit(1)

"""Run chapters with papermill, several at a time, reusing the outputs of unchanged code."""

import copy
import logging
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any

import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from tqdm import tqdm

from mccprs._runtime.cache import remember
from mccprs._runtime.parallel import worker_count
from mccprs.book.chapters import Chapter, tags
from mccprs.errors import InputError

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def _kernel_manager(sockets: str, workers: int) -> type[AsyncKernelManager]:
    class PrivateKernel(AsyncKernelManager):
        """This Python, whatever kernels are installed, on private sockets that cannot collide as ports can."""

        def __init__(self, **settings: Any) -> None:
            transport = (
                {} if sys.platform == "win32" else {"transport": "ipc", "ip": f"{sockets}/kernel"}
            )
            super().__init__(
                **settings, **transport, kernel_spec_manager=KernelSpecManager(kernel_dirs=[])
            )

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            await super().start_kernel(
                **options,
                stderr=subprocess.DEVNULL,
                env=os.environ | ONE_THREAD | {"MCCPRS_JOBS": str(workers)},
            )

    return PrivateKernel


def _run(chapter: Chapter, workers: int) -> list[list[Any]]:
    """The outputs of each code cell."""
    notebook = copy.deepcopy(chapter.notebook)
    with tempfile.TemporaryDirectory(prefix="mccprs-") as sockets:
        try:
            executed = papermill.execute_notebook(
                notebook,
                None,
                parameters=chapter.values,
                progress_bar=False,
                request_save_on_cell_execute=False,
                kernel_manager_class=_kernel_manager(sockets, workers),
            )
        except papermill.PapermillExecutionError as error:
            ran = error.exec_count - (bool(chapter.values) and error.exec_count > 1)
            excerpt = "\n".join(f"    {line}" for line in error.source.splitlines()[:6])
            raise InputError(
                f"Chapter {chapter.name} failed in code cell {ran}:\n{excerpt}\n{error.ename}: {error.evalue}"
            ) from None
    cells = [
        cell
        for cell in executed.cells
        if cell.cell_type == "code" and "injected-parameters" not in tags(cell)
    ]
    # Progress bars and warnings go to stderr, and can hold local paths.
    return [[output for output in cell.outputs if output.get("name") != "stderr"] for cell in cells]


def execute(chapters: list[Chapter], data_key: Any) -> None:
    """Fill in every chapter's outputs. `data_key` must change whenever their data do."""
    # papermill's own reading of parameters cells is looser than ours, and its complaints would mislead.
    logging.getLogger("papermill").setLevel(logging.ERROR)
    workers = worker_count()

    def fill(chapter: Chapter) -> str:
        started = time.perf_counter()
        key = ["chapter", [cell.source for cell in chapter.code_cells], chapter.values, data_key]
        outputs = remember(key, lambda: _run(chapter, max(1, workers // len(chapters))))
        for number, (cell, produced) in enumerate(
            zip(chapter.code_cells, outputs, strict=True), start=1
        ):
            cell.outputs, cell.execution_count = produced, number
        return f"{chapter.name}: {time.perf_counter() - started:.0f} s"

    slow_first = sorted(chapters, key=lambda chapter: "slow" not in tags(chapter.parameters_cell))
    pool = ThreadPoolExecutor(workers)
    try:
        running = [pool.submit(fill, chapter) for chapter in slow_first]
        for finished in tqdm(
            as_completed(running), "Chapters", len(running), leave=False, disable=None
        ):
            tqdm.write(finished.result(), file=sys.stderr)
    finally:
        pool.shutdown(cancel_futures=True)

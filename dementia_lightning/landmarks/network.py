"""Running a landmark model on LiteRT, from any number of threads."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dementia_lightning.landmarks.model_files import model_file
from dementia_lightning.pretrained import model_folder

_STDERR_LOCK = threading.Lock()


class Network:
    """A model with one image as input. Each call runs on one core and releases the GIL."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self._idle: SimpleQueue[Any] = SimpleQueue()

    def __call__(self, image: NDArray[np.uint8], black: float = 0) -> list[NDArray[np.float32]]:
        """The outputs for an `(H, W, 3)` RGB image, whose values are mapped to `black`..1."""
        try:
            interpreter, given, made = self._idle.get_nowait()
        except Empty:
            interpreter, given, made = _interpreter(self._content)
        np.multiply(image, np.float32((1 - black) / 255), out=interpreter.tensor(given)()[0])
        if black:
            interpreter.tensor(given)()[0] += black
        interpreter.invoke()
        outputs = [interpreter.get_tensor(tensor)[0] for tensor in made]
        self._idle.put((interpreter, given, made))
        return outputs


def network(name: str, outputs: tuple[int, ...] | None = None) -> Network:
    """One of the models, loaded once. If `outputs` are given, only they are computed."""
    return _load(model_folder(), name, outputs)


@cache
def _load(folder: Path, name: str, outputs: tuple[int, ...] | None) -> Network:
    content = model_file(name).read_bytes()
    return Network(content if outputs is None else _pruned(content, outputs))


def _pruned(content: bytes, outputs: tuple[int, ...]) -> bytes:
    """The model without the operations that only its other outputs need."""
    import flatbuffers  # type: ignore[import-untyped]
    from ai_edge_litert.schema_py_generated import ModelT

    model = ModelT.InitFromPackedBuf(content, 0)
    graph = model.subgraphs[0]
    graph.outputs = [graph.outputs[output] for output in outputs]
    needed, kept = set(graph.outputs), []
    for operator in reversed(graph.operators):
        if needed.intersection(operator.outputs):
            needed.update(operator.inputs)
            kept.append(operator)
    graph.operators = kept[::-1]
    builder = flatbuffers.Builder(len(content))
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def _interpreter(content: bytes) -> tuple[Any, int, list[int]]:
    """An interpreter, with the numbers of its input and output tensors."""
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_content=content, num_threads=1)
    with _silenced():
        interpreter.allocate_tensors()
    outputs = [output["index"] for output in interpreter.get_output_details()]
    return interpreter, interpreter.get_input_details()[0]["index"], outputs


@contextmanager
def _silenced() -> Iterator[None]:
    """Hide the line that LiteRT's C++ prints as it starts. It has no setting for that."""
    with _STDERR_LOCK, Path(os.devnull).open("wb") as nowhere:
        stderr = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)

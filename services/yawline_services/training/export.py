"""Turns a trained network into the ONNX file that ships, with its hidden layers in int8."""

import logging
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import nn

from yawline.arrays import Array
from yawline.modelfiles import set_constants
from yawline_services.training.loop import Conv

type Inputs = Mapping[str, Array]

_KEPT_PERCENT = 99.999
"""The range of each layer's int8 values holds this share of those seen. Rare peaks would make the steps coarse."""


def export(
    network: nn.Module, samples: Sequence[Inputs], outputs: list[str], free_axes: dict[int, str], path: Path, kind: str
) -> None:
    """`samples` are typical batches. In the file, `free_axes` of every input may have any length."""
    network.eval().cpu()
    for module in network.modules():
        if isinstance(module, Conv):
            module.fold_norm()
    axes = {name: {axis: f"{name}_{label}" for axis, label in free_axes.items()} for name in samples[0]}
    unfinished = path.with_suffix(".part")
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        # The tracing exporter needs no further package, and writes no source paths into the file.
        torch.onnx.export(
            network,
            tuple(map(torch.from_numpy, samples[0].values())),
            unfinished,
            input_names=list(samples[0]),
            output_names=outputs,
            dynamic_axes=axes,
            dynamo=False,
        )
    with redirect_stdout(None):
        _quantize(unfinished, samples)
    set_constants(unfinished, kind, {})
    unfinished.replace(path)


class _Batches:
    def __init__(self, samples: Sequence[Inputs]) -> None:
        self._left: Iterator[Inputs] = iter(samples)

    def get_next(self) -> Inputs | None:
        return next(self._left, None)


def _quantize(path: Path, samples: Sequence[Inputs]) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read at import.
    from onnxruntime.quantization import CalibrationMethod, QuantFormat, QuantType, quantize_static

    logging.disable(logging.WARNING)  # It advises a rewriting of the graph that these plain ones do not need.
    try:
        quantize_static(
            path,
            path,
            _Batches(samples),
            QuantFormat.QOperator,
            per_channel=True,
            reduce_range=True,  # Processors without VNNI overflow on weights of the full eight bits.
            activation_type=QuantType.QUInt8,
            nodes_to_quantize=_hidden_nodes(onnx.load(path).graph.node),
            calibrate_method=CalibrationMethod.Percentile,
            extra_options={"CalibPercentile": _KEPT_PERCENT},
        )
    finally:
        logging.disable(logging.NOTSET)


def _hidden_nodes(nodes: Sequence[Any]) -> list[str]:
    """Those between the first layer, which is quicker in float32, and the last, whose outputs need it."""
    layers = [index for index, node in enumerate(nodes) if node.op_type in ("Conv", "MatMul", "Gemm")]
    kinds = ("Conv", "Add", "Relu", "Resize", "Flatten", "MatMul")
    return [node.name for node in nodes[layers[1] : layers[-1]] if node.op_type in kinds]

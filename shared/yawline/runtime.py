"""The one place that starts onnxruntime: on one thread, with its telemetry off."""

import os
from pathlib import Path
from typing import Any

from yawline.errors import ModelError


def open_session(model: Path | bytes) -> Any:
    """An inference session for an ONNX file or its bytes."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read at import.
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    try:
        content = model if isinstance(model, bytes) else model.read_bytes()
        return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    except OSError as error:
        raise ModelError(f"cannot read {error.filename}: {error.strerror}") from None
    except Exception as error:  # onnxruntime's errors share no narrower base.
        name = model if isinstance(model, Path) else "the model"
        raise ModelError(f"{name} is not a usable ONNX file") from error

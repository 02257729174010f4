"""Still images: the declared size is checked first, and EXIF orientation is applied."""

import io
import warnings

import cv2
import numpy as np
from PIL import Image

from yawline.errors import InputError
from yawline.frame import MAX_PIXELS, Frame, check_size

_FORMATS = ["JPEG", "PNG", "BMP", "WEBP", "TIFF", "PPM"]

cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def decode_image(data: bytes) -> Frame:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data), formats=_FORMATS) as header:
            size = header.size
    except Image.DecompressionBombError:
        raise InputError(f"the image is too large: up to {MAX_PIXELS:,} pixels are accepted") from None
    except OSError, ValueError, SyntaxError:
        raise InputError("the image is broken, or is not JPEG, PNG, BMP, WebP, TIFF or PNM") from None
    check_size(*size)
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYCOLOR)
    if image is None:
        raise InputError("the image is broken or cut short")
    return Frame.from_array(image)

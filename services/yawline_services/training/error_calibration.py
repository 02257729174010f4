"""Corrects the face network's own error estimate, so that it holds nine times in ten at every size and yaw."""

from pathlib import Path

import numpy as np
from sklearn.linear_model import QuantileRegressor

from yawline import boxes, geometry
from yawline.face_network import FaceNetwork, error_terms
from yawline.modelfiles import set_constants
from yawline_services.training.datasets import load_photos, shrunk


def calibrate_errors(data: Path, path: Path) -> None:
    set_constants(path, "face", {})
    network, terms, shortfalls = FaceNetwork(path), [], []
    for name in ("fairface", "pointing04", "london"):
        photos = load_photos(data, name, "tune")
        for index, truth in enumerate(photos.labels["quaternion"].tolist()):
            for side_px in (None, 48, 32, 24):
                frame, box = shrunk(photos.image(index), photos.labels["box"][index], side_px)
                thorough = bool(index % 2)
                (first,) = network.read(frame.luma, [(box, 0.0)])
                (reading,) = network.read(frame.luma, [(first.box, first.next_lean_deg)], None, thorough)
                log_error_rad = np.log(np.radians(reading.error_deg))
                terms.append(error_terms(log_error_rad, boxes.side(reading.box), reading.rotation, thorough))
                shortfalls.append(np.log((geometry.separation_deg(reading.rotation, truth) + 0.01) / reading.error_deg))
    fitted = QuantileRegressor(quantile=0.9, alpha=0, fit_intercept=False, solver="highs-ipm").fit(terms, shortfalls)
    set_constants(path, "face", {"error_factors": fitted.coef_.tolist()})

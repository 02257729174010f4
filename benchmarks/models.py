"""Each model alone, beside its peer."""

import numpy as np

import yawline
from benchmarks import clips
from benchmarks.baseline import Baseline, bgr_frames
from benchmarks.timing import cpu_s
from tests.support.samples import points
from yawline.frame import Frame


def tables():
    models, baseline = yawline.Models().load(), Baseline()
    image = next(bgr_frames(clips.simulated(1, 360)))[0]
    frame, (box,) = Frame.from_array(image), baseline.process(image)
    (reading,) = models.face_network.read(frame.luma, [(box, 0.0)])
    faces = np.array([points(*angles) for angles in np.random.default_rng(0).uniform(-1, 1, (1000, 3)) * [90, 45, 30]])

    def micros(work, count):
        return 1e6 * cpu_s(lambda: [work() for _ in range(count)], 5) / count

    face = micros(lambda: models.face_network.read(frame.luma, [(box, 0.0)]), 300)
    pairs = {
        "Face network, one face, crop included; opentrack": (face, micros(lambda: baseline.pose(frame.luma, box), 100)),
        "Detector, 640×360; YuNet-n": tuple(
            micros(lambda d=d: d.detect(frame, 1.0), 40) for d in (models.detector, baseline.detector)
        ),
        "Codebook, one face; our face network": (
            micros(lambda: models.codebook.classify(reading.crop[None], reading.descriptors), 300),
            face,
        ),
    }
    rows = [[name, ours, theirs, ours / theirs] for name, (ours, theirs) in pairs.items()]
    rows.append(["Normalizer, one face alone", micros(lambda: yawline.normalize(faces[0]), 300), None, None])
    rows.append(["Normalizer, one face of 1,000", micros(lambda: yawline.normalize(faces), 5) / 1000, None, None])
    yield "Models, on one thread", ["Ours; beside", "Ours (µs)", "Beside (µs)", "Ratio"], rows

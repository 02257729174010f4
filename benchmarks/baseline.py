"""The best pipeline that a user could assemble: PyAV, YuNet-n at 640 px wide and opentrack on every frame."""

import av
import cv2
import numpy as np

from benchmarks.clips import MATERIAL
from yawline import boxes
from yawline.detection.yunet import YuNet
from yawline.frame import Frame
from yawline.runtime import open_session


class Baseline:
    def __init__(self):
        self.detector = YuNet(MATERIAL / "peers/yunet_n_dynamic.onnx")
        self._network = open_session(MATERIAL / "peers/opentrack-head-pose-0.4-small-int8.onnx")
        self._input = self._network.get_inputs()[0].name

    def process(self, image):
        """The boxes that it found a pose for."""
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        found = [box for box, _ in self.detector.detect(Frame(grey, image), 640 / image.shape[1])]
        for box in found:
            self.pose(grey, box)
        return found

    def pose(self, grey, box):
        side = max(2, round(boxes.side(box)))
        crop = cv2.resize(cv2.getRectSubPix(grey, (side, side), boxes.centre(box)), (129, 129))
        return self._network.run(["quat"], {self._input: (crop.astype(np.float32) / 255 - 0.5)[None, None]})[0]


def decoded(clip):
    with av.open(clip) as container:
        container.streams.video[0].cctx.thread_count = 1
        yield from container.decode(video=0)


def bgr_frames(clip):
    converter = av.video.reformatter.VideoReformatter()
    return ((converter.reformat(frame, format="bgr24", threads=1).to_ndarray(), frame.time) for frame in decoded(clip))

"""Files as users save them give the clean file's result."""

import shutil

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from tests.support.samples import ffmpeg, portrait
from yawline import Event, Pipeline
from yawline_services.config import CameraSettings
from yawline_services.ingest.decoder import Decoder
from yawline_services.ingest.reader import Reader
from yawline_services.ingest.sources import Source
from yawline_services.offline.analysis import Analysis


def analysed(path, **settings):
    problems, settings = [], CameraSettings(**settings)
    items = Analysis(Source.parse(str(path)), settings, Pipeline(settings), problems.append)
    return [item for item in items if not isinstance(item, Event)], problems


def yaws(items):
    return np.array([item.result.faces[0].pose.yaw_deg for item in items])


@pytest.fixture(scope="module")
def clean(clip):
    return analysed(clip)[0]


def assert_like(path, clean):
    items, problems = analysed(path)
    assert problems == []
    assert [item.seq for item in items] == list(range(100))
    assert [item.result.time_s for item in items] == pytest.approx(np.arange(100) / 25, abs=0.002)
    assert (items[0].result.width, items[0].result.height) == (640, 360)
    assert np.abs(yaws(items) - yaws(clean)).mean() < 2


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Caméra 1: 50%d.MP4", "-c copy"),
        ("raw.h264", "-c copy"),
        ("stream.ts", "-c copy"),
        ("bframes.avi", "-c:v libx264 -preset veryfast"),
        ("xvid.avi", "-c:v mpeg4 -bf 2 -q:v 3"),
        ("part2.mp4", "-c:v mpeg4 -bf 2 -q:v 3"),
        ("sound.mkv", "-f lavfi -i sine=d=5 -c:v copy"),
        ("ten-bit.mp4", "-pix_fmt yuv420p10le -preset veryfast"),
        ("open-gop.mp4", "-c:v libx265 -preset ultrafast -x265-params keyint=20:log-level=none"),
        ("grey16.mkv", "-pix_fmt gray16le -c:v ffv1"),
        ("alpha.mov", "-pix_fmt argb -c:v qtrle"),
        ("motion.avi", "-c:v mjpeg -q:v 3"),
        ("web.webm", "-c:v libvpx-vp9 -deadline realtime -cpu-used 8 -b:v 1M"),
        ("narrow.mp4", "-vf scale=480:360,setsar=4/3 -preset veryfast"),
    ],
)
def test_containers_and_pixel_formats(tmp_path, clip, clean, name, options):
    ffmpeg("-i", clip, *options.split(), f"file:{tmp_path / name}")
    assert_like(tmp_path / name, clean)


@pytest.mark.parametrize(
    ("stored", "degrees", "flip"),
    [
        ("transpose=1", 90, False),
        ("transpose=2", -90, False),
        ("hflip,vflip", 180, False),
        ("hflip", 0, True),
        ("transpose=0", -90, True),
    ],
)
def test_rotation_metadata(tmp_path, clip, clean, stored, degrees, flip):
    ffmpeg("-i", clip, "-vf", stored, "-preset", "veryfast", tmp_path / "stored.mp4")
    with av.open(tmp_path / "stored.mp4") as source, av.open(tmp_path / "turned.mp4", "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        stream.set_display_rotation(degrees, hflip=flip)
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                target.mux(packet)
    assert_like(tmp_path / "turned.mp4", clean)


def test_variable_frame_rate_and_edit_lists_take_the_containers_times(tmp_path, clip, clean):
    ffmpeg("-i", clip, "-vf", "select='lt(n,10)+not(mod(n,5))'", "-vsync", "vfr", tmp_path / "uneven.mkv")
    times_s = [item.result.time_s for item in analysed(tmp_path / "uneven.mkv")[0]]
    assert times_s == pytest.approx([n / 25 for n in range(100) if n < 10 or n % 5 == 0])
    ffmpeg("-ss", "1.2", "-i", clip, "-c", "copy", tmp_path / "cut.mp4")
    items, problems = analysed(tmp_path / "cut.mp4")
    assert (problems, [item.seq for item in items]) == ([], list(range(70)))
    assert np.abs(yaws(items) - yaws(clean[30:])).mean() < 1


def test_a_size_change_in_mid_stream(tmp_path, clip, clean):
    ffmpeg("-i", clip, "-c", "copy", tmp_path / "a.h264")
    ffmpeg("-i", clip, "-vf", "scale=480:270", tmp_path / "b.h264")
    (tmp_path / "both.h264").write_bytes((tmp_path / "a.h264").read_bytes() + (tmp_path / "b.h264").read_bytes())
    items, _ = analysed(tmp_path / "both.h264")
    assert [item.result.width for item in items] == [640] * 100 + [480] * 100
    assert np.abs(yaws(items[100:]) - yaws(clean)).mean() < 2


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", "-c copy -movflags faststart"), ("a.mkv", "-c copy"), ("a.avi", "-c:v mjpeg"), ("a.gif", "")],
)
def test_a_truncated_file_gives_its_frames_and_says_where_it_broke(tmp_path, clip, name, options):
    ffmpeg("-i", clip, *options.split(), path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    items, problems = analysed(path)
    assert 30 < len(items) < 80
    assert "broke off after frame" in problems[0]


def test_a_bad_file_in_a_folder_spares_the_others(tmp_path, clip):
    (tmp_path / "1.mp4").write_text("not a video")
    (tmp_path / "2.jpg").write_text("not an image")
    cv2.imwrite(str(tmp_path / "3.PNG"), portrait())
    shutil.copy(clip, tmp_path / "10.mp4")
    items, problems = analysed(tmp_path)
    assert (len(items), len(problems)) == (101, 2)


def test_exif_orientation(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(portrait(40)[..., ::-1])).save(tmp_path / "phone.jpg", exif=exif)
    (item,), _ = analysed(tmp_path / "phone.jpg")
    assert (item.result.width, item.result.faces[0].pose_class) == (640, 45)


def test_the_rate_limit_goes_by_the_frames_own_times(clip):
    assert [item.seq for item in analysed(clip, max_fps=5)[0]] == list(range(0, 100, 5))


@pytest.mark.parametrize("lost", [0, 5, 17, 98])
def test_a_lost_packet_never_gives_corrupt_pixels(clip, clean, lost):
    messages, decoder = list(Reader(Source.parse(str(clip)), CameraSettings(), print).messages()), Decoder()
    tags = [index for index in range(len(messages)) if index != lost]
    outcomes = [outcome for index in tags for outcome in decoder.feed(messages[index], index)]
    assert [outcome.tag for outcome in outcomes] == tags
    pictures = [outcome for outcome in outcomes if outcome.frame]
    assert len(pictures) >= 88
    assert all((outcome.frame().luma == clean[round(outcome.time_s * 25)].frame.luma).all() for outcome in pictures)

"""The manual's examples run, its settings are valid, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
import textwrap

import cv2
import pytest
import typer

from tests.support.needs import ROOT
from tests.support.rig import Rig
from tests.support.samples import portrait
from yawline_services.cli import app
from yawline_services.config import CameraEntry, ServiceSettings, load_settings

PAGES = [ROOT / "README.md", ROOT / "shared/yawline/models/README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    found = ((page, re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)) for page in PAGES)
    return [pytest.param(textwrap.dedent(block), id=page.name) for page, texts in found for block in texts]


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_run(code, tmp_path, clip, server, models, own):
    (tmp_path / "clip.mp4").symlink_to(clip)
    cv2.imwrite(str(tmp_path / "photo.jpg"), portrait(10))
    own(Rig(server.url, models)).add_worker()
    env = os.environ | {"YAWLINE_REDIS_URL": server.url}
    assert subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=env, stdout=subprocess.PIPE, check=True
    ).stdout


@pytest.mark.parametrize("text", blocks("yaml"))
def test_settings_examples_are_valid(text, tmp_path):
    (tmp_path / "site.yaml").write_text(text)
    assert load_settings(tmp_path / "site.yaml").cameras


@pytest.mark.parametrize("text", blocks("sh"))
def test_commands_have_the_options_shown(text):
    for line in re.findall(r"(?:^|bin/|-- )yawline ([^>#\n]*)", text.replace("\\\n", " "), re.MULTILINE):
        command, words = typer.main.get_command(app), shlex.split(line)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert {word for word in words if word.startswith("--")} <= {
            name for each in command.params for name in each.opts
        }


def test_every_setting_is_described():
    text = (ROOT / "docs/cameras.md").read_text()
    assert [name for name in ServiceSettings.model_fields | CameraEntry.model_fields if f"`{name}`" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            assert anchor in [
                title.lower().replace(" ", "-") for title in re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            ]

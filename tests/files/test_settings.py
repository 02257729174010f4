import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.needs import ROOT
from yawline import InputError
from yawline_services.config import CameraSettings, ServiceSettings, load_settings
from yawline_services.ingest.sources import Source, named_source
from yawline_services.redaction import redact


def load(tmp_path, text):
    (tmp_path / "settings.yaml").write_text(text)
    return load_settings(tmp_path / "settings.yaml")


def test_defaults_relative_paths_and_names_as_written(tmp_path):
    settings = load(
        tmp_path, "defaults: {fov_deg: 70}\ncameras:\n  007: {source: a.mp4}\n  no: {fov_deg: 90}\n  bare:\n"
    )
    assert [settings.camera(name).fov_deg for name in ("007", "no", "bare", "unlisted")] == [70, 90, 70, 70]
    assert settings.cameras["007"].source.get_secret_value() == str(tmp_path / "a.mp4")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cameras: {a: {keep: newest}}", "cameras.a.keep: Input should be 'all' or 'latest'"),
        (
            "cameras: {a: {mount: {pich_deg: 3}}}",
            "cameras.a.mount.pich_deg: unknown setting; expected one of yaw_deg, pitch_deg",
        ),
        ("cameras: {a: {targets: [{name: x, size: 3}]}}", "expected one of name, direction"),
        ("cameras: {a: {fov_deg: 400}}", "less than or equal to 170"),
        ("version: 2", "version: Input should be 1"),
        ("cameras:\n  a: {}\n  a: {}", "line 3: not valid YAML: a is given twice"),
        ("cameras: {'{a}': {}}", "cannot name a camera"),
        ("cameras:\n  a: {source: 'rtsp://u:hunter2@127.0.0.1/x}", "not valid YAML"),
        ("cameras: {a: {password: hunter2}}", "password_env"),
        ("[" * 5000, "nested too deeply"),
    ],
)
def test_an_error_names_the_field_and_what_it_allows(tmp_path, text, message):
    with pytest.raises(InputError) as error:
        load(tmp_path, text)
    assert message in str(error.value)
    assert "hunter2" not in str(error.value)


def test_the_published_schema_is_current():
    assert json.loads((ROOT / "docs/settings.schema.json").read_text()) == ServiceSettings.model_json_schema()


@given(st.text("@%/:#?= x1", max_size=6), st.text("@%/:#?= x1", max_size=6))
def test_no_part_of_a_password_shows(before, after):
    url = f"rtsp://admin:SECRET{before}SECRET{after}SECRET@127.0.0.1:9/path?token=SECRET"
    try:
        name, source = named_source(url)
        shown = f"{name} {source} {source.label}"
        assert not source.shareable
    except InputError as error:
        shown = str(error)
    assert "SECRET" not in shown + redact(f"cannot open ({url})")


def test_a_urls_name_depends_on_its_path_but_not_on_its_credentials():
    names = [
        named_source(url)[0] for url in ("rtsp://a:b@localhost:9/1", "rtsp://localhost:9/1", "rtsp://localhost:9/2")
    ]
    assert names[0] == names[1] != names[2]
    assert names[0].startswith("localhost-")


def test_separate_credentials_are_encoded_once_and_a_complete_url_is_used_as_given(monkeypatch):
    monkeypatch.setenv("WHO", "ad min")
    monkeypatch.setenv("WORD", "p@s%2F/")
    settings = CameraSettings(username_env="WHO", password_env="WORD")
    assert Source.parse("rtsp://localhost/a").with_credentials(settings) == "rtsp://ad%20min:p%40s%252F%2F@localhost/a"
    assert Source.parse("rtsp://u:p%40@localhost/a").with_credentials(settings) == "rtsp://u:p%40@localhost/a"

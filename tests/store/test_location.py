import os
import traceback

import pytest

from benchgate.errors import InfrastructureError, InputError
from benchgate.store.location import open_store


def test_the_argument_wins_over_the_variable_and_that_over_the_default(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("BENCHGATE_STORE", raising=False)
    assert open_store(None).url == str(tmp_path / ".benchgate/store")
    monkeypatch.setenv("BENCHGATE_STORE", "variable")
    assert open_store(None).url == str(tmp_path / "variable")
    assert open_store("argument").url == str(tmp_path / "argument")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "url", ["gs://b/p", "s3:/b/p", " s3://b", "https://me:hunter2@h/", "s3://", "s3://k:hunter2@b"]
)
def test_other_urls_are_refused_without_repeating_them(url):
    with pytest.raises(InputError, match="s3://bucket/prefix") as refusal:
        open_store(url)
    assert "hunter2" not in str(refusal.value)


def test_a_folder_lists_only_its_own_files(store):
    for key in ("a/x", "a/b/y", "ab/z"):
        store.write(key, b"")
    assert store.files("a") == ["b/y", "x"]
    assert store.files("absent") == []
    with pytest.raises(InfrastructureError, match="a/absent"):
        store.read("a/absent")


def test_a_file_in_place_of_the_folder_is_an_infrastructure_error(tmp_path):
    (tmp_path / "file").touch()
    store = open_store(str(tmp_path / "file"))
    with pytest.raises(InfrastructureError, match="cannot write"):
        store.write("results/a", b"")
    with pytest.raises(InfrastructureError, match="cannot list"):
        store.files("results")


def test_a_store_opens_while_its_server_is_down_and_works_once_it_is_back(minio):
    minio.stop()
    store = open_store(minio.url + "/")
    assert store.url == minio.url
    with pytest.raises(InfrastructureError, match="EndpointConnectionError"):
        store.write("a", b"1")
    minio.start()
    store.write("a", b"1")
    assert store.read("a") == b"1"


def test_an_update_that_was_overtaken_is_made_again_on_the_newer_file(minio):
    store, overtaking = open_store(minio.url), [b"second", b"first"]

    def append(data):
        if overtaking:
            store.write("a", overtaking.pop())
        return (data or b"") + b"!"

    store.update("a", append)
    assert store.read("a") == b"second!"


def test_missing_credentials_are_named_with_what_to_set(minio, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    # boto3 would go on to ask a container's or an instance's services for keys.
    for name in [name for name in os.environ if name.startswith(("AWS_CONTAINER", "AWS_WEB"))]:
        monkeypatch.delenv(name)
    with pytest.raises(InfrastructureError, match="NoCredentialsError; set AWS_ACCESS_KEY_ID"):
        open_store(minio.url).write("a", b"")


def test_s3_errors_hold_no_secrets(minio, monkeypatch):
    endpoint = minio.environ["AWS_ENDPOINT_URL"]
    secret = "hunter2"
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", secret)
    for url, cause in ((endpoint, "SignatureDoesNotMatch"), (f"{secret} is no URL", "ValueError")):
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", url)
        with pytest.raises(InfrastructureError, match=cause) as failure:
            open_store(minio.url).write("a", b"")
        assert secret not in "".join(traceback.format_exception(failure.value))

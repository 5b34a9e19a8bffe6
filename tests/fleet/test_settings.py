import pytest

from benchgate.errors import InputError
from benchgate.fleet.settings import Settings, check_suite, load_settings
from benchgate.fleet.variables import server_variables


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.delenv("BENCHGATE_STORE", raising=False)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ops").mkdir()

    def load(text, **overrides):
        (tmp_path / "ops" / "fleet.yaml").write_bytes(text.encode())
        return load_settings(tmp_path / "ops" / "fleet.yaml", **overrides)

    return load


def test_the_shipped_file_says_what_an_empty_one_means(load, tmp_path):
    assert load_settings(None) == load("") == Settings(str(tmp_path / ".benchgate" / "store"))


def test_folders_are_relative_to_the_file_and_flags_win(load, tmp_path):
    settings = load("repository: ..\nstore: kept\nsuite: a.py", store="other")
    assert (settings.repository, settings.store) == (str(tmp_path), str(tmp_path / "other"))


def test_a_file_as_people_type_it_is_understood(load):
    settings = load(
        "\ufefflabels: CUDA, H100\r\ntimezone: europe/paris\r\nbranch: 1.10\r\nstrict: Yes\r\n"
        "repository: git@github.com:o/r.git\r\n"
    )
    assert (settings.labels, settings.timezone) == (("cuda", "h100"), "Europe/Paris")
    assert (settings.branch, settings.strict) == ("1.10", True)
    assert settings.repository == "git@github.com:o/r.git"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cron: nightly", "fleet.yaml:2: .*no cron schedule"),
        ("timezone: Mars/Olympus", "fleet.yaml:2: unknown time zone"),
        ("repositry: x", 'did you mean "repository"'),
        ("shard_timeout: 0", "must be over 0"),
        ("labels: [a/b]", "fleet.yaml:2: a label is"),
        ("suite: benchmarks/ops.py", "needs a repository"),
    ],
)
def test_a_bad_setting_is_named(load, line, message):
    with pytest.raises(InputError, match=message):
        load(f"strict: no\n{line}")


def test_a_bad_flag_is_named_in_place_of_a_line(load):
    with pytest.raises(InputError, match=r"^--repository: .*credentials"):
        load("", repository="https://me@host/r.git")


@pytest.mark.parametrize("url", ["https://me:hunter2@host/r.git", "https://hunter2@host/r.git"])
def test_a_url_with_credentials_is_refused_and_not_repeated(load, url):
    with pytest.raises(InputError, match="credentials") as caught:
        load(f"repository: {url}")
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("suite", ["../x.py", "/etc/x.yaml", "a/../../x.yml", ".git/x.py"])
def test_a_suite_stays_inside_the_checkout(suite):
    with pytest.raises(InputError, match="leaves the checkout"):
        check_suite(suite, "repository")


def test_the_server_leaves_loopback_only_with_auth(tmp_path, monkeypatch):
    monkeypatch.delenv("PREFECT_SERVER_API_AUTH_STRING", raising=False)
    with pytest.raises(InputError, match="PREFECT_SERVER_API_AUTH_STRING"):
        server_variables("0.0.0.0", 4200, tmp_path)

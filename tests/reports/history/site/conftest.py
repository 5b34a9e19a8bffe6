import pytest

from benchgate.reports.history.site import site_files


@pytest.fixture
def write_site(tmp_path):
    def write(history):
        for path, content in site_files(history):
            (tmp_path / path).parent.mkdir(exist_ok=True)
            (tmp_path / path).write_bytes(content)

    return write


@pytest.fixture
def visit(browser, write_site, tmp_path):
    """Opens a history's site from its folder; it may neither complain nor leave that folder."""
    page = browser.new_page()
    page.set_default_timeout(120_000)
    page.requested, complaints = [], []
    page.on("request", lambda request: page.requested.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)

    def open_site(history):
        write_site(history)
        page.goto((tmp_path / "index.html").as_uri())
        return page

    yield open_site
    page.close()
    assert complaints == []
    assert all(url.startswith(tmp_path.as_uri()) for url in page.requested)

"""The site in Chromium, opened from a folder."""

from dataclasses import replace

from fixtures.fleet import wait_for

from benchgate.records.metric import INSTRUCTIONS, Metric


def hover(page, chart, point):
    """Moves the pointer to a point of a chart, and gives the lines that show there."""
    holder = page.locator(".chart").nth(chart)
    dot = holder.locator(".point").nth(point)
    dot.scroll_into_view_if_needed()
    box = dot.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    holder.locator(".hovertext").wait_for()
    return holder.locator(".hovertext .line").all_text_contents()


def search(page, text, found):
    page.fill("#search", text)
    page.get_by_text(found, exact=True).wait_for()
    return page.locator("#entries a").all_inner_texts()


def test_a_search_leads_to_charts_with_commits_on_hover_and_on_to_the_run(nights, visit):
    made = nights()
    slowed = made.series("softmax", [1e-3] * 30 + [1.25e-3] * 10, changes=[made.change(30, 1.25)])
    counted = made.series("softmax", [65_100_001] * 5 + [65_438_523] * 5, INSTRUCTIONS, first=30)
    counted.runs[7] = 3
    others = [made.series(f"add_{n}") for n in range(1, 600)]
    others.append(made.series("add_0", [2e-3] * 10))
    page = visit(made.history([*others, counted, slowed], [made.regression(slowed, 30)], [37]))
    assert page.locator("h1").inner_text() == "1 open regression"
    assert "days ago" in page.inner_text("#age")
    assert len(page.requested) == 2, "the first page loads neither data nor Plotly"

    assert search(page, "main", "601 of 601 cases")[:4] == ["softmax", "add_0", "add_1", "add_2"]
    assert "2.00 ms on 2020-01-10" in page.inner_text("#entries")
    page.click("#more")
    assert page.locator("#entries a").count() == 200
    assert search(page, "(no such", "0 of 601 cases") == []
    assert search(page, "MAX ops", "1 of 601 cases") == ["softmax"]

    page.click("#entries a")
    assert hover(page, 0, 30)[:2] == ["1.25 ms ±1.25%", "commit 30c0ffee30c0, 2020-01-31"]
    assert page.locator(".chart .annotation").all_text_contents() == ["+25.0%"]
    dots = [page.locator(".point").nth(i).bounding_box()["x"] for i in (29, 30)]
    assert dots[0] < page.locator(".shapelayer path").bounding_box()["x"] < dots[1]
    assert page.locator(".chart").first.locator(".js-fill").count() == 1
    assert "benchgate bisect softmax" in page.inner_text("#page-view")
    assert hover(page, 1, 7) == [
        "65,438,523 instructions ±1.25%",
        "commit 37c0ffee37c0, 2020-02-07",
        "main, torch main",
        "median of 3 runs",
    ]
    assert sum("data/cases-" in url for url in page.requested) == 1

    page.mouse.down()
    page.mouse.up()
    page.click(".picked a")
    page.get_by_role("heading", name="Run run-37").wait_for()
    for part in ("ops::crash()", "main raised", "GPU driver", made.commit(37)):
        assert part in page.inner_text("#page-view")
    page.go_back()
    page.go_back()
    page.get_by_text("1 of 601 cases").wait_for()
    assert page.input_value("#search") == "MAX ops"


def test_users_text_stays_text_on_every_page(nights, visit):
    text = "</script><img src=x onerror=f()><a href='x'>é</a>&amp;%{x}{{7*7}}#/%"
    made = nights(text + "\x1b\ud800")
    series = made.series(text, metric=Metric(text, text), changes=[made.change(38, 0.5)])
    page = visit(made.history([series], [made.regression(series, 39)], [39]))

    def check(view, times):
        assert page.inner_text(view).count(text) >= times
        assert page.locator("img, a[href=x], .chart a").count() == 0

    check("#overview-view", 8)
    page.click("nav >> text=Runs")
    page.locator("#runs-view").wait_for()
    check("#runs-view", 40)
    assert search(page, text, "1 of 2 cases") == [text]
    page.click("#entries a")
    lines = hover(page, 0, 5)
    assert lines[0] == f"0.001 {text} ±1.25%"
    assert lines[2].startswith(text + r"\x1b\ud800")
    check("#page-view", 8)
    page.click("nav >> text=Overview")
    page.click("#overview-view >> text=run-39")
    page.get_by_role("heading", name="Run run-39").wait_for()
    check("#page-view", 12)


def test_data_from_another_build_is_refused_rather_than_drawn(nights, visit, write_site):
    made = nights()
    history = made.history([made.series("add")])
    page = visit(history)
    write_site(replace(history, origins=history.origins[::-1]))
    page.fill("#search", "add")
    assert "Reload" in page.get_by_role("alert").inner_text()
    page.reload()
    page.get_by_text("1 of 1 cases").wait_for()


def test_a_failing_case_is_shown_linked_and_found_by_its_token(nights, visit):
    made = nights()
    page = visit(made.history([made.series("add")], failing=[39]))
    page.click("#overview-view a >> text=ops::crash()")
    page.get_by_text("in its latest run").wait_for()
    assert (page.title(), "main raised" in page.inner_text("#page-view")) == (
        "crash · benchgate",
        True,
    )
    assert search(page, "ops::crash()", "1 of 2 cases") == ["crash"]
    assert "failed on 2020-02-09" in page.inner_text("#entries")
    page.evaluate("location.hash = '#cases/100%'")
    page.get_by_text("0 of 2 cases").wait_for()
    assert page.input_value("#search") == "100%"


def test_a_value_is_labelled_when_it_could_be_one_of_several(nights, visit):
    made = nights()
    on_main = made.series("add")
    older = replace(made.series("add", [5e-3] * 9), suite_branch=replace(made.line, branch="old"))
    page = visit(made.history([older, on_main]))
    search(page, "add", "1 of 1 cases")
    assert page.inner_text("#entries .entry > :nth-child(3)") == "1.00 ms\nmain, main, main"


def test_the_browser_notices_that_the_nights_stopped_after_the_site_was_written(nights, visit):
    made = nights()
    page = visit(replace(made.history([made.series("add")]), nightly=frozenset([made.line])))
    assert page.inner_text(".outcome.unsure h1") == "A nightly run has stopped"


def test_the_keyboard_reaches_commands_and_points_and_back_keeps_the_zoom(nights, visit):
    made = nights()
    steps = [made.change(night, 1.25) for night in (20, 21)]
    slowed = made.series("softmax", [1e-3] * 20 + [2e-3] * 20, changes=steps)
    others = [made.series(f"add_{n}") for n in range(150)]
    page = visit(made.history([slowed, *others], [made.regression(slowed, 21)]))
    page.focus(".card.bad .step a")
    page.keyboard.press("Tab")
    assert page.evaluate("getSelection().toString()") == "benchgate bisect softmax"

    search(page, "main", "151 of 151 cases")
    page.click("#more")
    page.click("#entries a")
    page.locator(".annotation").nth(1).wait_for()
    first, second = (each.bounding_box() for each in page.locator(".annotation").all())
    assert second["y"] + second["height"] <= first["y"] + 1
    page.evaluate(
        "Plotly.relayout(document.querySelector('.chart'), {'xaxis.range': [30, 39]}) && 0"
    )
    page.focus(".chart")
    for key in ("End", "ArrowLeft", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    page.get_by_role("heading", name="Run run-38").wait_for()
    page.go_back()
    start = "document.querySelector('.chart')?.layout?.xaxis.range[0]"
    wait_for(lambda: page.evaluate(start) == 30, "the zoom to come back", 20)
    page.go_back()
    page.locator("#entries a").nth(150).wait_for()


def test_on_a_phone_the_interval_is_written_out_and_a_swipe_scrolls(
    nights, browser, write_site, tmp_path
):
    made = nights()
    slowed = made.series("softmax")
    write_site(
        made.history(
            [slowed], [made.regression(slowed, 30), made.regression(slowed, 9, closed="mended")]
        )
    )
    with browser.new_page(
        viewport={"width": 375, "height": 400}, has_touch=True, is_mobile=True
    ) as page:
        page.goto((tmp_path / "index.html").as_uri())
        assert page.get_by_text("+24.0% to +26.0%").first.is_visible()
        assert "found 2020-01-10 · regression, mended" in page.text_content("#overview-view")
        page.click(".card.bad .step a")
        page.locator(".point").first.wait_for()
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        touch = page.context.new_cdp_session(page)
        for kind, heights in [("Start", [350]), ("Move", [300]), ("Move", [200]), ("End", [])]:
            points = [{"x": 200, "y": y} for y in heights]
            touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        wait_for(lambda: page.evaluate("scrollY") > 50, "the swipe over the chart to scroll", 20)

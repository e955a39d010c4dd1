import base64
import io
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile
from manual import blocks, commands
from playwright.sync_api import expect, sync_playwright
from tiny import make_dialogs

from krtod.loading import load_pipeline
from krtod.serving.requests import MAX_BODY_BYTES

ASKED = [{"role": "user", "content": "what does Plus cost"}]
MARKUP = '<img src=x onerror="document.title=1"> **bold** =1+1 $$x$$'


def silence(seconds=1, kind="WAV"):
    soundfile.write(recording := io.BytesIO(), np.zeros(8000 * seconds), 8000, format=kind)
    return recording.getvalue()


def test_concurrent_conversations_get_the_answers_that_they_get_alone(bot_server, finished_run):
    requests = [
        {"messages": [{"role": "user", "content": d["turns"][0]["user"]}], "kb": d["kb"]} for d in make_dialogs(48)
    ]
    bot = load_pipeline(finished_run / "model")
    expected = [bot(request["messages"], kb=request["kb"], fallback="No idea.")["response"] for request in requests]
    assert len(set(expected)) > 5
    with ThreadPoolExecutor(16) as pool:
        answers = pool.map(lambda request: bot_server.post("/v1/respond", json=request).json(), requests)
        assert [answer["response"] for answer in answers] == expected


def test_the_kb_file_is_followed_and_a_broken_one_leaves_the_last_in_use(bot_server, kb_file):
    def served(content):
        kb_file.write_text(content)
        (fact,) = bot_server.post("/v1/respond", json={"messages": ASKED, "threshold": 0}).json()["facts"]
        return fact["value"], bot_server.get("/health").json()["status"]

    assert served("plan,price\nPlus,21\n") == ("21", "ok")
    assert served('plan,price\nPlus,"22\n') == ("21", "stale kb")
    assert served("plan,price\nPlus,20\n") == ("20", "ok")


def test_a_request_cannot_name_a_file(bot_server, tracker_server, kb_file):
    path = str(kb_file)
    assert bot_server.post("/v1/respond", json={"messages": ASKED, "kb": path}).status_code == 422
    for fields in ({"schema": path}, {"names": path}, {"recognizer": path}, {"messages": path}):
        assert tracker_server.post("/v1/track", json={"messages": ASKED} | fields).status_code == 422
    for message in ({"audio": path}, {"content": [{"type": "audio", "path": path}]}):
        refusal = tracker_server.post("/v1/track", json={"messages": [{"role": "user"} | message]})
        assert refusal.status_code == 422 and kb_file.name not in refusal.text
    named = tracker_server.post("/v1/track", json={"messages": [{"role": "user", "content": "call.wav"}]})
    assert named.json()["heard"] == "call.wav"
    for client in (bot_server, tracker_server):
        assert client.get(f"/gradio_api/file={path}").status_code == 404
        event = {"data": [{"path": path, "meta": {"_type": "gradio.FileData"}}, "", None], "fn_index": 1}
        assert client.post("/gradio_api/queue/join", json=event).status_code == 403
    assert bot_server.post("/gradio_api/upload", files={"files": b"x"}).status_code == 404


@pytest.mark.parametrize(
    ("request_options", "status"),
    [
        ({"content": b" " * (MAX_BODY_BYTES + 1)}, 413),
        ({"content": iter([b"{}"])}, 411),
        ({"json": {"messages": ASKED * 401}}, 422),
        ({"json": {"messages": [{"role": "user", "content": "a" * 10_001}]}}, 422),
        ({"json": {"messages": [{"role": "assistant", "content": "hello"}]}}, 422),
        ({"json": {"messages": ASKED}, "headers": {"Host": "other.invalid"}}, 403),
        ({"json": {"messages": ASKED}, "headers": {"Origin": "http://other.invalid"}}, 403),
    ],
)
def test_refusals_say_why(bot_server, request_options, status):
    response = bot_server.post("/v1/respond", **request_options)
    assert (response.status_code, response.json().keys()) == (status, {"error"})


def test_tracking_text_and_audio(tracker_server):
    def track(recording):
        spoken = {"role": "user", "audio": base64.b64encode(recording).decode()}
        said = [{"role": "user", "content": "something cheap please"}, {"role": "assistant", "content": "okay"}]
        return tracker_server.post("/v1/track", json={"messages": [*said, spoken]}).json()

    assert track(silence()) == {"heard": "", "corrected": "", "state": {"table-price": "cheap"}, "repairs": []}
    assert "too long" in track(silence(601, "FLAC"))["error"]


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_manuals_requests(bot_server, tracker_server):
    requests = [words for _, code in blocks("docs/serving.md") for words in commands(code) if words[0] == "curl"]
    assert len(requests) == 3
    for request in requests:
        address = str((tracker_server if "/track" in request[1] else bot_server).base_url)
        words = [word.replace("http://127.0.0.1:7860", address) for word in request]
        subprocess.run([*words, "--fail", "--noproxy", "*"], check=True, capture_output=True)


@pytest.fixture
def visit():
    """Opens a server's page. Afterwards, checks that it asked nothing of any other address."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    outside = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic", "--no-proxy-server"])

        def visit(client):
            page = browser.new_page()
            page.route(
                re.compile(r"^https?://(?!127\.0\.0\.1)"),
                lambda route: outside.append(route.request.url) or route.abort(),
            )
            page.goto(str(client.base_url))
            return page

        expect.set_options(timeout=30_000)
        yield visit
    assert not outside


def say(page, text):
    page.get_by_label("You", exact=True).fill(text)
    page.get_by_label("You", exact=True).press("Enter")
    expect(page.get_by_label("You", exact=True)).to_have_value("")


def test_a_conversation_on_the_page(bot_server, visit):
    page, other_visitor = visit(bot_server), visit(bot_server)
    expect(page.locator("#kb")).to_contain_text("Plus")
    say(page, "thank you kindly")
    expect(page.get_by_test_id("bot")).to_contain_text("Goodbye now.")
    page.locator("#kb").get_by_test_id("cell-0-2").dblclick()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(MARKUP)
    page.keyboard.press("Enter")
    say(page, MARKUP)
    expect(page.get_by_test_id("user").last).to_have_text(MARKUP)
    expect(page.locator("#scores")).to_contain_text(MARKUP)
    assert page.title() == "krtod" and page.locator("img[src=x]").count() == 0
    say(other_visitor, "what does Plus cost")
    expect(other_visitor.locator("#scores")).to_contain_text("20")
    expect(other_visitor.get_by_test_id("user")).to_have_count(1)
    page.get_by_label("Clear").click()
    expect(page.locator("#scores")).not_to_contain_text(MARKUP)
    say(page, "thank you kindly")
    expect(page.get_by_test_id("user")).to_have_count(1)


def test_typing_and_speaking_to_a_tracker_on_the_page(tracker_server, visit):
    page = visit(tracker_server)
    say(page, "something cheep please")
    expect(page.get_by_label("Corrected")).to_have_value("something cheap please")
    expect(page.locator("#state")).to_contain_text("cheap")
    page.get_by_label("Upload file").click()
    page.locator("input[accept*=audio]").set_input_files(
        {"name": "a.wav", "mimeType": "audio/wav", "buffer": silence()}
    )
    expect(page.get_by_label("Heard")).to_have_value("")
    expect(page.locator("#state")).to_contain_text("cheap")

import json
import os
import select
import shutil
import sys

import matplotlib as mpl
import matplotlib.pyplot as plt
import pytest

mpl.use("agg")

# Long enough for a browser to start on a busy machine.
PATIENCE = 120


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


class Browser:
    """One tab of headless Chromium, driven by its DevTools protocol over a pair of pipes."""

    def __init__(self, program, profile):
        (commands, self.writer), (self.reader, replies) = os.pipe(), os.pipe()
        flags = [
            "--headless",
            "--remote-debugging-pipe",
            f"--user-data-dir={profile}",
            "--disable-background-networking",
            "--disable-component-update",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            *["--no-sandbox"] * (os.geteuid() == 0),  # Chromium has no sandbox for root
        ]
        # The protocol's pipes must be descriptors 3 and 4, which Popen cannot arrange.
        self.pid = os.posix_spawn(
            program,
            [program, *flags],
            os.environ,
            file_actions=[
                (os.POSIX_SPAWN_DUP2, commands, 3),
                (os.POSIX_SPAWN_DUP2, replies, 4),
                (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
            ],
        )
        os.close(commands)
        os.close(replies)
        self.unread, self.events, self.session = b"", [], {}
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.reader], [], [], PATIENCE)[0], "Chromium does not answer"
            chunk = os.read(self.reader, 1 << 20)
            assert chunk, "Chromium has ended"
            self.unread += chunk
        text, _, self.unread = self.unread.partition(b"\0")
        message = json.loads(text)
        assert message.get("method") != "Page.javascriptDialogOpening", "a script ran"
        self.events.append(message)
        return message

    def call(self, method, **params):
        command = {"id": 1, "method": method, "params": params, **self.session}
        os.write(self.writer, json.dumps(command).encode() + b"\0")
        while "id" not in (reply := self.receive()):
            pass
        return reply["result"]

    def open(self, path, width=1200):
        metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width < 600}
        self.call("Emulation.setDeviceMetricsOverride", **metrics)
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def texts(self, selector):
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return self.evaluate(f"Array.from({found}, element => element.textContent)")

    def seen(self, *methods):
        return [event["params"] for event in self.events if event.get("method") in methods]

    def close(self):
        # Chromium ends when its pipes close.
        os.close(self.writer)
        os.close(self.reader)
        os.waitpid(self.pid, 0)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None or sys.platform == "win32":
        pytest.skip("There is no Chromium to open the report in. On Debian: apt install chromium")
    tab = Browser(program, tmp_path_factory.mktemp("profile"))
    yield tab
    tab.close()

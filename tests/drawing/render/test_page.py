import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from urllib.parse import unquote

import pytest

import markovcat as mc
from markovcat.graphs.mixed_graph import MixedGraph

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium")

# Added to a copy of the page: it acts as a reader would, and notes what is then on the screen.
READER = """<script>
const shown = (element) => element.getClientRects().length > 0;
const press = (key) =>
  document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
const click = (id) => document.getElementById(id).click();
const all = [...document.querySelectorAll(".step")];
const actions = [
  () => {}, () => press("ArrowLeft"), () => press("ArrowRight"), () => click("next"),
  () => click("previous"), () => press("End"), () => press("ArrowRight"), () => press("Home"),
];
const seen = actions.map((act) => {
  act();
  return all.filter(shown).map((step) => [all.indexOf(step), step.querySelector("h2").textContent,
    step.querySelector(".formula").getAttribute("aria-label")]);
});
const colour = (selector, key) => getComputedStyle(document.querySelector(selector))[key];
document.body.textContent = "REPORT" + encodeURIComponent(JSON.stringify({
  seen, paper: colour("body", "backgroundColor"), wire: colour(".mc-wire", "stroke"),
  result: [...document.querySelectorAll("#result table, #result svg")].filter(shown).length,
}));
</script>"""


def front_door():
    model = mc.CausalModel("X -> M -> Y; X <-> Y")
    y = mc.Ty("Y")
    coin = mc.Kernel("coin", mc.Ty(), y)
    return model.identify("Y", do="X").proof, mc.Finite({"Y": 2}, {coin: [0.3, 0.7]})(coin)


def browse(page, directory, *flags):
    path = directory / "page.html"
    path.write_text(page.replace("</body>", READER + "</body>"), encoding="utf-8")
    command = [
        CHROMIUM,
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update", "--dump-dom"),
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
        f"--user-data-dir={directory / 'profile'}",
        *flags,
        path.as_uri(),
    ]
    output = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return json.loads(unquote(re.search(r"REPORT([^<\s]*)", output)[1]))


@pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")
@pytest.mark.parametrize("dark", [False, True])
def test_the_page_steps_by_key_and_by_button(dark, tmp_path):
    proof, table = front_door()
    scheme = f"--blink-settings=preferredColorScheme={int(not dark)}"
    report = browse(proof.draw(result=table).html(), tmp_path, scheme)
    last = len(proof.steps)
    visible = [step for (step,) in report["seen"]]
    assert [index for index, _, _ in visible] == [0, 0, 1, 2, 1, last, last, 0]
    for index, reason, formula in visible[2:-1]:
        assert (reason, formula) == (proof.steps[index - 1].reason, proof.steps[index - 1].formula)
    assert report["result"] == 2
    paper, wire = (int(re.search(r"\d+", report[key])[0]) for key in ("paper", "wire"))
    assert (paper < 50 and wire > 200) if dark else (paper, wire) == (255, 0)


class Outline(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("src", "href"))]

    def handle_data(self, data):
        self.text += data


def test_the_page_is_complete_in_itself_and_names_stay_text():
    z, x, y = "</script><script>", "$title", '"><img src=x>'
    model = mc.CausalModel(MixedGraph((z, x, y), ((z, x), (x, y), (z, y))))
    proof = model.identify(y, do=x).proof
    source = proof.draw().html()
    page = Outline(source)
    assert page.tags.count("script") == 1
    assert "img" not in page.tags
    assert all(name in page.text for name in (z, x, y))
    assert page.links
    assert all(f'id="{link.removeprefix("#")}"' in source for link in page.links)
    assert source.count('class="assumption"') == len(proof.assumptions)

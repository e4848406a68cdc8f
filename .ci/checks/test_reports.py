"""The saved reports, as a browser, a Markdown parser and the published schemas see them."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jsonschema
import xmlschema
from markdown_it import MarkdownIt
from playwright.sync_api import Page, expect, sync_playwright
from support import ROOT, InProject

SCHEMAS = Path(os.environ["SCHEMAS"])
SAMPLE = json.loads((ROOT / "crates/report/tests/sample.json").read_text())
MARKUP = "\"'></style></title></svg><img src=x onerror=alert(1)><script>alert(2)</script>]]>--> [a](http://b) **c**"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def poisoned(value: Any) -> Any:
    if isinstance(value, dict):
        keywords = ("verdict", "reason", "level", "replay", "importance", "fate")
        return {key: item if key in keywords else poisoned(item) for key, item in value.items()}
    if isinstance(value, list):
        return [poisoned(item) for item in value]
    return f"{value}{MARKUP}\x1b[2J\x00\uffff\n\n# x" if isinstance(value, str) else value


class Reports(InProject):
    def save(self, *args: str) -> None:
        """Run a command with every format, and validate what it saves."""
        files = ["--html=r.html", "--markdown=r.md", "--sarif=r.sarif", "--junit=r.xml"]
        done = self.call(["proviso", *args, *files])
        self.assertIn(done.returncode, (0, 1, 3), done.stderr)
        schema = json.loads((SCHEMAS / "sarif.json").read_text(encoding="utf-8"))
        log = json.loads((self.project / "r.sarif").read_text(encoding="utf-8"))
        jsonschema.validate(log, schema, format_checker=jsonschema.FormatChecker())
        for junit in SCHEMAS.glob("*.xsd"):
            xmlschema.XMLSchema(junit).validate(self.project / "r.xml")

    def render(self, report: Any) -> None:
        self.write("r.json", json.dumps(report))
        self.save("report", "r.json")

    @contextmanager
    def browse(self, width: int = 1280) -> Iterator[Page]:
        """Open the page, which must load nothing, run nothing and fit the window."""
        chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
            page = browser.new_page(viewport={"width": width, "height": 900})
            events: list[str] = []
            page.on("request", lambda request: events.append(request.url))
            page.on("console", lambda message: events.append(message.text))
            address = (self.project / "r.html").as_uri()
            page.goto(address)
            yield page
            self.assertEqual(events, [address])
            self.assertEqual(page.locator("script, img, [onerror], a[href]:not([href^='#'])").count(), 0)
            self.assertLessEqual(page.evaluate("document.documentElement.scrollWidth"), width)
            dangling = "links => links.map(it => it.getAttribute('href')).filter(it => !document.querySelector(it))"
            self.assertEqual(page.locator("a[href]").evaluate_all(dangling), [])

    def test_what_needs_attention_comes_first_and_links_open_their_property(self) -> None:
        self.render(SAMPLE)
        with self.browse() as page:
            badges = ["LIKELY BUG", "NOT READ", *["REFUTED"] * 2, *["ABSTAIN"] * 2, "SURVIVED", *["VERIFIED"] * 4]
            expect(page.locator(".badge")).to_have_text(badges)
            expect(page.locator("tr.changed td")).to_have_text(["Vault.totalAssets", "2", "1"])
            expect(page.locator(".map tr", has_text="setFee")).to_contain_text("owner == msg.sender")
            expect(page.locator(".map tr", has_text="setFee")).to_contain_text("no proof")
            source = page.get_by_text("assert a < b && c;")
            expect(source).to_be_hidden()
            page.locator("svg a", has_text="depositMintsShares").click()
            expect(source).to_be_in_viewport()

    def test_markup_and_escapes_stay_text(self) -> None:
        self.render(poisoned(SAMPLE))
        with self.browse(width=400) as page:
            expect(page.locator("h1")).to_contain_text(f"Vault{MARKUP}\\u{{1b}}[2J")
        tokens = MarkdownIt("commonmark").enable("table").parse((self.project / "r.md").read_text(encoding="utf-8"))
        self.assertEqual(
            {child.type for token in tokens for child in token.children or []},
            {"text", "softbreak", "strong_open", "strong_close"},
        )
        self.assertEqual([token.tag for token in tokens if token.type == "heading_open"], ["h2"])
        self.assertFalse(any("img" in token.content for token in tokens if token.type == "html_block"))

    def test_a_real_spec_with_markup_in_its_comment_and_message(self) -> None:
        text = "<img src=x onerror=alert(1)>\x1b[31m"
        self.write("Box.spec", f'/// {text}\nrule r(env e, uint256 x) {{ add(e, x); assert n(e) != 7, "{text}"; }}')
        self.save("prove", "certora/confs/contracts/Box.conf")
        with self.browse() as page:
            expect(page.locator(".meaning")).to_have_text(text.replace("\x1b", "\\u{1b}"))
            expect(page.locator(".calls")).to_contain_text("Box.add(x: ")

    def test_an_empty_report_is_valid(self) -> None:
        self.render({"format": 1, "results": []})
        self.assertIn('errors="1"', (self.project / "r.xml").read_text())

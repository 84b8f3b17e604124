"""Opens reports in headless Chromium. BERTH_PROGRAM names the program that writes them."""

import csv
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from selenium.webdriver import ActionChains, Keys

from browser import load, open_browser

HOSTILE = "</script><img src=x onerror=alert(1)>"
NODES = [("name", "gpus", "gpu_model"), (HOSTILE, 4, "<b>"), ("n2", 4, "<b>")]
JOBS = [("submit", "duration", "gpus", "queue"),
        (0, 100, 1, "a"), (0, 100, 1, "a"), (10, 50, 4, HOSTILE), (20, 10, 0.5, "a")]

# How many pixels of a canvas have just the colour of a CSS variable. It reads a copy, because
# Chromium warns of a canvas that is read twice.
COUNT_PIXELS = """
    const [canvas, variable] = arguments;
    const wanted = getComputedStyle(canvas).getPropertyValue(variable).trim().slice(1) + 'ff';
    const copy = canvas.cloneNode().getContext('2d');
    copy.drawImage(canvas, 0, 0);
    const {data} = copy.getImageData(0, 0, canvas.width, canvas.height);
    const view = new DataView(data.buffer);
    let count = 0;
    for (let i = 0; i < data.length; i += 4) count += view.getUint32(i) === parseInt(wanted, 16);
    return count;"""


class Report(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.browser = cls.enterClassContext(open_browser())
        cls.write("nodes.csv", NODES)
        cls.write("<i>jobs.csv", JOBS)
        cls.small = cls.report("small.html", "--cluster=nodes.csv", "--jobs=<i>jobs.csv",
                               "--policy=binpack,spread", "--order=skip")

    @classmethod
    def write(cls, name, rows):
        with open(cls.folder / name, "w", newline="") as file:
            csv.writer(file).writerows(rows)

    @classmethod
    def report(cls, name, *flags):
        subprocess.run([os.environ["BERTH_PROGRAM"], "simulate", "--report", name, *flags],
                       cwd=cls.folder, check=True, stdout=subprocess.DEVNULL)
        return cls.folder / name

    def tearDown(self):
        self.assertEqual(self.browser.get_log("browser"), [])

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def find_all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def pixels(self, canvas, variable):
        return self.browser.execute_script(COUNT_PIXELS, canvas, variable)

    def test_an_inspection_shows_a_dumps_words_as_text(self):
        def pod(name, gpus, on=None):
            main = {"resources": {"limits": {"nvidia.com/gpu": gpus}}}
            return {"kind": "Pod", "metadata": {"name": name},
                    "spec": {"nodeName": on, "containers": [main]}}

        has = {"allocatable": {"nvidia.com/gpu": 4, "pods": 9}}
        nodes = [{"kind": "Node", "metadata": {"name": name}, "status": has} for name in "ab"]
        dump = json.dumps([*nodes, pod("p", 1, "a"), pod("q", 1, "b"), pod(HOSTILE, 4)])
        page = self.folder / "inspection.html"
        subprocess.run([os.environ["BERTH_PROGRAM"], "inspect", "--cluster=-", "--report", page],
                       input=dump, text=True, check=True, stdout=subprocess.DEVNULL)
        load(self.browser, page)
        self.assertIn(f"To start default/{HOSTILE} (4 GPUs) on", self.find("main").text)
        self.assertIn("MostAllocated", self.find("pre").text)
        self.assertEqual(self.find_all("img"), [])
        now, after = self.find_all(".gpus canvas")
        self.assertEqual(self.pixels(after, "--gpu-used"), 3 * self.pixels(now, "--gpu-used"))

    def test_asks_for_nothing_but_itself(self):
        self.browser.get_log("performance")
        load(self.browser, self.small)
        events = [json.loads(entry["message"])["message"]
                  for entry in self.browser.get_log("performance")]
        urls = {event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"}
        self.assertEqual(urls, {self.small.resolve().as_uri()})

    def test_draws_each_chart(self):
        load(self.browser, self.small)
        self.assertEqual([heading.text for heading in self.find_all("h2")],
                         ["Key figures", "Over time", "Waits by job size", "Waits by queue",
                          "Why GPUs were idle", "Nodes and GPUs", "All figures"])
        charts = self.find_all(".lines canvas")
        self.assertEqual(len(charts), 3)
        for chart in charts:
            self.assertGreater(self.pixels(chart, "--series-1"), 10)
        self.assertGreater(self.pixels(self.find(".stack canvas"), "--part-3"), 1000)

    def test_shows_links_and_tiers(self):
        self.write("gangs.csv", [("submit", "duration", "workers", "gpus"),
                                 (0, 100, 2, 2), (10, 50, 2, 8), (90, 5, 1, 4)])
        load(self.browser, self.report("links.html", "--cluster=4xdgx-1,leaf=2", "--jobs=gangs.csv",
                                       "--policy=berth,spread", "--comm-share=30%"))
        self.assertLessEqual({"Bandwidth", "NVLink rings missed", "Lost to links",
                              "Too wide by leaf", "Free by leaf"},
                             {title.text for title in self.find_all("h3")})
        self.assertGreater(self.pixels(self.find_all(".lines canvas")[1], "--series-1"), 10)

    def test_the_slider_changes_the_map(self):
        load(self.browser, self.small)
        packed, spread = self.find_all(".gpus canvas")
        slider = self.find("input[type=range]")
        slider.send_keys(Keys.HOME)
        cell = self.pixels(packed, "--gpu-used") / 2
        self.assertGreater(cell, 0)
        self.assertEqual(self.pixels(packed, "--gpu-free"), 4 * cell)
        self.assertEqual(self.pixels(spread, "--gpu-left"), 6 * cell)
        self.assertEqual(self.find("output").text, "at the start")
        slider.send_keys(Keys.END)
        self.assertEqual(self.pixels(packed, "--gpu-used"), 6 * cell)
        self.assertEqual(self.find("output").text, "after 50.63 s")

    def test_the_keyboard_and_the_pointer_tell_of_a_node(self):
        load(self.browser, self.small)
        self.find("input[type=range]").send_keys(Keys.HOME, Keys.TAB)
        self.assertEqual(self.find(".readout").text, f"{HOSTILE} (<b>): 2 of 4 free")
        self.browser.switch_to.active_element.send_keys(Keys.RIGHT)
        self.assertEqual(self.find(".readout").text, "n2 (<b>): 4 of 4 free")

        spread = self.find_all(".gpus canvas")[1]
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", spread)
        second_node = 90 - spread.size["width"] // 2
        ActionChains(self.browser).move_to_element_with_offset(spread, second_node, 0).perform()
        self.assertEqual(self.find_all(".readout")[1].text, "n2 (<b>): 3 of 4 free")

    def test_names_stay_text(self):
        load(self.browser, self.small)
        self.find("summary").click()
        self.assertIn(HOSTILE, [title.text for title in self.find_all("h3")])
        self.assertIn(HOSTILE, [row.text for row in self.find_all("tbody th")])
        self.assertIn("Jobs: <i>jobs.csv.", self.find("main").text)
        self.assertEqual(self.find_all("img, b, p i"), [])

    def test_dark_follows_the_system_and_the_switch(self):
        def look():
            return (self.find("body").value_of_css_property("background-color"),
                    *(self.browser.execute_script("return arguments[0].toDataURL()", self.find(it))
                      for it in (".lines canvas", ".gpus canvas")))

        load(self.browser, self.small)
        light = look()
        load(self.browser, self.small, dark=True)
        for in_light, in_dark in zip(light, look()):
            self.assertNotEqual(in_light, in_dark)
        self.find("#theme").send_keys(Keys.SPACE)
        self.assertEqual(look()[0], light[0])
        self.assertGreater(self.pixels(self.find(".gpus canvas"), "--gpu-used"), 0)

    def test_fits_a_phone(self):
        load(self.browser, self.small, width=340)
        self.find("summary").click()
        self.assertEqual(self.browser.execute_script("return document.documentElement.scrollWidth"),
                         340)

    def test_shows_a_hundred_thousand_gpus_in_under_five_megabytes(self):
        self.write("mix.csv", [("gpus",), (0.3,), (0.7,), (1,), (2,), (4,)])
        page = self.report("large.html", "--cluster=12500x8", "--jobs=mix.csv", "--fill=0.8",
                           "--policy=random,spread,binpack")
        self.assertLess(page.stat().st_size, 5_000_000)
        load(self.browser, page)
        self.assertGreaterEqual(int(self.find("input[type=range]").get_attribute("max")), 16)
        self.assertGreater(self.pixels(self.find(".gpus canvas"), "--gpu-used"), 50_000)

    def test_opens_when_there_is_little_to_show(self):
        for job in [(0, 1), (5, 0), (5, 99), ("", 1)]:
            with self.subTest(job):
                self.write("one.csv", [("duration", "workers", "gpus"), (job[0], 1, job[1])])
                load(self.browser, self.report("one.html", "--cluster=3x8", "--jobs=one.csv"))
                self.assertGreater(self.pixels(self.find(".gpus canvas"), "--gpu-free"), 0)


if __name__ == "__main__":
    unittest.main()

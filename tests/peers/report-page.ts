// Usage: node report-page.ts CHROMIUM PAGE SCENARIO. The pages come from `tests/cli/html_page.rs`.

import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { chromium, type Page } from "playwright-core";

const scenarios: Record<string, (page: Page) => Promise<void>> = {
  async aggregates(page) {
    assert.equal(await page.locator("script, #findings").count(), 0);
    assert.ok((await page.getByRole("img").locator("svg rect").count()) > 0, "there are charts");
    const links = await page.locator("nav a").evaluateAll((all) => all.map((link) => link.getAttribute("href")));
    assert.deepEqual(links, await page.locator("h2").evaluateAll((all) => all.map(({ id }) => `#${id}`)));

    const colours = () =>
      page.evaluate(() => [
        getComputedStyle(document.body).backgroundColor,
        ...["svg text", "svg rect"].map((part) => getComputedStyle(document.querySelectorAll(part)[0]).fill),
      ]);
    const light = await colours();
    await page.emulateMedia({ colorScheme: "dark" });
    for (const [index, colour] of (await colours()).entries()) assert.notEqual(colour, light[index]);
    await page.emulateMedia({ media: "print" });
    assert.deepEqual(await colours(), light, "paper is light");
    await page.emulateMedia({ media: "screen" });
  },

  async bars(page) {
    const charts = await page.locator("svg").all();
    assert.equal(charts.length, 2);
    for (const chart of charts) {
      const [whole, quarter, none] = await chart
        .locator("rect")
        .evaluateAll((all) => all.map((bar) => Number(bar.getAttribute("width"))));
      assert.ok(whole > 150 && Math.abs(whole / 4 - quarter) <= 1 && none === 0, `${[whole, quarter, none]}`);
      const isWithin = (svg: Element) =>
        [...svg.children].every((part) => part.getBoundingClientRect().right <= svg.getBoundingClientRect().right);
      assert.ok(await chart.evaluate(isWithin));
    }
  },

  async hostile(page) {
    assert.equal(await page.locator("img, iframe, b, a:not([href^='#'])").count(), 0);
    assert.equal(await page.locator("script").count(), 2);
    const shown = await page.locator("#findings").innerText();
    for (const text of ["</script><!--<img src=x>", "<b>name</b>", "\\u{202e}"]) assert.ok(shown.includes(text), text);
    assert.doesNotMatch(await page.content(), /\u202e/);
  },

  async many(page) {
    const shown = () => page.locator("#shown").innerText();
    const firstRow = page.locator("#findings tbody tr").first();
    const cell = (column: number) => firstRow.locator("td").nth(column).innerText();
    const press = (name: string) => page.getByRole("button", { name, exact: true }).click();
    const search = (text: string) => page.getByRole("searchbox").fill(text);

    assert.equal(await shown(), "1–50 of 50,000");
    assert.equal(await page.locator("#findings tbody tr").count(), 50);
    await press("Next");
    assert.equal(await shown(), "51–100 of 50,000");

    await press("Server");
    assert.equal(await cell(0), "org.example/s0");
    await press("Server");
    assert.equal(await cell(0), "org.example/s499");
    await press("Severity");
    assert.match(await cell(3), /^low/, "severities sort by rank, not by spelling");

    await page.locator("select[name=rule]").selectOption({ index: 1 });
    assert.equal(await shown(), "1–50 of 25,000");
    await search("ITEM-123-45.");
    assert.equal(await shown(), "1–1 of 1");
    assert.equal(await cell(4), "An apple and a pear for item-123-45.");
    assert.equal(await firstRow.locator("mark").innerText(), "apple");
    assert.ok(await page.locator("#next").isDisabled());
    await search("no such words");
    assert.equal(await shown(), "Nothing matches");
    await search("");
  },
};

const [executablePath, file, scenario] = process.argv.slice(2);
await using browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ offline: true });
page.setDefaultTimeout(120_000);
const url = pathToFileURL(file).href;
const requests: string[] = [];
const complaints: string[] = [];
page.on("request", (request) => requests.push(request.url()));
page.on("console", (message) => complaints.push(message.text()));
page.on("pageerror", (error) => complaints.push(error.message));

await page.goto(url);
assert.deepEqual(complaints, []);
await scenarios[scenario](page);
await page.setViewportSize({ width: 375, height: 700 });
assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375, "no sideways scroll on a phone");
assert.deepEqual(requests, [url]);
assert.deepEqual(complaints, []);

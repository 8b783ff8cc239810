// Compares page times for large and small data. The two are measured alternately in one run, on one broker.
import type { Page } from "@playwright/test";
import { waitForGroup, expect, open, test } from "../support/fixtures";
import { range } from "../support/processes";

const ROUNDS = 15;
const MAX_RATIO = 2;
const MAX_FIRST_LOAD = 700_000;
const FLAGS = ["--refresh", "10s", "--stall-after", "5m"];

async function firstPaint(page: Page, url: string): Promise<number> {
  await open(page, url);
  const painted = () => performance.getEntriesByName("first-contentful-paint")[0]?.startTime;
  return (await (await page.waitForFunction(painted)).jsonValue())!;
}

/** The time from a keystroke until the first frame in which the table has `rows` rows. */
async function filterTime(page: Page, text: string, rows: number): Promise<number> {
  await expect(page.locator(".skeleton:visible")).toHaveCount(0);
  return page.evaluate(
    async ({ text, rows }) => {
      const input = document.querySelector<HTMLInputElement>("input[type=search]")!;
      const began = performance.now();
      input.value = text;
      input.dispatchEvent(new Event("input", { bubbles: true }));
      do await new Promise(requestAnimationFrame);
      while (document.querySelectorAll(":is(.groups, .partitions) .row-link").length !== rows);
      return performance.now() - began;
    },
    { text, rows },
  );
}

function median(times: number[]): number {
  return times.toSorted((left, right) => left - right)[times.length >> 1]!;
}

async function compare(page: Page, title: string, urls: [string, string], filter: string): Promise<void> {
  const samples: { url: string; paint: number; filter: number }[] = [];
  for (const url of range(ROUNDS).flatMap(() => urls)) {
    samples.push({ url, paint: await firstPaint(page, url), filter: await filterTime(page, filter, 1) });
  }
  for (const step of ["paint", "filter"] as const) {
    const [small, large] = urls.map((url) => median(samples.filter((sample) => sample.url === url).map((sample) => sample[step])));
    console.log(`| ${title}: ${step} | ${small!.toFixed(0)} ms | ${large!.toFixed(0)} ms | ${(large! / small!).toFixed(2)} |`);
    expect.soft(large! / small!).toBeLessThanOrEqual(MAX_RATIO);
  }
}

test("a group of 10 partitions against one of 1,000", async ({ page, kafka, launch }) => {
  for (const size of [10, 1000]) {
    const name = `wide-${size}`;
    await kafka.createTopic(name, size, 5);
    await kafka.run({ do: "commit", groups: [name], topic: name, offsets: range(size).map((number) => [number, number % 5]) });
  }
  const app = await launch("^wide-", { flags: FLAGS });
  await waitForGroup(app, "wide-1000", { partition_count: 1000, exact: true });
  const groupUrl = (size: number): string => `${app.url}/consumer-group?name=wide-${size}`;
  await compare(page, "group", [groupUrl(10), groupUrl(1000)], "7");
});

test("an overview of 50 groups against one of 5,000", async ({ page, kafka, launch }) => {
  await kafka.createTopic("fleet-orders", 4, 5);
  const groups = range(5000).map((number) => `fleet-${String(number).padStart(4, "0")}`);
  await kafka.run({ do: "commit", groups, topic: "fleet-orders", offsets: range(4).map((number) => [number, 4]) });
  const small = await launch("^fleet-(orders|00[0-4])", { flags: FLAGS });
  const large = await launch("^fleet-", { flags: FLAGS });
  await waitForGroup(large, "fleet-4999", { lag: 4, exact: true });

  await open(page, large.url);
  const bytes = await page.evaluate(() =>
    performance.getEntries().reduce((sum, entry) => sum + ((entry as PerformanceResourceTiming).transferSize ?? 0), 0),
  );
  console.log(`first load: ${Math.round(bytes / 1000)} KB`);
  expect.soft(bytes).toBeLessThan(MAX_FIRST_LOAD);
  await compare(page, "overview", [small.url, large.url], "fleet-0042");
});

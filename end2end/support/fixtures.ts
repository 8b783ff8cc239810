// Every test gets real Kafka, and fails on a console error or a request to another origin.
import AxeBuilder from "@axe-core/playwright";
import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { Kafka, Tidemark } from "./processes";

/** Starts a Tidemark that sees only the topics and groups whose names match `only`. */
type Launch = (only: string, options?: { flags?: string[]; settings?: string }) => Promise<Tidemark>;

interface Fixtures {
  launch: Launch;
  /** For a test that takes the server away or asks for what is not there: the browser itself logs those requests. */
  requestsMayFail: boolean;
}

export const test = base.extend<Fixtures, { kafka: Kafka }>({
  kafka: [
    async ({}, use) => {
      const kafka = await Kafka.start();
      await use(kafka);
      await kafka.stop();
    },
    { scope: "worker", timeout: 300_000 },
  ],
  launch: async ({ kafka }, use) => {
    const apps: Tidemark[] = [];
    await use(async (only, { flags = [], settings = "" } = {}) => {
      const filters = ["--include-groups", only, "--include-topics", only];
      const app = new Tidemark(["--brokers", kafka.address, "--refresh", "1s", "--stall-after", "3s", ...filters, ...flags]);
      apps.push(app);
      app.configure(settings);
      await app.start();
      return app;
    });
    await Promise.all(apps.map((app) => app.remove()));
  },
  requestsMayFail: [false, { option: true }],
  // It needs `launch` so that the page is closed before its server is.
  page: async ({ page, launch, requestsMayFail }, use) => {
    void launch;
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("dialog", (dialog) => faults.push(`a script opened a dialog: ${dialog.message()}`));
    page.on("console", (message) => {
      const excused = requestsMayFail && message.text().startsWith("Failed to load resource");
      if (message.type() === "error" && !excused) faults.push(message.text());
    });
    page.on("request", (request) => {
      const { origin, protocol } = new URL(request.url());
      const isOwn = request.isNavigationRequest() || protocol === "data:" || origin === new URL(page.url()).origin;
      if (!isOwn) faults.push(`a request to ${request.url()}`);
    });
    await use(page);
    expect.soft(faults).toEqual([]);
    if (test.info().errors.length === 0) await page.close();
  },
});

export { expect };

/** Waits until the WebAssembly has taken the page over. */
export async function open(page: Page, url: string): Promise<void> {
  await page.goto(url);
  await page.locator("html[data-hydrated]").waitFor();
}

export async function expectAccessible(page: Page): Promise<void> {
  await expect(page.locator(".skeleton:visible")).toHaveCount(0);
  const { violations } = await new AxeBuilder({ page }).analyze();
  const found = violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`));
  expect.soft(found, page.url()).toEqual([]);
  expect.soft(await page.evaluate(() => document.documentElement.scrollWidth), page.url()).toBe(page.viewportSize()!.width);
}

export function row(page: Page, key: string): Locator {
  return page.locator(`[data-key=${JSON.stringify(key)}]`);
}

export function verdict(page: Page): Locator {
  return page.getByRole("region", { name: "Verdict" });
}

/** A labelled figure of the verdict. */
export function figure(page: Page, label: string): Locator {
  return verdict(page).locator(`dt:text-is("${label}") + dd`);
}

export function listedGroups(page: Page): Locator {
  return page.locator(".groups .row-link");
}

export async function awaitGroup(app: Tidemark, name: string, expected: Record<string, unknown>): Promise<void> {
  await expect.poll(() => app.api("group", { name })).toMatchObject(expected);
}

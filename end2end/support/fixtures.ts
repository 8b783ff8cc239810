// Every test gets real Kafka, and fails on a console error or a request to another origin.
import AxeBuilder from "@axe-core/playwright";
import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { Kafka, Tidemark } from "./processes";

/** Starts a Tidemark that sees only the topics and groups whose names match `pattern`. */
type Launch = (pattern: string, options?: { flags?: string[]; settings?: string }) => Promise<Tidemark>;

type Cleanup = () => Promise<void>;

/** What setup code needs. A test can pass its own `kafka` and `launch` fixtures. */
export interface Setup {
  kafka: Kafka;
  launch: Launch;
}

interface Fixtures {
  launch: Launch;
  /** A prefix for topic and group names that no other test on this broker uses. */
  prefix: string;
  /** Allows the console errors that the browser logs for failed requests, for tests that stop the server or cause a 4xx. */
  requestsMayFail: boolean;
}

let prefixCount = 0;

function launcher(kafka: Kafka, cleanups: Cleanup[]): Launch {
  return async (pattern, { flags = [], settings = "" } = {}) => {
    const filters = ["--include-groups", pattern, "--include-topics", pattern];
    const app = new Tidemark(["--brokers", kafka.address, "--refresh", "1s", "--stall-after", "3s", ...filters, ...flags]);
    cleanups.push(() => app.remove());
    app.configure(settings);
    await app.start();
    return app;
  };
}

async function cleanUp(cleanups: Cleanup[]): Promise<void> {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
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
    const cleanups: Cleanup[] = [];
    await use(launcher(kafka, cleanups));
    await cleanUp(cleanups);
  },
  prefix: async ({}, use) => use(`test${prefixCount++}-`),
  requestsMayFail: [false, { option: true }],
  // Depends on `launch`, so that the page is closed before its server stops.
  page: async ({ page, launch, requestsMayFail }, use) => {
    void launch;
    const errors: string[] = [];
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("dialog", (dialog) => errors.push(`a script opened a dialog: ${dialog.message()}`));
    page.on("console", (message) => {
      const isAllowed = requestsMayFail && message.text().startsWith("Failed to load resource");
      if (message.type() === "error" && !isAllowed) errors.push(message.text());
    });
    page.on("request", (request) => {
      const { origin, protocol } = new URL(request.url());
      const isSameOrigin = request.isNavigationRequest() || protocol === "data:" || origin === new URL(page.url()).origin;
      if (!isSameOrigin) errors.push(`a request to ${request.url()}`);
    });
    await use(page);
    expect.soft(errors).toEqual([]);
    if (test.info().errors.length === 0) await page.close();
  },
});

export { expect };

/**
 * Runs `setUp` once for the tests of the enclosing file or `describe`, and returns a getter for its result.
 * The tests must not depend on each other's changes. After a failure, Playwright starts a new worker and sets up again.
 * This is not a worker fixture, because its servers would then keep polling during the tests of all later files.
 */
export function sharedSetup<T>(setUp: (setup: Setup & { onCleanup: (cleanup: Cleanup) => void }) => Promise<T>): () => T {
  const cleanups: Cleanup[] = [];
  let result: T;
  test.beforeAll(async ({ kafka }) => {
    result = await setUp({ kafka, launch: launcher(kafka, cleanups), onCleanup: (cleanup) => cleanups.push(cleanup) });
  });
  test.afterAll(() => cleanUp(cleanups));
  return () => result;
}

/** Opens a page and waits until it is hydrated. */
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

/** Checks the open page in both themes, at the widths of a phone and a desktop. */
export async function expectAccessibleOnEveryScreen(page: Page): Promise<void> {
  for (const [colorScheme, width] of [["dark", 360], ["light", 360], ["dark", 1440], ["light", 1440]] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 900 });
    await expectAccessible(page);
  }
}

export function row(page: Page, key: string): Locator {
  return page.locator(`[data-key=${JSON.stringify(key)}]`);
}

export function verdict(page: Page): Locator {
  return page.getByRole("region", { name: "Verdict" });
}

/** The value with this label on the verdict card. */
export function figure(page: Page, label: string): Locator {
  return verdict(page).locator(`dt:text-is("${label}") + dd`);
}

export function listedGroups(page: Page): Locator {
  return page.locator(".groups .row-link");
}

export async function waitForGroup(app: Tidemark, name: string, expected: Record<string, unknown>): Promise<void> {
  await expect.poll(() => app.api("group", { name })).toMatchObject(expected);
}

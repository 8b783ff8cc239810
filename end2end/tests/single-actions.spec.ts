// A click does what the page showed, and does it once.
import { expect, open, row, type Setup, test, waitForGroup } from "../support/fixtures";

/** Starts a Tidemark with groups that have no members and have committed 10 of 30 records. */
async function startWithIdleGroups({ kafka, launch }: Setup, prefix: string, names: string[], flags: string[] = []) {
  const topic = `${prefix}orders`;
  const groups = names.map((name) => prefix + name);
  await kafka.createTopic(topic, 1, 30);
  await kafka.run({ do: "commit", groups, topic, offsets: [[0, 10]] });
  const app = await launch(`^${prefix}`, { flags: ["--allow-changes", ...flags] });
  await waitForGroup(app, groups[0]!, { committed: 10 });
  return { app, topic, group: groups[0]! };
}

/** A promise, and the function that fulfils it. */
function gate(): [Promise<void>, () => void] {
  let release = () => {};
  return [new Promise<void>((resolve) => (release = resolve)), release];
}

test("a double click adds one silence, and its message stays with its group", async ({ page, kafka, launch, prefix }) => {
  const { app, group } = await startWithIdleGroups({ kafka, launch }, prefix, ["a", "b"]);
  await open(page, `${app.url}/consumer-group?name=${group}`);
  await page.getByLabel("Comment").fill(" deploy ");
  await page.getByRole("button", { name: "Silence" }).dblclick({ delay: 100 });
  await expect(page.getByText("Silenced for")).toBeVisible();
  await expect(page.getByLabel("Comment")).toHaveValue("");
  expect(await app.api("alerts")).toMatchObject({ silences: [{ comment: "deploy" }] });

  await page.keyboard.press("Control+k");
  await page.getByRole("dialog").getByRole("combobox").fill(`${prefix}b`);
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(`${prefix}b`);
  await expect(page.getByText("Silenced for")).toBeHidden();
});

test("a preview that arrives after an edit is discarded", async ({ page, kafka, launch, prefix }) => {
  const { app, topic, group } = await startWithIdleGroups({ kafka, launch }, prefix, ["a"]);
  const [released, release] = gate();
  await open(page, `${app.url}/changes/new?name=${group}`);
  await page.route("**/fn/*preview*", (route) => released.then(() => route.continue()), { times: 1 });
  await page.getByLabel("What to do").selectOption("to_latest");
  await page.getByRole("button", { name: "Preview" }).click();
  await page.getByLabel("What to do").selectOption("to_earliest");
  await page.getByRole("button", { name: "Preview", exact: true }).click();
  await expect(row(page, `${topic}:0`).getByRole("cell").nth(3)).toHaveText("0");

  const late = page.waitForResponse("**/fn/*preview*");
  release();
  await (await late).finished();
  await page.getByRole("button", { name: "Apply" }).click();
  await waitForGroup(app, group, { committed: 0 });
});

test.describe("after a lost answer", () => {
  test.use({ requestsMayFail: true });

  test("a second Apply shows the first result", async ({ page, kafka, launch, prefix }) => {
    const { app, topic, group } = await startWithIdleGroups({ kafka, launch }, prefix, ["a"]);
    await open(page, `${app.url}/changes/new?name=${group}&action=skip_record&topic=${topic}:0`);
    await page.route("**/fn/*apply*", (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await page.getByRole("button", { name: "Apply" }).click();
    await expect(page.getByText("Tidemark did not respond")).toBeVisible();
    await expect(page.getByText("Nothing has changed yet")).toBeHidden();
    await expect(page.getByRole("button", { name: "Preview again" })).toBeHidden();
    await page.getByRole("button", { name: "Apply" }).click();
    await expect(page.getByRole("region", { name: "Result" })).toContainText("Already applied");
    await waitForGroup(app, group, { committed: 11 });
  });
});

test.describe("in Tokyo", () => {
  test.use({ timezoneId: "Asia/Tokyo" });

  test("a time in the future gets a warning, and another zone discards its plan", async ({ page, kafka, launch, prefix }) => {
    const { app, group } = await startWithIdleGroups({ kafka, launch }, prefix, ["a"]);
    await open(page, `${app.url}/changes/new?name=${group}`);
    await page.getByLabel(/^Date and time, in/).fill("2099-01-01T08:00");
    await page.getByRole("button", { name: "Preview" }).click();
    await expect(page.getByText("in the future")).toBeVisible();
    await expect(page.getByText("In your time zone: 1 Jan 08:00:00 UTC+9")).toBeVisible();
    await page.getByRole("banner").getByRole("button", { name: /local|UTC/i }).click();
    await expect(page.getByRole("button", { name: "Apply" })).toBeHidden();
  });
});

test("clean-up keeps the ticks of another filter, and Restore works unchanged", async ({ page, kafka, launch, prefix }) => {
  const { app } = await startWithIdleGroups({ kafka, launch }, prefix, ["xa", "yb"], ["--dormant-after", "2s"]);
  await waitForGroup(app, `${prefix}yb`, { unused: true });
  await open(page, `${app.url}/changes/clean-up`);
  for (const name of ["xa", "yb"]) {
    await page.getByRole("searchbox").fill(name);
    await expect(page.getByRole("checkbox")).toHaveCount(1);
    await page.getByLabel(`Delete ${prefix}${name}`).check();
  }
  await page.getByRole("button", { name: "Preview deletion" }).click();
  await expect(page.locator(".plan")).toHaveCount(2);
  await page.getByRole("button", { name: "Apply" }).click();
  await expect.poll(() => app.api("groups")).toMatchObject({ total: 0 });

  await page.getByRole("link", { name: "Open the group" }).first().click();
  await page.getByRole("link", { name: "Restore the deleted group" }).click();
  await expect(page.getByRole("button", { name: "Apply" })).toBeVisible();
  const preview = page.waitForResponse("**/fn/*preview*");
  await page.getByRole("button", { name: "Preview", exact: true }).click();
  await preview;
  await expect(page.getByRole("button", { name: "Apply" })).toBeVisible();
});

test("a link to a change that is not allowed logs no refusal", async ({ page, kafka, launch, prefix }) => {
  const { app, group } = await startWithIdleGroups({ kafka, launch }, prefix, ["a"], ["--allow-changes=false"]);
  await open(page, `${app.url}/changes/new?name=${group}&action=to_latest`);
  await expect(page.getByText("Not allowed")).toBeVisible();
  await page.getByRole("navigation").getByRole("link", { name: "Changes" }).click();
  await expect(page.getByText("No changes yet")).toBeVisible();
});

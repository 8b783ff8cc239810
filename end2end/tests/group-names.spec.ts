// Group names with special characters, served by nginx under a base path.
import { expect, figure, listedGroups, open, row, sharedSetup, test } from "../support/fixtures";
import { startNginx } from "../support/processes";

const NAMES = [
  ...["a/b", "a b", "..", "a#b", "a%2Fb", "a[1]", "группа", "a+b&c=d", "=1+1"],
  ...["<img src=x onerror=alert(1)>", "</script><script>alert(1)</script>"],
];
/** This group has its own topic, so that the test that produces to it changes no other group's lag. */
const UPDATED_GROUP = "odd-c/d";

const origin = sharedSetup(async ({ kafka, launch, onCleanup }) => {
  await kafka.createTopic("odd-topic", 1, 20);
  for (const [index, name] of NAMES.entries()) {
    await kafka.run({ do: "commit", groups: [name], topic: "odd-topic", offsets: [[0, 19 - index]] });
  }
  await kafka.createTopic("odd-updated", 1, 20);
  await kafka.run({ do: "commit", groups: [UPDATED_GROUP], topic: "odd-updated", offsets: [[0, 19]] });
  // The pattern relies on a hyphen in the group names of all other tests.
  const app = await launch("^odd-|^[^-]*$", { flags: ["--base-path", "/lag"] });
  const nginx = await startNginx(app);
  onCleanup(nginx.stop);
  await expect.poll(() => fetch(`${nginx.origin}/lag/readyz`).then(({ status }) => status, String)).toBe(200);
  // The rows change places when the groups become stopped, and a click at that moment would open another group.
  const groups = Array.from({ length: NAMES.length + 1 }, () => ({ status: "stopped" }));
  await expect.poll(() => app.api("groups")).toMatchObject({ groups });
  return nginx.origin;
});

const requestsOutsideBasePath: string[] = [];

test.beforeEach(({ page }) => {
  page.on("request", (request) => {
    const url = request.url();
    if (!url.startsWith(`${origin()}/lag`) && !url.startsWith("data:")) requestsOutsideBasePath.push(url);
  });
});

test.afterEach(() => {
  expect(requestsOutsideBasePath.splice(0)).toEqual([]);
});

for (const path of ["/lag", "/lag/"]) {
  test(`the overview at ${path} lists every group`, async ({ page }) => {
    await open(page, origin() + path);
    await expect(listedGroups(page)).toHaveCount(NAMES.length + 1);
  });
}

for (const [index, name] of NAMES.entries()) {
  test(`the name ${name} links to its own group and is shown as text`, async ({ page }) => {
    const expectGroupPage = async () => {
      await expect(page.getByRole("heading", { level: 1 })).toHaveText(name);
      await expect(figure(page, "Lag")).toHaveText(`${index + 1}`);
    };
    await open(page, `${origin()}/lag/`);
    await row(page, name).getByRole("link").click();
    await expectGroupPage();
    await open(page, page.url());
    await expectGroupPage();
    await expect(page.getByRole("img", { name: /^Lag chart/ })).toBeVisible();
    await page.getByRole("navigation").getByRole("link", { name: "Groups" }).click();
    await expect(row(page, name)).toBeVisible();
  });
}

test("updates reach the page through nginx", async ({ page, kafka }) => {
  await open(page, `${origin()}/lag/`);
  await kafka.run({ do: "produce", topic: "odd-updated", partitions: [0], count: 100 });
  await expect(row(page, UPDATED_GROUP).locator(".lag")).toHaveText("101");
});

import { awaitGroup, expect, expectAccessible, open, test } from "../support/fixtures";

const GROUP = "axe-a.group.with.a.name.that.is.much.too.long.for.the.screen.of.any.phone";
const SETTINGS = `team = [{ name = "payments", groups = ["phone$"], contact = "#pay", runbook = "https://runbooks.example" }]`;

test.use({ requestsMayFail: true });

test.beforeAll(async ({ kafka }) => {
  const topic = "axe-orders";
  await kafka.fill(topic, 3, 50);
  await kafka.order(
    { do: "commit", groups: [GROUP, "axe-stopped"], topic, offsets: [[1, 5]] },
    { do: "commit", groups: ["axe-ok"], topic, offsets: [[0, 50]] },
    { do: "commit", groups: ["axe-ahead"], topic, offsets: [[0, 99]] },
    { do: "join", group: GROUP, client: "axe-app", topic, stuck_on: 1 },
  );
});

for (const colorScheme of ["light", "dark"] as const) {
  for (const width of [1440, 360]) {
    test(`every page passes axe and fits: ${colorScheme}, ${width} px`, async ({ page, launch }) => {
      const app = await launch("^axe-", { settings: SETTINGS, flags: ["--refresh", "2s", "--allow-changes", "--dormant-after", "5s"] });
      await awaitGroup(app, GROUP, { status: "stalled" });
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 900 });
      const group = `/consumer-group?name=${GROUP}`;
      const paths = ["/", "/?q=nothing", group, `${group}&by=member&at=${Date.now()}`, "/consumer-group?name=nobody"];
      const change = "/changes/new?name=axe-stopped&topic=axe-orders";
      paths.push("/topics", "/topics/topic?name=axe-orders", "/cluster", "/map", "/teams", "/wall", "/nowhere");
      paths.push("/alerts", "/alerts/backtest?span=3600000", "/changes", "/changes/clean-up", "/people", change);
      for (const path of paths) {
        await open(page, app.url + path);
        await expectAccessible(page);
      }
      await page.getByLabel("What to do").selectOption("to_offset");
      await page.getByLabel("Offset", { exact: true }).fill("99");
      for (const [button, region] of [["Preview", "Preview"], ["Apply", "Result"]]) {
        await page.getByRole("button", { name: button, exact: true }).click();
        await expect(page.getByRole("region", { name: region })).toBeVisible();
        await expectAccessible(page);
      }
    });
  }
}

import { expect, figure, listedGroups, open, row, test } from "../support/fixtures";
import { startNginx } from "../support/processes";

const NAMES = [
  ...["a/b", "a b", "..", "a#b", "a%2Fb", "a[1]", "группа", "a+b&c=d", "=1+1"],
  ...["<img src=x onerror=alert(1)>", "</script><script>alert(1)</script>"],
];

test("behind nginx on a sub-path, every odd name reaches its own group and stays text", async ({ page, kafka, launch }) => {
  await kafka.fill("odd-topic", 1, 20);
  for (const [index, name] of NAMES.entries()) {
    await kafka.order({ do: "commit", groups: [name], topic: "odd-topic", offsets: [[0, 19 - index]] });
  }
  const app = await launch("^odd-|^[^-]*$", { flags: ["--base-path", "/lag"] });
  const nginx = await startNginx(app);
  const strays: string[] = [];
  page.on("request", (request) => {
    const url = request.url();
    if (!url.startsWith(`${nginx.origin}/lag`) && !url.startsWith("data:")) strays.push(url);
  });
  try {
    await expect.poll(() => fetch(`${nginx.origin}/lag/readyz`).then(({ status }) => status, String)).toBe(200);
    for (const home of ["/lag", "/lag/"]) {
      await open(page, nginx.origin + home);
      await expect(listedGroups(page)).toHaveCount(NAMES.length);
    }
    for (const [index, name] of NAMES.entries()) {
      await row(page, name).getByRole("link").click();
      for (const arrival of [async () => {}, () => open(page, page.url())]) {
        await arrival();
        await expect(page.getByRole("heading", { level: 1 })).toHaveText(name);
        await expect(figure(page, "Lag")).toHaveText(`${index + 1}`);
      }
      await expect(page.getByRole("img", { name: /^Lag chart/ })).toBeVisible();
      await page.getByRole("navigation").getByRole("link", { name: "Groups" }).click();
    }
    await kafka.order({ do: "produce", topic: "odd-topic", partitions: [0], count: 100 });
    await expect(row(page, "a/b").locator(".lag")).toHaveText("101");
    expect(strays).toEqual([]);
    await page.goto("about:blank");
  } finally {
    await nginx.stop();
  }
});

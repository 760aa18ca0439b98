// Uses a page of `farrier explain` as a person would, and writes what it sees into the page.
(async () => {
  const findings = [];
  const visible = (selector) => [...document.querySelectorAll(selector)].filter((it) => it.checkVisibility());
  const title = () => visible("h2").map((it) => it.textContent).join();
  const after = (action) => new Promise((done) => {
    addEventListener("hashchange", done, { once: true });
    action();
  });
  const describe = () => {
    const isMarked = visible(".added").length > 0 && visible(".removed").length > 0;
    findings.push(`${title()}: ${visible(".graph rect").length} blocks drawn, changes marked: ${isMarked}`);
  };

  const name = document.querySelector("h1").textContent;
  findings.push(`name is text: ${name === '</title><\/script><b id="injected">&amp;\\' && !window.injected}`);
  describe();
  await after(() => dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight" })));
  describe();
  visible(".code b")[0].click();
  findings.push(`a click follows a value: ${visible(".chosen").length > 1}`);
  await after(() => visible("nav a").find((it) => it.textContent.startsWith("registers")).click());
  const [chart, listing] = visible(".ranges, .code").map((it) => it.getBoundingClientRect().height);
  const hasRanges = visible(".ranges rect").length > 10;
  findings.push(`${title()}: the chart is as tall as the listing: ${chart === listing}, has ranges: ${hasRanges}`);
  document.body.appendChild(document.createElement("output")).textContent = findings.join("\n");
})();

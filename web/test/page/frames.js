// Runs in the page before its own scripts, and times what a person would see there. `cargo xtask bench page` uses it.

const frame = () => new Promise(requestAnimationFrame);

/** Resolves once the first frame in which `holds` is true has been drawn. */
async function drawn(holds) {
  while (!holds()) await frame();
  await frame();
  await new Promise(setTimeout);
  return performance.now();
}

const firstScreen = drawn(() => document.querySelector(".services .row, .map .dots"));

globalThis.timings = {
  /** From the start of the navigation, in milliseconds. */
  firstScreen: () => firstScreen,

  /** The largest answer so far, in KiB. */
  answer: () => {
    const answers = performance.getEntriesByType("resource").filter(({ name }) => name.includes("/api/"));
    return Math.max(0, ...answers.map(({ decodedBodySize }) => decodedBodySize)) / 1024;
  },

  /** The 95th percentile of the time between frames, while scrolling at 3,000 pixels a second. */
  async scrolling() {
    const gaps = [];
    for (let last = await frame(); gaps.length < 240; ) {
      scrollBy(0, 50);
      gaps.push(-last + (last = await frame()));
    }
    scrollTo(0, 0);
    return gaps.sort((a, b) => a - b)[Math.floor(gaps.length * 0.95)];
  },

  /** The longest wait from a key to its results on the screen. */
  async typing(text) {
    const box = document.getElementById("search");
    let longest = 0;
    for (let length = 1; length <= text.length; length++) {
      const [typed, start] = [text.slice(0, length), performance.now()];
      box.value = typed;
      box.dispatchEvent(new Event("input"));
      // Half a selector gets the core's complaint for a result.
      const end = await drawn(() => document.querySelector("h1 code, main pre")?.textContent.includes(typed));
      longest = Math.max(longest, end - start);
    }
    return longest;
  },
};

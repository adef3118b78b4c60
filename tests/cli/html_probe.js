// Put into a page by html.rs. It uses the page as a reader would, and leaves its findings in place of the document.
const found = { errors: [], faint: [], texts: 0 };
addEventListener("error", (event) => found.errors.push(event.message ?? "a resource failed"), true);
addEventListener("securitypolicyviolation", (event) => found.errors.push(`request for ${event.blockedURI}`));

const visible = (selector) => [...document.querySelectorAll(selector)].filter((element) => element.checkVisibility());
const picture = () => visible(".lanes svg").map((svg) => svg.innerHTML).join();

// Luminance and contrast are as WCAG 2 defines them.
function luminance(colour) {
  const linear = (part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
  const [red, green, blue] = colour.match(/[\d.]+/g).map((part) => linear(part / 255));
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

// In a picture, that is the last rectangle drawn under the text's middle.
function background(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  const [across, down] = [x + width / 2, y + height / 2];
  const under = [...(element.closest("svg")?.querySelectorAll("rect") ?? [])].findLast((rect) => {
    const { left, right, top, bottom } = rect.getBoundingClientRect();
    return left <= across && across <= right && top <= down && down <= bottom && getComputedStyle(rect).fill !== "none";
  });
  if (under) return getComputedStyle(under).fill;
  while (getComputedStyle(element).backgroundColor === "rgba(0, 0, 0, 0)") element = element.parentElement;
  return getComputedStyle(element).backgroundColor;
}

function checkContrast() {
  const hasText = (element) => [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim());
  for (const element of visible("body *").filter(hasText)) {
    const style = getComputedStyle(element);
    const pair = [element.closest("svg") ? style.fill : style.color, background(element)].map(luminance);
    if ((Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05) < 4.5) found.faint.push(element.outerHTML);
    found.texts++;
  }
}

addEventListener("load", () => {
  // This runs last, even after an error.
  setTimeout(() => document.documentElement.replaceChildren(JSON.stringify(found)));
  found.is_dark = luminance(background(document.body)) < 0.5;
  found.overflows = document.documentElement.scrollWidth > innerWidth;
  checkContrast();

  const [first, [select]] = [picture(), visible("select")];
  select.selectedIndex = 1;
  select.dispatchEvent(new Event("change", { bubbles: true }));
  found.choice_changes_picture = ![first, ""].includes(picture());
  visible(`.chip[data-show="${select.options[0].value}"]`)[0].click();
  found.chip_restores_picture = picture() === first && select.selectedIndex === 0;

  visible(".pane [data-line]")[0].click();
  found.marked_lines = visible(".marked").map((row) => row.cells[0].textContent);

  visible(".tabs [aria-pressed=false]")[0].click();
  found.other_launch = visible("article header p").map((line) => line.textContent);
  checkContrast();

  found.requests = performance.getEntriesByType("resource").map((entry) => entry.name);
});

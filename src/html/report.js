// Shows a panel in the place of its siblings, and brings every control that chooses among them into line.
function show(id) {
  const panel = document.getElementById(id);
  for (const sibling of panel.parentNode.children) {
    sibling.hidden = sibling !== panel;
    for (const button of document.querySelectorAll(`[data-show="${sibling.id}"]`)) {
      button.setAttribute("aria-pressed", sibling === panel);
    }
  }
  const option = document.querySelector(`option[value="${id}"]`);
  if (option) option.selected = true;
  return panel;
}

// Marks the rows of one line in a launch's panes, and scrolls to them in all but the pane that was clicked.
function mark(launch, line, clicked) {
  for (const pane of launch.querySelectorAll(".pane")) {
    for (const row of pane.querySelectorAll("[data-line]")) row.classList.toggle("marked", row.dataset.line === line);
    const first = pane.querySelector(".marked");
    if (first && !pane.contains(clicked)) pane.scrollTop = first.offsetTop - pane.clientHeight / 4;
  }
}

// A launch opens at its costliest line. Panes scroll only once they show.
function openLaunches() {
  for (const launch of document.querySelectorAll("article")) {
    const costliest = launch.querySelector("[data-find]");
    if (costliest && launch.offsetParent && !launch.querySelector(".marked")) mark(launch, costliest.dataset.find, null);
  }
}
openLaunches();

document.addEventListener("change", ({ target }) => show(target.value));

document.addEventListener("click", ({ target }) => {
  const [button, row, link] = ["show", "line", "find"].map((name) => target.closest(`[data-${name}]`));
  const launch = target.closest("article");
  const panel = button && show(button.dataset.show);
  if (row) {
    mark(launch, row.dataset.line, row);
    panel?.scrollIntoView({ block: "nearest" });
  } else if (link) {
    mark(launch, link.dataset.find, link);
    launch.querySelector(".panes").scrollIntoView({ block: "center" });
  }
  openLaunches();
});

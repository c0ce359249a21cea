// Drawing, shared by live figures and plain HTML pages.

/** Outline the hovered key in every figure nearby whose layout.meta.outlines has it. */
function outline(source, key) {
  const group = source.closest(".csts-panel") ?? source.parentNode;
  for (const plot of group.querySelectorAll(".js-plotly-plot")) {
    plot.querySelector(".csts-outline")?.remove();
    const shape = plot.layout?.meta?.outlines?.[key];
    if (!shape) continue;
    const { xaxis, yaxis, font } = plot._fullLayout;
    const pixel = (x, i) => [xaxis._offset + xaxis.l2p(x), yaxis._offset + yaxis.l2p(shape.y[i])];
    const points = shape.x.map(pixel);
    const r = shape.ring;
    const ring = ([x, y]) => `M${x - r},${y}a${r},${r} 0 1,0 ${2 * r},0a${r},${r} 0 1,0 ${-2 * r},0`;
    const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
    path.setAttribute("class", "csts-outline");
    path.setAttribute("d", r ? points.map(ring).join("") : `M${points.join("L")}Z`);
    path.style.cssText = `fill:none;stroke:${font.color};stroke-width:${r < 6 ? 1 : 2.5}`;
    plot.querySelector(".main-svg").append(path);
  }
}

/** Draw a figure, as wide as its element. `report(kind, point)` hears of clicks and hovers. */
async function plot(Plotly, element, { data, layout, frames, config }, report = () => {}) {
  const first = !element.data;
  element.style.height = `${layout.height}px`;
  element.querySelector(".csts-outline")?.remove();
  layout = { ...layout, width: element.clientWidth || 700 };
  for (const trace of data.filter(({ meta }) => meta === "notes"))
    trace.hovertext = trace.customdata.map((key) => layout.meta.notes[key]);
  await Plotly.react(element, { data, layout, frames, config });
  if (!first) return;
  element.on("plotly_click", ({ points }) => report("click", points[0]));
  element.on("plotly_hover", ({ points }) => {
    outline(element, points[0].customdata);
    report("hover", points[0]);
  });
  element.on("plotly_unhover", () => outline(element, null));
  new ResizeObserver(() => {
    const width = element.clientWidth;
    if (width && element.layout && width !== element.layout.width) Plotly.relayout(element, { width });
  }).observe(element);
}

/** Plotly, which arrives once per page, before or after the figures that wait for it. */
function library() {
  if (!globalThis.cstsLibrary) {
    const shared = (globalThis.cstsLibrary = {});
    shared.loaded = new Promise((resolve) => (shared.resolve = resolve));
  }
  return globalThis.cstsLibrary;
}

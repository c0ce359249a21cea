// The browser's half of LiveFigure. plot.js is put before it.

function render({ model, el }) {
  const element = el.appendChild(document.createElement("div"));
  el.classList.add("csts-figure");
  element.style.height = `${JSON.parse(model.get("json")).layout.height}px`;

  function report(kind, { curveNumber, pointNumber, x, y, customdata }) {
    if (!model.get("events").includes(kind)) return;
    model.send({ kind, point: { trace: curveNumber, index: pointNumber, x, y, customdata } });
  }

  function themed() {
    const style = getComputedStyle(document.body);
    let json = model.get("json");
    for (const [colour, variable] of Object.entries(model.get("theme_colours"))) {
      const value = style.getPropertyValue(variable).trim() || colour;
      json = json.replaceAll(`"${colour}"`, JSON.stringify(value));
    }
    return json;
  }

  // One drawing at a time, always of the newest figure: a quick drag skips the stale ones.
  let queue = library().loaded;
  let drawn;
  function draw() {
    queue = queue.then(async (Plotly) => {
      const json = themed();
      if (json !== drawn && element.clientWidth) {
        drawn = json;
        await plot(Plotly, element, JSON.parse(json), report).catch(console.error);
      }
      return Plotly;
    });
  }

  model.on("change:json", draw);
  const shown = new ResizeObserver(draw);
  shown.observe(element);
  const theme = new MutationObserver(draw);
  theme.observe(document.body, { attributeFilter: ["data-jp-theme-name"] });
  document.addEventListener("load", draw, true); // a theme's style sheet comes after its name
  return () => {
    model.off("change:json", draw);
    shown.disconnect();
    theme.disconnect();
    document.removeEventListener("load", draw, true);
    queue.then((Plotly) => Plotly.purge(element));
  };
}

export default { render };

// The browser's half of LiveFigure. plot.js is put before it.

async function render({ model, el }) {
  // Asking for the library is what loads it, where each output has a frame of its own.
  const find = (reference) => model.widget_manager.get_model(reference.replace("IPY_MODEL_", ""));
  const [, carrier] = await Promise.all(model.get("needs").map(find));
  let figure = JSON.parse(carrier.get("value"));
  const element = el.appendChild(document.createElement("div"));
  el.classList.add("csts-figure");
  element.style.height = `${figure.layout.height}px`;

  function report(kind, { curveNumber, pointNumber, x, y, customdata }) {
    if (!figure.events.includes(kind)) return;
    model.send({ kind, point: { trace: curveNumber, index: pointNumber, x, y, customdata } });
  }

  function themed() {
    const style = getComputedStyle(document.body);
    let json = carrier.get("value");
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
        // After Run All, the playground would be half below the window's edge.
        if (!drawn) el.closest(".csts-playground")?.scrollIntoView({ block: "nearest" });
        drawn = json;
        figure = JSON.parse(json);
        await plot(Plotly, element, figure, report).catch(console.error);
      }
      return Plotly;
    });
  }

  carrier.on("change:value", draw);
  const shown = new ResizeObserver(draw);
  shown.observe(element);
  const theme = new MutationObserver(draw);
  theme.observe(document.body, { attributeFilter: ["data-jp-theme-name"] });
  document.addEventListener("load", draw, true); // a theme's style sheet comes after its name
  return () => {
    carrier.off("change:value", draw);
    shown.disconnect();
    theme.disconnect();
    document.removeEventListener("load", draw, true);
    queue.then((Plotly) => Plotly.purge(element));
  };
}

export default { render };

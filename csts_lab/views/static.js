// A panel with no kernel: its frames were drawn beforehand. plot.js is put before it.

/** Undo page.py's packing: base64, zlib, and {"$": n} for the n-th shared part. */
async function unpack(packed) {
  const bytes = new Blob([Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0))]);
  const parts = await new Response(bytes.stream().pipeThrough(new DecompressionStream("deflate"))).json();
  const whole = (value) => (value?.$ === undefined ? value : whole(parts[value.$]));
  function copy(stored) {
    const value = whole(stored);
    if (Array.isArray(value)) return value.map(copy);
    if (!value || typeof value !== "object") return value;
    return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, copy(part)]));
  }
  return whole(parts.at(-1)).map((frame) => {
    const [key, items] = whole(frame);
    const [position, labels] = JSON.parse(whole(key) || "[[], []]");
    return { position, labels, items: () => copy(items) };
  });
}

async function play(root, packed) {
  const frames = await unpack(packed);
  const slots = root.querySelectorAll(".csts-slot");
  const inputs = [...root.querySelectorAll(".csts-stored :is(input, select)")];
  const field = (input) => ({ checkbox: "checked", range: "valueAsNumber" })[input.type] ?? "selectedIndex";

  function show({ position, labels, items }) {
    inputs.forEach((input, i) => {
      input[field(input)] = position[i];
      if (input.type === "range") input.nextElementSibling.textContent = labels[i];
      if (input.options) input.options[position[i]].text = labels[i]; // it may follow another picker
    });
    items().forEach((item, i) => {
      if (typeof item === "string") slots[i].innerHTML = item;
      else plot(window.Plotly, slots[i], item);
    });
  }
  /** Where this combination is not stored, show the one that moves the fewest other controls. */
  function moved(i) {
    const position = inputs.map((input) => Number(input[field(input)]));
    const kept = (frame) => frame.position.filter((stop, j) => stop === position[j]).length;
    const fitting = frames.filter((frame) => frame.position[i] === position[i]);
    show(fitting.reduce((best, frame) => (kept(frame) > kept(best) ? frame : best)));
  }
  show(frames[0]);

  inputs.forEach((input, i) => {
    input.oninput = () => moved(i);
    const button = input.closest(".csts-stored").querySelector("button");
    if (!button) return;
    let timer;
    function pause() {
      timer = clearInterval(timer);
      button.textContent = "Play";
    }
    function step() {
      input.value = (input.valueAsNumber + 1) % (Number(input.max) + 1);
      moved(i);
      if (input.value === input.max) pause();
    }
    button.onclick = () => {
      if (timer) return pause();
      button.textContent = "Pause";
      timer = setInterval(step, 400);
    };
  });
  root.dataset.ready = "";
}

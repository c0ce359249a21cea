// A panel with no kernel: its frames were drawn beforehand. plot.js is put before it.

function play(root, frames) {
  const slots = root.querySelectorAll(".csts-slot");
  const range = root.querySelector("input[type=range]");
  function show(index) {
    const { label, items } = frames[index];
    items.forEach((item, i) => {
      if (typeof item === "string") slots[i].innerHTML = item;
      else plot(window.Plotly, slots[i], structuredClone(item));
    });
    if (range) root.querySelector("output").textContent = label;
  }
  show(range ? range.valueAsNumber : 0);
  if (!range) return;

  const button = root.querySelector("button");
  let timer;
  function pause() {
    timer = clearInterval(timer);
    button.textContent = "Play";
  }
  function step() {
    range.value = (range.valueAsNumber + 1) % frames.length;
    show(range.valueAsNumber);
    if (range.value === range.max) pause();
  }
  range.oninput = () => show(range.valueAsNumber);
  button.onclick = () => {
    if (timer) return pause();
    button.textContent = "Pause";
    timer = setInterval(step, 400);
  };
}

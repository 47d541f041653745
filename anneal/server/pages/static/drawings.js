// Zooming and panning of graphs. A drawing scrolls by itself, which serves one finger, the wheel and the arrow keys.

{
  const STEP = 1.25;
  const LARGEST = 4;

  function makeZoomable(frame) {
    const svg = frame.querySelector("svg");
    const { width, height } = svg.viewBox.baseVal;
    let scale = 1;

    const fitting = () => Math.min(1, frame.clientWidth / width, frame.clientHeight / height);

    // The point of the drawing that is at `x`, `y` in the window stays there.
    function zoom(wanted, x, y) {
      const view = frame.getBoundingClientRect();
      const before = svg.getBoundingClientRect();
      x ??= view.left + view.width / 2;
      y ??= view.top + view.height / 2;
      frame.style.height ||= `${view.height}px`;
      scale = Math.max(fitting(), Math.min(LARGEST, wanted));
      svg.setAttribute("width", Math.floor(width * scale));
      svg.setAttribute("height", Math.floor(height * scale));
      const after = svg.getBoundingClientRect();
      frame.scrollBy(
        after.left + ((x - before.left) * after.width) / before.width - x,
        after.top + ((y - before.top) * after.height) / before.height - y,
      );
    }

    function showWhatMatters() {
      const part = svg.querySelector("[data-changed]") ?? svg.querySelector("text");
      if (!part) return;
      const [view, box] = [frame.getBoundingClientRect(), part.getBoundingClientRect()];
      frame.scrollBy(box.left + box.width / 2 - view.left - view.width / 2, box.top + box.height / 2 - view.top - view.height / 2);
    }

    const controls = [
      ["+", "Zoom in", "+=", () => zoom(scale * STEP)],
      ["−", "Zoom out", "-", () => zoom(scale / STEP)],
      ["Fit", "Fit the whole graph", "f", () => zoom(0)],
      ["Reset", "Reset the zoom", "0", () => (zoom(1), showWhatMatters())],
    ];
    const bar = Object.assign(document.createElement("div"), { className: "row zoom" });
    for (const [textContent, ariaLabel, keys, onclick] of controls) {
      const title = `${ariaLabel} (${keys[0]})`;
      bar.append(Object.assign(document.createElement("button"), { type: "button", className: "small", textContent, ariaLabel, title, onclick }));
    }
    const textContent = "Drag to move. Pinch, or Ctrl and scroll, to zoom.";
    bar.append(Object.assign(document.createElement("span"), { className: "quiet", textContent }));
    frame.before(bar);

    frame.addEventListener("keydown", (event) => {
      const control = controls.find(([, , keys]) => keys.includes(event.key));
      if (!control || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      control[3]();
    });
    frame.addEventListener("dblclick", (event) => zoom(scale * STEP ** 2, event.clientX, event.clientY));
    frame.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return; // a pinch on a touchpad comes with Ctrl too
      event.preventDefault();
      zoom(scale * STEP ** Math.max(-1, Math.min(1, -event.deltaY / 25)), event.clientX, event.clientY);
    }, { passive: false });

    let held;
    frame.addEventListener("pointerdown", (event) => {
      if (event.pointerType === "touch" || event.button) return;
      if (event.target === frame && (event.offsetX >= frame.clientWidth || event.offsetY >= frame.clientHeight)) return; // a scroll bar
      held = { x: event.clientX + frame.scrollLeft, y: event.clientY + frame.scrollTop };
      frame.setPointerCapture(event.pointerId);
    });
    frame.addEventListener("pointermove", (event) => held && frame.scrollTo(held.x - event.clientX, held.y - event.clientY));
    frame.addEventListener("lostpointercapture", () => (held = null));

    let pinch;
    const gap = ([a, b]) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) || 1;
    frame.addEventListener("touchstart", ({ touches }) => (pinch = touches.length === 2 && scale / gap(touches)), { passive: true });
    frame.addEventListener("touchmove", (event) => {
      if (!pinch || event.touches.length !== 2) return;
      if (event.cancelable) event.preventDefault();
      const [a, b] = event.touches;
      zoom(pinch * gap(event.touches), (a.clientX + b.clientX) / 2, (a.clientY + b.clientY) / 2);
    }, { passive: false });

    showWhatMatters();
  }

  for (const frame of document.querySelectorAll(".drawing:has(svg)")) makeZoomable(frame);
}

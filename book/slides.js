// A clicker sends these keys, and they must turn the page even after a slider was touched.
const STEPS = {
  PageDown: 1, ArrowDown: 1, ArrowRight: 1, " ": 1, End: Infinity,
  PageUp: -1, ArrowUp: -1, ArrowLeft: -1, Home: -Infinity,
};

document.addEventListener("keydown", (event) => {
  const step = event.key === " " && event.shiftKey ? -1 : STEPS[event.key];
  // Someone who has tabbed to a slider or a button still needs the keys that work it.
  const own = event.target.matches("input") ? ["ArrowLeft", "ArrowRight"] : event.target.matches("button") ? [" "] : [];
  if (!step || own.includes(event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  document.querySelector(":popover-open")?.hidePopover();
  document.activeElement.blur();
  const slides = document.querySelectorAll(".slide");
  const next = Math.round(scrollY / slides[0].offsetHeight) + step;
  slides[Math.max(0, Math.min(next, slides.length - 1))].scrollIntoView();
});

document.addEventListener("pointerup", (event) => event.target.closest("input")?.blur());

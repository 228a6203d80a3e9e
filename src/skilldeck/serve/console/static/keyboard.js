// What lets every page be used with no pointer: the skip link, and scrolling by the arrow keys.

// Because of <base>, the browser would take "#main" for another page.
document.querySelector(".skip")?.addEventListener("click", (event) => {
  event.preventDefault();
  document.querySelector("main").focus();
});

// Only what does overflow becomes a stop for the Tab key.
function markScrolling() {
  for (const element of document.querySelectorAll(".scroll, .canvas, pre")) {
    const overflows = element.scrollWidth > element.clientWidth || element.scrollHeight > element.clientHeight;
    if (overflows) element.tabIndex = 0;
    else if (element !== document.activeElement) element.removeAttribute("tabindex");
  }
}

let frame;

function markSoon() {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(markScrolling);
}

markScrolling();
addEventListener("resize", markSoon);
new MutationObserver(markSoon).observe(document.body, { subtree: true, childList: true, attributeFilter: ["open", "hidden"] });

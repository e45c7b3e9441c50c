// On a phone the list of sections is a drawer, which would stay open over the section that was chosen.
document.addEventListener("click", (event) => event.target.closest("dialog a[href^='#']")?.closest("dialog").close());

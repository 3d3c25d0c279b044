document.addEventListener("input", ({ target }) => {
  if (target.type === "range") {
    target.closest("figure").style.setProperty("--split", `${target.value}%`);
  } else if (target.id === "find") {
    const wanted = target.value.toLowerCase();
    for (const file of document.querySelectorAll("details")) {
      file.hidden = !file.firstElementChild.textContent.toLowerCase().includes(wanted);
    }
  }
});

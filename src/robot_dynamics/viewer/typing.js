// A number box turns "-0" into "0" as it is typed, so "-0.3" would lose its sign. This keeps such a
// beginning from the box's own code until a digit makes it negative.
document.addEventListener("input", (event) => {
  if (/^-0?\.?0*$/.test(event.target.value) && event.target.value !== "-") event.stopPropagation();
}, true);

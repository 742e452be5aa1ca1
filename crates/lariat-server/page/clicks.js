// A click changes what is under the pointer, so the second of a pair would undo it or do something else.

/** Not every browser counts the clicks of a pair, so they are also told by time and place. */
const [PAIR_MS, PAIR_PX] = [300, 10];

export function ignoreSecondClicks() {
  /** @type {MouseEvent | undefined} */
  let last;
  /** @param {MouseEvent} click */
  const check = (click) => {
    const [first, isByKeyboard] = [last, click.detail === 0];
    if (isByKeyboard) return;
    last = click;
    const isSoon = first && click.timeStamp - first.timeStamp < PAIR_MS;
    const isNear = first && Math.hypot(click.x - first.x, click.y - first.y) < PAIR_PX;
    const isOnButton = click.target instanceof Element && click.target.closest("button");
    if (!isOnButton || !(click.detail > 1 || (isSoon && isNear))) return;
    click.preventDefault();
    click.stopPropagation();
  };
  document.addEventListener("click", check, { capture: true });
  document.addEventListener("input", () => {
    last = undefined;
  });
  document.addEventListener("keydown", () => {
    last = undefined;
  });
}

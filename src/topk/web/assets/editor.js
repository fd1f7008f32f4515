// The text area, with line numbers and a mark on the line of an error.

// A text area takes seconds to lay out megabytes, so a longer paste is kept as a file.
const LONGEST_PASTE = 200_000;

class Editor {
  #root;
  #area;
  #numbers;

  constructor(root, onLongPaste) {
    this.#root = root;
    const area = (this.#area = root.querySelector("textarea"));
    this.#numbers = root.querySelector(".numbers pre");
    area.addEventListener("input", () => this.#number());
    area.addEventListener("scroll", () => root.style.setProperty("--scroll", `${area.scrollTop}px`));
    area.addEventListener("paste", (event) => {
      const pasted = event.clipboardData.getData("text/plain");
      if (pasted.length <= LONGEST_PASTE) return;
      event.preventDefault();
      onLongPaste([area.value.slice(0, area.selectionStart), pasted, area.value.slice(area.selectionEnd)]);
    });
    this.#number();
  }

  get text() {
    return this.#area.value;
  }

  set text(text) {
    this.#area.value = text;
    this.#area.scrollTo(0, 0);
    this.#number();
  }

  mark(line) {
    this.#root.classList.toggle("marked", Boolean(line));
    this.#root.style.setProperty("--line", line ?? 0);
    this.#area.setAttribute("aria-invalid", Boolean(line));
  }

  select(line) {
    const lines = this.text.split("\n").slice(0, line);
    const end = lines.join("\n").length;
    this.#area.focus();
    this.#area.setSelectionRange(end - lines.at(-1).length, end);
    this.#area.scrollTo(0, (line - 3) * parseFloat(getComputedStyle(this.#area).lineHeight));
  }

  #number() {
    this.#numbers.textContent = this.text.split("\n").map((_, index) => index + 1).join("\n");
  }
}

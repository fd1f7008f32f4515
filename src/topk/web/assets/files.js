// The chosen files, by the role of the slot that they were put in.

class Slots {
  #onChange;
  files = {};

  constructor(onChange) {
    this.#onChange = onChange;
    for (const slot of document.querySelectorAll("[data-slot]")) {
      const picker = slot.querySelector("input[type=file]");
      const take = () => {
        if (picker.files.length) this.files[slot.dataset.slot] = [...picker.files];
        // Otherwise choosing the same file again would go unnoticed.
        picker.value = "";
        this.#show(slot);
      };
      picker.addEventListener("change", () => (take(), onChange()));
      take();
    }
    this.#acceptDrops();
  }

  put(role, files) {
    if (files.length) this.files[role] = files;
    else delete this.files[role];
    this.#show(document.querySelector(`[data-slot=${role}]`));
    this.#onChange();
  }

  clear() {
    this.files = {};
    document.querySelectorAll("[data-slot]").forEach((slot) => this.#show(slot));
  }

  #show(slot) {
    const role = slot.dataset.slot;
    const files = this.files[role] ?? [];
    const chips = files.map((file) => {
      const chip = document.getElementById("chip").content.cloneNode(true);
      const button = chip.querySelector("button");
      chip.querySelector("bdi").textContent = file.name;
      button.ariaLabel = `Remove ${file.name}`;
      button.onclick = () => {
        this.put(role, files.filter((other) => other !== file));
        slot.querySelector("input[type=file]").focus();
      };
      return chip;
    });
    slot.querySelector("ul").replaceChildren(...chips);
    slot.classList.toggle("filled", files.length > 0);
  }

  // A file that is dropped outside every slot is taken for predictions.
  #acceptDrops() {
    const slotOf = ({ target }) => target.closest?.("[data-slot]") ?? document.querySelector("[data-slot=paths]");
    const highlight = (over) =>
      document.querySelectorAll("[data-slot]").forEach((slot) => slot.classList.toggle("over", slot === over));
    addEventListener("dragover", (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      highlight(slotOf(event));
    });
    addEventListener("dragleave", () => highlight(null));
    addEventListener("drop", (event) => {
      const files = [...event.dataTransfer.files];
      if (!files.length) return;
      event.preventDefault();
      highlight(null);
      const slot = slotOf(event);
      this.put(slot.dataset.slot, slot.querySelector("input[type=file]").multiple ? files : files.slice(0, 1));
    });
  }
}

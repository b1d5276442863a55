import { element } from "./dom.js";

// PagedList shows one page of a list at a time, so the cost of the page to the
// browser and to the cluster does not grow with the list.
export class PagedList {
  #afters = [""];
  #next = "";
  #version = 0;
  #busy = false;
  #previousButton = element("button", "", "Previous");
  #nextButton = element("button", "", "Next");
  #position = element("span", "");
  #view;

  // view.load(after) fetches a page, which has next if there are more;
  // view.show(page) draws it; view.pager and view.problem are elements.
  constructor(view) {
    this.#view = view;
    view.pager.hidden = true;
    view.pager.append(this.#previousButton, this.#position, this.#nextButton);
    this.#previousButton.onclick = () => this.#turn(this.#afters.slice(0, -1));
    this.#nextButton.onclick = () => this.#turn([...this.#afters, this.#next]);
  }

  restart() {
    this.#turn([""]);
  }

  refresh() {
    if (!this.#busy) this.#load();
  }

  #turn(afters) {
    this.#afters = afters;
    this.#previousButton.disabled = afters.length === 1;
    this.#nextButton.disabled = true;
    getSelection().empty();
    this.#load();
  }

  async #load() {
    const version = ++this.#version;
    this.#busy = true;
    const { page, error } = await this.#view.load(this.#afters.at(-1)).then((page) => ({ page }), (error) => ({ error }));
    if (version !== this.#version) return; // The reader has moved on.
    this.#busy = false;
    this.#view.problem.textContent = error?.message ?? "";
    if (error) return;
    this.#next = page.next ?? "";
    this.#previousButton.disabled = this.#afters.length === 1;
    this.#nextButton.disabled = !this.#next;
    this.#position.textContent = `Page ${this.#afters.length}`;
    this.#view.pager.hidden = this.#afters.length === 1 && !this.#next;
    this.#view.show(page);
  }
}

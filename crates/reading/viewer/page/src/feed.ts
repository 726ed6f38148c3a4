// Keeps one part of the page supplied, without piling up requests while the view moves.

import { ask, type Query } from "./api";
import { showError } from "./dom";

/** How long the view must rest before a coarse answer is refined. */
const REST_MS = 150;

export class Feed<T> {
  private wanted: Query | null = null;
  private version = "";
  private busy = { quick: false, fine: false };
  private timer = 0;

  /** `show` returns whether more effort would give a better answer. */
  constructor(
    private route: string,
    private show: (answer: T, query: Query, isFine: boolean) => boolean,
  ) {}

  /** A new `epoch` means that the same query may have a new answer. */
  want(query: Query, epoch: number): void {
    const version = JSON.stringify([query, epoch]);
    if (version === this.version) return;
    this.version = version;
    this.wanted = query;
    clearTimeout(this.timer);
    this.fetch("quick");
  }

  private fetch(effort: "quick" | "fine"): void {
    const { wanted, version } = this;
    if (!wanted || (this.busy[effort] && effort === "quick")) return;
    if (this.busy[effort]) return this.refine();
    this.busy[effort] = true;
    ask<T>(this.route, effort === "fine" ? { ...wanted, fine: 1 } : wanted)
      .finally(() => (this.busy[effort] = false))
      .then((answer) => {
        const isCurrent = version === this.version;
        if (effort === "fine") {
          if (isCurrent) this.show(answer, wanted, true);
        } else if (this.show(answer, wanted, false) && isCurrent) this.refine();
        else if (!isCurrent) this.fetch("quick");
      })
      .catch(showError);
  }

  private refine(): void {
    this.timer = setTimeout(() => this.fetch("fine"), REST_MS);
  }
}

// Keeps one part of the page supplied, without piling up requests while the view moves.

import { ask, type Query } from "./connection";
import { showError } from "./dom";

/** How long the view must rest before a coarse answer is refined. */
const REST_MS = 150;

export class Feed<T> {
  /** The last answer, which may be to an earlier query. */
  answer: T | null = null;
  private wanted: Query | null = null;
  private answered = "";
  private version = "";
  private busy = { quick: false, fine: false };
  private hasFailed = false;
  private timer = 0;

  /** `show` returns whether more effort would give a better answer. A request first waits for `delayMs`. */
  constructor(
    private route: string,
    private show: (answer: T, query: Query, isFine: boolean) => boolean,
    private delayMs = 0,
  ) {}

  /** Whether the answer is not to the query that is wanted. */
  get isStale(): boolean {
    return JSON.stringify(this.wanted) !== this.answered;
  }

  /** A new `epoch` means that the same query may have a new answer. */
  want(query: Query, epoch: number): void {
    const version = JSON.stringify([query, epoch]);
    if (version === this.version) return;
    this.version = version;
    this.wanted = query;
    clearTimeout(this.timer);
    if (this.delayMs > 0) this.timer = setTimeout(() => this.fetch("quick"), this.delayMs);
    else this.fetch("quick");
  }

  private take(answer: T, query: Query, isFine: boolean): boolean {
    if (this.hasFailed) showError(null);
    [this.answer, this.answered, this.hasFailed] = [answer, JSON.stringify(query), false];
    return this.show(answer, query, isFine);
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
          if (isCurrent) this.take(answer, wanted, true);
        } else if (this.take(answer, wanted, false) && isCurrent) this.refine();
        else if (!isCurrent) this.fetch("quick");
      })
      .catch((error: unknown) => {
        this.hasFailed = true;
        showError(error);
        if (version !== this.version) this.fetch("quick");
      });
  }

  private refine(): void {
    this.timer = setTimeout(() => this.fetch("fine"), REST_MS);
  }
}

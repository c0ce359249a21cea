// The time spent on one item. It knows nothing of the page.

class Clock {
  constructor(idleSeconds, now = () => performance.now() / 1000) {
    Object.assign(this, { idleSeconds, now, state: "paused", banked: 0 });
  }

  get seconds() {
    return this.banked + (this.state === "running" ? this.now() - this.since : 0);
  }

  resume() {
    if (this.state === "running") return;
    this.state = "running";
    this.since = this.active = this.now();
  }

  pause() {
    if (!this.check()) return;
    this.banked = this.seconds;
    this.state = "paused";
  }

  // For a new item.
  reset() {
    this.banked = 0;
    this.since = this.active = this.now();
  }

  // Whether it still runs. Nobody knows when an idle annotator left, so the item's time is void.
  check() {
    if (this.state === "running" && this.now() - this.active >= this.idleSeconds) {
      this.state = "idle";
      this.banked = 0;
    }
    return this.state === "running";
  }

  // A sign of life.
  touch() {
    if (this.check()) this.active = this.now();
  }
}

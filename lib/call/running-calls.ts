interface Running {
  /** The app is closing: from now on, notice a client that has left. */
  watch(): void;
  /** Its time is up. */
  giveUp(): Promise<void>;
}

/** The calls that a shutdown waits for. */
export class RunningCalls {
  closing = false;
  waitMs = 10_000;
  private readonly calls = new Set<Running>();
  private onIdle?: () => void;

  add(call: Running): void {
    this.calls.add(call);
  }

  remove(call: Running): void {
    this.calls.delete(call);
    if (this.calls.size === 0) this.onIdle?.();
  }

  async drain(): Promise<void> {
    this.closing = true;
    for (const call of this.calls) call.watch();
    if (this.calls.size === 0) return;
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      this.onIdle = resolve;
      timer = setTimeout(resolve, this.waitMs);
    });
    clearTimeout(timer);
    await Promise.all([...this.calls].map((call) => call.giveUp()));
  }
}

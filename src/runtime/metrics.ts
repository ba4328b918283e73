import { Counter, Gauge, type Registry } from 'prom-client';

export type Sample = [labels: Record<string, string | undefined>, amount: number];

export function counter(registry: Registry, name: string, help: string, labelNames: string[]): Counter {
  return new Counter({ name, help, labelNames, registers: [registry] });
}

/** Worked out at each scrape, so that a series ends with its cause. Samples with the same labels add up. */
export function gauge(
  registry: Registry,
  name: string,
  help: string,
  labelNames: string[],
  samples: () => Sample[] | Promise<Sample[]>,
): void {
  new Gauge({
    name,
    help,
    labelNames,
    registers: [registry],
    async collect() {
      const current = await samples();
      this.reset();
      for (const [labels, amount] of current) this.inc(labels, amount);
    },
  });
}

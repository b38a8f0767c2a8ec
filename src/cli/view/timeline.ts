// What is made of the task events once a run is over.
import type { OverkubeEvent } from '../../core/events.js';
import { duration, groupBy, printable, type Style } from './text.js';

export interface Span {
  title: string;
  node?: string;
  start: number;
  /** Absent while it runs. */
  end?: number;
  failed?: boolean;
}

type Finished = Span & { end: number };

export class Timeline {
  readonly running = new Map<number, Span>();
  readonly finished: Finished[] = [];

  record(event: Extract<OverkubeEvent, { type: 'task' }>): Span {
    const span = this.running.get(event.id) ?? {
      title: printable(event.title).replace(/^(?!kubeadm)./, (initial) => initial.toUpperCase()),
      node: event.node && printable(event.node),
      start: event.time,
    };
    if (event.state === 'started') {
      this.running.set(event.id, span);
    } else {
      this.running.delete(event.id);
      this.finished.push(Object.assign(span, { end: event.time, failed: event.state === 'failed' }));
    }
    return span;
  }
}

/** The time during which at least one of the spans was running. */
export function busyTime(spans: Finished[]): number {
  let total = 0;
  let reached = Number.NEGATIVE_INFINITY;
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    total += Math.max(0, end - Math.max(start, reached));
    reached = Math.max(reached, end);
  }
  return total;
}

export function timeSpentView(style: Style, spans: Finished[]): string | undefined {
  const longest = [...groupBy(spans, (span) => span.title)]
    .map(([title, group]) => ({ title, time: busyTime(group) }))
    .filter(({ time }) => time >= 1000)
    .sort((a, b) => b.time - a.time)
    .slice(0, 4);
  if (longest.length === 0) return undefined;
  const lines = longest.map(({ title, time }) => `${duration(time).padStart(8)}  ${title}`);
  return [style.dim('Where the time went (steps overlap):'), ...lines].join('\n');
}

/** The Trace Event Format. A node is a process; its spans that overlap go on separate threads, as viewers demand. */
export function chromeTrace(spans: Finished[]): { traceEvents: object[] } {
  const ordered = spans.toSorted((a, b) => a.start - b.start);
  const origin = ordered[0]?.start ?? 0;
  let threads = 0;
  const traceEvents = [...groupBy(ordered, (span) => span.node ?? 'cluster')].flatMap(([name, group], index) => {
    const pid = index + 1;
    const lanes: { tid: number; free: number }[] = [];
    const slices = group.map(({ title, start, end, failed }) => {
      const lane = lanes.find(({ free }) => free <= start) ?? { tid: ++threads, free: end };
      if (!lanes.includes(lane)) lanes.push(lane);
      lane.free = end;
      const microseconds = { ts: (start - origin) * 1000, dur: (end - start) * 1000 };
      return { name: title, ph: 'X', pid, tid: 1_000_000 + lane.tid, ...microseconds, args: { failed } };
    });
    return [{ name: 'process_name', ph: 'M', pid, args: { name } }, ...slices];
  });
  return { traceEvents };
}

/** What an operation reports while it runs. `time` is in milliseconds since 1970. No event holds a secret. */
export type OverkubeEvent = { time: number } & EventBody;

export type EventBody =
  /** A piece of work. `id` pairs its start with its end; `node` is a hostname, absent for shared work. */
  | { type: 'task'; id: number; state: 'started' | 'done' | 'failed'; title: string; node?: string }
  | { type: 'note'; message: string; node?: string }
  | { type: 'warning'; message: string }
  | { type: 'debug'; message: string };

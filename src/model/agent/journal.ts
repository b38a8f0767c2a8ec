// What the agent remembers, in a ConfigMap. It is stored: docs/formats.md describes it.
import { z } from 'zod';

const REPAIR_STEPS = ['start', 'reboot', 'replace'] as const;
export type RepairStep = (typeof REPAIR_STEPS)[number];

const KEPT_ACTIONS = 20;
const node = { role: z.string(), index: z.number(), hostname: z.string() };

/** What the autoscaler has asked for, until it is done. */
const orderSchema = z.object({
  ...node,
  wants: z.enum(['add', 'delete']),
  /** Of the machine that is to go, so that no successor goes in its place. */
  machineId: z.string().optional(),
  tries: z.number().default(0),
  failure: z.object({ at: z.number(), message: z.string(), lacksRoom: z.boolean() }).optional(),
});

/** A node that has been mended of late. Times are in milliseconds. */
const caseSchema = z.object({
  ...node,
  /** The last step, until the node is seen to be Ready. `at` is its end, once it has an outcome. */
  last: z
    .object({
      step: z.enum(REPAIR_STEPS),
      machineId: z.string(),
      at: z.number(),
      outcome: z.enum(['done', 'failed']).optional(),
    })
    .optional(),
  replacements: z.number().default(0),
  readySince: z.number().optional(),
});

const actionSchema = z.object({
  time: z.string(),
  action: z.enum([...REPAIR_STEPS, 'scale-up', 'scale-down']),
  nodes: z.array(z.string()),
  reason: z.string(),
  outcome: z.enum(['running', 'succeeded', 'failed']),
  error: z.string().optional(),
});

export const journalSchema = z.object({
  orders: z.array(orderSchema).default([]),
  cases: z.array(caseSchema).default([]),
  /** The newest last. */
  actions: z.array(actionSchema).default([]),
  /** Why repair has stopped. */
  paused: z.object({ code: z.string(), message: z.string() }).optional(),
  /** When it last went on after a pause. No node counts as down since before then. */
  resumedAt: z.number().default(0),
});

export type Journal = z.output<typeof journalSchema>;
export type Order = Journal['orders'][number];
export type Case = Journal['cases'][number];
export type AgentAction = Journal['actions'][number];

/** An action that was running when the agent stopped is taken up again by the new one. */
export function withAction(actions: AgentAction[], action: AgentAction): AgentAction[] {
  return [...actions.filter(({ outcome }) => outcome !== 'running'), action].slice(-KEPT_ACTIONS);
}

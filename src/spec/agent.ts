// What a cluster does by itself: repair and autoscaling.
import { z } from 'zod';
import { flag, integer, MAX_COUNT } from './scalars.js';
import { extraArgs } from './software.js';

export const repairSchema = z.strictObject({
  enabled: flag.default(false).describe('Whether the cluster mends its own nodes. `init` writes true.'),
  afterSeconds: integer(30, 86_400).default(600).describe('How long a node may be not Ready before it is mended.'),
});

export const autoscaleSchema = z
  .strictObject({
    min: integer(0, MAX_COUNT).default(0).describe('The fewest nodes.'),
    max: integer(1, MAX_COUNT).describe('The most nodes.'),
  })
  .refine(({ min, max }) => min <= max, { error: 'must not be above max', path: ['min'] });

export const autoscalerSchema = z.strictObject({ extraArgs });

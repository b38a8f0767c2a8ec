import type { Problem } from '../../core/errors.js';
import type { ClusterRecord } from '../../model/state.js';

/** Until it has ended, some nodes are not as the rest of overkube takes them to be. */
export function whileAdopting(record: ClusterRecord | undefined): Problem[] {
  return record?.annotations.adopting ? [{ message: 'An adoption has not ended. Run `overkube adopt` again.' }] : [];
}

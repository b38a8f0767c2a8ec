// Says which disruption budget holds which pod.

interface Selector {
  matchLabels?: Record<string, string>;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

export interface Pod {
  namespace: string;
  name: string;
  labels: Record<string, string>;
  node: string | undefined;
  terminating: boolean;
  /** No controller owns it and it has not finished, so nothing makes it again. */
  unmanaged: boolean;
}

export interface Budget {
  namespace: string;
  name: string;
  selector: Selector | undefined;
  /** Whether it allows no eviction at the moment. */
  exhausted: boolean;
}

function selects({ matchLabels = {}, matchExpressions = [] }: Selector, labels: Record<string, string>): boolean {
  const holds = ({ key, operator, values = [] }: NonNullable<Selector['matchExpressions']>[number]): boolean => {
    const present = Object.hasOwn(labels, key);
    const listed = present && values.includes(labels[key] ?? '');
    return { In: listed, NotIn: !listed, Exists: present, DoesNotExist: !present }[operator] ?? false;
  };
  return Object.entries(matchLabels).every(([key, value]) => labels[key] === value) && matchExpressions.every(holds);
}

export function budgetsOver(pod: Pod, budgets: Budget[]): Budget[] {
  return budgets.filter(
    ({ namespace, selector }) => namespace === pod.namespace && selector && selects(selector, pod.labels),
  );
}

export function whyItStays(pod: Pod, budgets: Budget[]): string {
  const name = `The pod ${pod.namespace}/${pod.name}`;
  if (pod.terminating) return `${name} is still terminating.`;
  const holding = budgetsOver(pod, budgets);
  // Kubernetes evicts no pod that two budgets cover.
  if (holding.length < 2 && !holding[0]?.exhausted) return `${name} could not be evicted.`;
  return `${name} is held by the disruption budget ${holding.map((budget) => `${budget.namespace}/${budget.name}`).join(' and ')}.`;
}

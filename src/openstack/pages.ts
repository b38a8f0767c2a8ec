import { z } from 'zod';

export interface Page<T> {
  items: T[];
  /** The query of the link to the next page, if there is one. */
  next: Record<string, string[]> | undefined;
}

const links = z.array(z.object({ rel: z.string(), href: z.string() })).nullish();

/**
 * Reads a page in the style of any service. Only the query of a link is used: its host may be wrong or
 * foreign, Glance's lacks the catalog's prefix, and Octavia's drops the filters.
 */
export function pageSchema<T>(collection: string, item: z.ZodType<T>): z.ZodType<Page<T>> {
  const shape: Record<string, z.ZodType> = {
    [collection]: z.array(item),
    [`${collection}_links`]: links,
    next: z.string().nullish(),
    links: z.union([z.object({ next: z.string().nullish() }), z.array(z.unknown()).transform(() => null)]).nullish(),
    truncated: z.literal(false, 'the cloud cut the list short').optional(),
  };
  return z.object(shape).transform((body) => {
    const listed = (body[`${collection}_links`] as z.output<typeof links>)?.find(({ rel }) => rel === 'next');
    const { next, links: identityLinks } = body as { next?: string; links?: { next?: string } };
    const href = listed?.href ?? next ?? identityLinks?.next;
    const query = new URLSearchParams(href?.split('?')[1]);
    return {
      items: body[collection] as T[],
      next: href ? Object.fromEntries([...query.keys()].map((name) => [name, query.getAll(name)])) : undefined,
    };
  });
}

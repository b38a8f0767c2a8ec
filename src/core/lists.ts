/** For a message: the first `most` names, and how many follow. */
export function someOf(names: string[], most: number): string {
  return names.slice(0, most).join(', ') + (names.length > most ? ` and ${names.length - most} more` : '');
}

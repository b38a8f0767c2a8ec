/** A file that ships in the package. The path holds in `src/cli`, in `dist/cli` and for the bundle there. */
export function packageFile(name: string): URL {
  return new URL(`../../${name}`, import.meta.url);
}

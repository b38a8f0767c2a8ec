export function controlPlaneImages(kubernetes: string): string[] {
  return [kubernetes];
}

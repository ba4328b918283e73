/** A chart or a kustomization. Its paths are relative to the checkout. */
export interface Subject {
  kind: 'chart' | 'kustomization';
  path: string;
  /** The values file of a chart that does not render without one. */
  values?: string;
  inflatesChart?: boolean;
  /** Files, and folders of which any file may be read. */
  reads: string[];
  /** The kustomizations and charts that it includes, at any depth. */
  buildsOn: string[];
  /** Why it is not rendered. */
  skipped?: string;
}

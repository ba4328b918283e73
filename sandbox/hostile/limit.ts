/** What the chart's limit of 1 GiB gives a controller: in such a container, Node's heap has 524 MiB. */
export const underChartLimit = {
  nodeFlags: '--max-old-space-size=512 --max-semi-space-size=4',
  env: { LANDFALL_MEMORY_LIMIT: `${2 ** 30}` },
};

/** What the chart's limit of 1 GiB gives a controller: Node takes half of it for its heap. */
export const underChartLimit = { nodeFlag: '--max-old-space-size=512', env: { LANDFALL_MEMORY_LIMIT: `${2 ** 30}` } };

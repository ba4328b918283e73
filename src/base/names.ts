/** On a controller's Lease, by which commands find its namespace. */
export const leaseLabel = 'landfall.dev/controller';

/** While a ConfigMap of this name lies beside a controller's Lease, that controller begins no write. */
export const pauseName = 'landfall-pause';

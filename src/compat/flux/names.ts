export const imageGroup = 'image.toolkit.fluxcd.io';
export const fluxFinalizer = 'finalizers.fluxcd.io';

/** Each is the name of a Deployment, of a field manager, and the start of that of a Lease. */
export const fluxControllers = ['image-reflector-controller', 'image-automation-controller'];
export const fluxLeases = fluxControllers.map((name) => `${name}-leader-election`);

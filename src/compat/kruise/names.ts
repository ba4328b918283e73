export const kruiseGroup = 'apps.kruise.io';
export const kruiseWebhook = 'kruise-mutating-webhook-configuration';

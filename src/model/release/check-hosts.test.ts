import { expect, test } from 'vitest';
import { requireAllowedHosts } from './check-hosts.ts';

const rules = [
  { namespaces: ['*'], hosts: ['*.$NAMESPACE.svc'] },
  { namespaces: ['shop-*'], hosts: ['prometheus.monitoring'] },
];
const http = (url, headers?) => ({ http: { url, headers } });
const prometheus = { prometheus: { address: 'http://prometheus.monitoring:9090' } };

test.each([
  ['bank', http('http://API.bank.svc:8080/healthz')],
  ['shop-prod', prometheus],
  ['bank', { job: {} }],
])('%s may run %j', (namespace, check) => {
  expect(() => requireAllowedHosts(rules, namespace, check, 'check')).not.toThrow();
});

test.each([
  ['shop-prod', http('http://api.bank.svc/healthz'), 'check.http asks api.bank.svc'],
  ['bank', http('http://api.bank.svc.example.com'), 'asks api.bank.svc.example.com'],
  ['bank', http('http://api.bank.svc', { Host: 'admin.example.com' }), 'asks admin.example.com'],
  ['bank', prometheus, 'check.prometheus asks prometheus.monitoring'],
])('%s may run %j only where there are no rules', (namespace, check, cause) => {
  expect(() => requireAllowedHosts(rules, namespace, check, 'check')).toThrow(cause);
  expect(() => requireAllowedHosts(undefined, namespace, check, 'check')).not.toThrow();
});

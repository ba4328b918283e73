import { second } from '../../base/duration.ts';
import { messageOf, Refusal } from '../../base/problem.ts';
import { sentence } from '../../base/text.ts';
import type { Secret } from '../../model/api/objects.ts';
import type { CheckSpec, HttpCheck, PrometheusCheck } from '../../model/api/release-spec.ts';
import { type Answer, sampleOfHttp, sampleOfPrometheus, shownQuery, shownUrl } from '../../model/release/answers.ts';
import type { Sample } from '../../model/release/samples.ts';
import { AddressRefused } from '../http/address.ts';
import { HttpClient, type HttpRequest } from '../http/client.ts';
import { secretValue } from '../kube/secrets.ts';
import type { Services } from '../services.ts';

/** Puts one HTTP or Prometheus check to its server. */

const mostBytes = 2 ** 20;

function authorizationIn(secret: Secret | undefined): Record<string, string> {
  // A file that was made with echo ends in a line break.
  const [token, username, password] = ['token', 'username', 'password'].map((key) =>
    secret ? secretValue(secret, key)?.replace(/^\uFEFF|[\r\n]+$/g, '') : undefined,
  );
  if (token) return { authorization: `Bearer ${token}` };
  return username ? { authorization: `Basic ${Buffer.from(`${username}:${password ?? ''}`).toString('base64')}` } : {};
}

/** A connection is not kept, as a Service would send each request on it to the same pod. */
async function send({ guard }: Services, request: HttpRequest, secret: Secret | undefined): Promise<Answer> {
  const [extraCa, cert, key] = ['ca.crt', 'tls.crt', 'tls.key'].map((name) => secret && secretValue(secret, name));
  const client = new HttpClient({ guard, tls: { extraCa, cert, key } });
  try {
    const headers = { ...request.headers, ...authorizationIn(secret) };
    const response = await client.open({ ...request, headers, limitMs: 10 * second });
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of response as AsyncIterable<Buffer>) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > mostBytes) break;
    }
    return { status: response.statusCode ?? 0, body: Buffer.concat(chunks).toString() };
  } finally {
    client.close();
  }
}

function unanswered(subject: string, error: unknown): Sample {
  if (error instanceof Refusal) throw error;
  return {
    kind: error instanceof AddressRefused ? 'invalid' : 'none',
    text: `${subject}: ${sentence(messageOf(error))}`,
  };
}

function askHttp(services: Services, check: HttpCheck, secret: Secret | undefined): Promise<Sample> {
  return send(services, { url: new URL(check.url), headers: check.headers }, secret).then(
    (answer) => sampleOfHttp(check, answer),
    (error: unknown) => unanswered(`GET ${shownUrl(check.url)} got no answer`, error),
  );
}

function askPrometheus(services: Services, check: PrometheusCheck, secret: Secret | undefined): Promise<Sample> {
  const url = new URL(check.address);
  url.pathname = `${url.pathname.replace(/(\/api\/v1(\/query)?)?\/*$/, '')}/api/v1/query`;
  url.searchParams.set('query', check.query);
  return send(services, { url, headers: check.headers }, secret).then(
    (answer): Sample =>
      answer.body.length > mostBytes
        ? { kind: 'invalid', text: `${shownQuery(check)} gives more than 1 MiB of series, so it must aggregate them.` }
        : sampleOfPrometheus(check, answer),
    (error: unknown) => unanswered(`${shownQuery(check)} got no answer from ${shownUrl(check.address)}`, error),
  );
}

export function askServer(services: Services, { http, prometheus }: CheckSpec, secret?: Secret): Promise<Sample> {
  if (http) return askHttp(services, http, secret);
  if (prometheus) return askPrometheus(services, prometheus, secret);
  throw new Error('A Job has no server to ask.');
}

// Loaded on first use. Once bundled, a CommonJS package keeps its named exports only through a file like this.
export { HttpProxyAgent } from 'http-proxy-agent';
export { HttpsProxyAgent } from 'https-proxy-agent';

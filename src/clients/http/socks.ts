// Loaded on first use. Once bundled, a CommonJS package keeps its named exports only through a file like this.
export { SocksClient } from 'socks';

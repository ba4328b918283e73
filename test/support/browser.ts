import { chromium } from 'playwright-core';
import { toolPath } from '../../sandbox/tools/install.ts';

/** A page in real Chromium, where no name resolves but `*.test`, to loopback. `errors` are the page's own. */
export async function openPage(site, options = {}) {
  const browser = await chromium.launch({
    executablePath: toolPath('chromium'),
    args: [
      '--disable-gpu',
      '--disable-quic',
      '--no-proxy-server',
      '--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    ],
  });
  site.onClose(() => browser.close());
  const permissions = ['clipboard-read', 'clipboard-write'];
  const page = await browser.newPage({ viewport: { width: 1400, height: 800 }, permissions, ...options });
  page.setDefaultTimeout(120_000);
  const errors = [];
  page.on('pageerror', ({ message }) => errors.push(message));
  return { page, errors };
}

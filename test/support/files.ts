import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';
import { Tree } from '../../src/model/edit/tree.ts';
import { planFiles } from '../../src/render/plan.ts';

export const api = 'registry.example.com/shop/api';
export const web = 'registry.example.com/shop/web';
export const digest = `sha256:${'a'.repeat(64)}`;
export const oldDigest = `sha256:${'b'.repeat(64)}`;

/** A temporary folder. A file is text, bytes, `{link}`, or a value to write as YAML. */
export function folderOf(files) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'landfall-test-')));
  const write = (more) => {
    for (const [name, content] of Object.entries(more)) {
      const path = join(root, name);
      mkdirSync(dirname(path), { recursive: true });
      if (typeof content === 'string' || Buffer.isBuffer(content)) writeFileSync(path, content);
      else if (content.link) symlinkSync(content.link, path);
      else writeFileSync(path, stringify(content));
    }
  };
  write(files);
  return {
    root,
    write,
    read: (name: string) => readFileSync(join(root, name), 'utf8'),
    tree: () => new Tree(root),
    /** An image is a reference or a whole `WantedImage`. */
    plan({ images, path = '.', ...request }, context = {}) {
      const wanted = images.map((image) => (typeof image === 'string' ? { image } : image));
      return planFiles(new Tree(root), { ...request, path, images: wanted }, context);
    },
    save: (plan) => write(Object.fromEntries(plan.files.map(({ path, content }) => [path, content]))),
    [Symbol.dispose]: () => rmSync(root, { recursive: true, force: true }),
  };
}

export const inFolder = (folder: string, files) =>
  Object.fromEntries(Object.entries(files).map(([name, content]) => [`${folder}/${name}`, content]));

export const written = (plan) => Object.fromEntries(plan.edits.map(({ path, to }) => [path, to]));

export const problemFrom = (work: Promise<unknown>) =>
  work.then(
    (result) => ({ notRefused: result }),
    (error) => error.problem ?? Promise.reject(error),
  );

/** A Deployment as text, so that its parts may be templates. */
export function deploymentText(name: string, image: string, { labels = '', container = 'app', more = '' } = {}) {
  return `apiVersion: apps/v1
kind: Deployment
metadata:
  name: ${name}
spec:
  replicas: 0
  selector:
    matchLabels:
      app: ${name}
  template:
    metadata:
      labels:
        app: ${name}
${labels && `        ${labels}\n`}    spec:
      containers:
        - name: ${container}
          image: ${image}
${more && `          ${more}\n`}`;
}

/** The files of a chart. `templates` is one image expression, or texts by file name. */
export function chartOf(values, templates, metadata = {}) {
  const texts = typeof templates === 'string' ? { 'app.yaml': deploymentText('api', `"${templates}"`) } : templates;
  return {
    'Chart.yaml': { apiVersion: 'v2', name: 'shop', version: '1.0.0', appVersion: '0.9.0', ...metadata },
    'values.yaml': values,
    ...inFolder('templates', texts),
  };
}

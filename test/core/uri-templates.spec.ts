import { Injectable } from '@nestjs/common';
import { Allow } from 'class-validator';
import { McpResource } from 'nestjs-mcp-tools';
import { closeApps, PLATFORMS, startApp, type TestApp } from '../support/app.js';

afterAll(closeApps);

class Variables {
  @Allow() a?: unknown;
  @Allow() b?: unknown;
  @Allow() c?: unknown;
}

function resourceAt(uri: string, name = 'read') {
  @Injectable()
  class Files {
    @McpResource({ uri, name, description: 'Its variables.' })
    read(variables: Variables) {
      return { ...variables };
    }
  }
  return Files;
}

const NOT_FOUND = undefined;
const READS: [template: string, uri: string, variables: object | undefined][] = [
  ['/x/{a}', '/x/Hello%20World%21', { a: 'Hello World!' }],
  ['/x/{a}', '/x/feature%2Flogin', { a: 'feature/login' }],
  ['/x/{a}', '/x/v1..v2', { a: 'v1..v2' }],
  ['/x/{a}', '/x/1/2', NOT_FOUND],
  ['/x/{a}', '/x/1?b=2', NOT_FOUND],
  ['/x/{a}', '/x/%E0', NOT_FOUND],
  ['/x/{a}', '/x/..%2F..%2Fsecret', NOT_FOUND],
  ['/x/{a}', '/x/%2e%2e%5Csecret', NOT_FOUND],
  ['/x/{a}', '/x/..', NOT_FOUND],
  ['/x/{a}', '/x/%2Fetc%2Fpasswd', NOT_FOUND],
  ['/x/{a}', '/x/secret%00.txt', NOT_FOUND],
  ['/x/{a,b}', '/x/1024,a%2Cb', { a: '1024', b: 'a,b' }],
  ['/x/{a*}', '/x/red,green', { a: ['red', 'green'] }],
  ['/x/{a}-{b}.txt', '/x/one-two-three.txt', { a: 'one-two', b: 'three' }],
  ['/x/{+a}', '/x/docs/read%20me.md', { a: 'docs/read me.md' }],
  ['/x/{+a}', '/x/docs/../../secret', NOT_FOUND],
  ['/x/{+a}', '/x//etc/passwd', NOT_FOUND],
  ['{+a}', '/home/me', { a: '/home/me' }],
  ['/x/{+a}/here', '/x/one/two/here', { a: 'one/two' }],
  ['/x{/a}', '/x/one', { a: 'one' }],
  ['/x{/a,b}', '/x/one/two', { a: 'one', b: 'two' }],
  ['/x{/a,b}', '/x/one', { a: 'one' }],
  ['/x{/a,b}', '/x', {}],
  ['/x{/a,b}', '/xy', NOT_FOUND],
  ['/x{/a*}', '/x/red/gr%2Feen/blue', { a: ['red', 'gr/een', 'blue'] }],
  ['/x{/a*}', '/x/red', { a: ['red'] }],
  ['/x{/a*}', '/x/red/../blue', NOT_FOUND],
  ['/x/{a}{.b}', '/x/report.v2.json', { a: 'report.v2', b: 'json' }],
  ['/x/{a}{.b}', '/x/report', { a: 'report' }],
  ['/x/www{.a*}', '/x/www.example.com', { a: ['example', 'com'] }],
  ['/x/{a}{#b}', '/x/page#part/2', { a: 'page', b: 'part/2' }],
  ['/x/{a}{#b}', '/x/page', { a: 'page' }],
  ['/x/{a}{?b,c}', '/x/1?c=..%2F3&b=2', { a: '1', b: '2', c: '../3' }],
  ['/x/{a}{?b,c}', '/x/1?a=2', { a: '1' }],
  ['/x{?a*}{&b}', '/x?a=red&a=green&b=', { a: ['red', 'green'], b: '' }],
  ['/x?fixed=yes{&a,b}', '/x?fixed=yes&b=2&a=1', { a: '1', b: '2' }],
  ['/x?fixed=yes{&a,b}', '/x?fixed=no&a=1', NOT_FOUND],
  ['/x?q={a}&page={b}', '/x?q=a%26b&page=2', { a: 'a&b', b: '2' }],
  ['/x/{a}-{b}-{c}/end', `/x/${'-'.repeat(2000)}/x/end`, NOT_FOUND],
];

describe.each(PLATFORMS)('a URI template on %s', (platform) => {
  const templates = [...new Set(READS.map(([template]) => template))];
  const scheme = (template: string) => `t${templates.indexOf(template)}://`;
  let app: TestApp;
  beforeAll(async () => {
    const providers = templates.map((template, at) => resourceAt(scheme(template) + template, `r${at}`));
    app = await startApp({ platform, providers });
  });

  it.each(READS)('%s is read as RFC 6570 expands it (%#)', async (template, uri, variables) => {
    const { result, error } = await app.rpc('resources/read', { uri: scheme(template) + uri });
    expect(result ? JSON.parse(result.contents[0].text) : error.code).toEqual(variables ?? -32002);
  });
});

it.each([
  ['{;a}', 'cannot be read back'],
  ['{a:3}', 'cannot be read back'],
  ['{=a}', 'cannot be read back'],
  ['{}', 'cannot be read back'],
  ['{a', 'without its pair'],
  ['{a}{b}', 'where {a} ends and {b} begins'],
  ['{/a*,b}', 'where {a} ends and {b} begins'],
  ['{?a}/x', 'must stand at the end'],
  ['{a}/{a}', 'twice'],
])('the template %s fails the boot', async (template, reason) => {
  await expect(startApp({ providers: [resourceAt(`files://x/${template}`)] })).rejects.toThrow(reason);
});

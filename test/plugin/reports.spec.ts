import { Injectable, ParseArrayPipe } from '@nestjs/common';
import { McpArg, McpTool } from 'nestjs-mcp-tools';
import { closeApps, startApp } from '../support/app.js';
import { build } from './build.js';

afterEach(closeApps);

const boot = (provider: any) => startApp({ mcp: { auth: false }, providers: [provider] });

describe('a type that JSON cannot express', () => {
  const { app: built, reports } = build({
    'app.ts': `import { Allow } from 'class-validator';
      import { McpArg, McpTool } from 'nestjs-mcp-tools';
      import type { Lost } from './nowhere';
      interface Job {
        name: string;
        onDone?: () => void;
        amount: number | Map<string, number>;
      }
      interface Endless<T> { next?: Endless<T[]> }
      export class Partly { /** . */ @McpTool() run(job: Job) { return 'ran'; } }
      export class Wholly { /** . */ @McpTool() run(input: { tags: Set<string> }) {} }
      export class Unresolved { /** . */ @McpTool() run(@McpArg('lost') lost: Lost) {} }
      export class Expanding { /** . */ @McpTool() run(input: Endless<string>) {} }
      export class JobDto { @Allow() key: symbol; }
      export class InDto { /** . */ @McpTool() run(job: JobDto) {} }`,
  });

  test('is reported by the build with its file and line', () => {
    expect(reports).toEqual(
      [
        'app.ts:6: the type `() => void` cannot be expressed as JSON.',
        'app.ts:7: the type `Map<string, number>` cannot be expressed as JSON.',
        'app.ts:11: the type `Set<string>` cannot be expressed as JSON.',
        'app.ts:12: the type `Lost` is not resolved.',
        'app.ts:13: the type `Endless<string>` has over 200 nested types.',
      ].map((report) => `[nestjs-mcp-tools] ${report}`),
    );
  });

  test('cannot be sent where the rest of the type does without it', async () => {
    const app = await boot(built.Partly);
    expect((await app.call('run', { name: 'a', amount: 1 })).text).toBe('ran');
    expect((await app.call('run', { name: 'a', amount: {}, onDone: 1 })).text).toMatch(
      /amount must be a number; onDone is not a known field/,
    );
  });

  test.each([
    ['Wholly', 11],
    ['Unresolved', 12],
    ['Expanding', 13],
  ])('fails the boot of %s, which needs it', async (name, line) => {
    await expect(boot(built[name])).rejects.toThrow(new RegExp(`${name}.run: .*app.ts:${line}: the type`));
  });

  test("is a warning in a DTO's field that no validator types", async () => {
    expect((await boot(built.InDto)).logs.warn.join()).toMatch(/JobDto.key takes any value .*app.ts:14/);
  });
});

test('lets nothing through a field whose type contains itself and cannot be expressed', async () => {
  const { app: built } = build({
    'app.ts': `import { McpArg, McpTool } from 'nestjs-mcp-tools';
      interface Job { step: Step; run: () => void }
      interface Step { job?: Job; name: string }
      export class Jobs { /** . */ @McpTool() run(input: { job?: Job; step: Step }) { return 'ran'; } }`,
  });
  const app = await boot(built.Jobs);
  expect((await app.call('run', { step: { name: 'a', job: {} } })).text).toMatch(
    /step.job is not a known field/,
  );
});

test("reads a package's types, and the fields of a class that only another library decorates", async () => {
  const { app: built } = build({
    'orm.d.ts': 'export declare function Prop(): PropertyDecorator; export interface Money { cents: number }',
    'orm.js': 'exports.Prop = () => () => {};',
    'app.ts': `import { McpTool } from 'nestjs-mcp-tools';
      import { type Money, Prop } from './orm';
      export class Car {
        @Prop() price: Money;
        constructor(copied: Car) { this.price = copied.price; }
      }
      export class Cars { /** . */ @McpTool() add(car: Car) { return { isCar: car instanceof Car, ...car.price }; } }`,
  });
  const app = await boot(built.Cars);
  expect((await app.call('add', { price: { cents: '5' } })).data).toEqual({ isCar: true, cents: 5 });
  expect((await app.call('add', { price: {} })).text).toMatch(/price.cents is required/);
});

test('reads `| null` from the source where strictNullChecks is off', async () => {
  const { app: built } = build(
    {
      'app.ts': `import { McpTool } from 'nestjs-mcp-tools';
        export class Notes {
          /** . */
          @McpTool() save(input: { text: string | null; title: string; tag: string | undefined }) { return input; }
        }`,
    },
    { strict: false },
  );
  const app = await boot(built.Notes);
  expect((await app.call('save', { text: null, title: 'a' })).data).toEqual({ text: null, title: 'a' });
  expect((await app.call('save', { text: 'a', title: null })).text).toMatch(/title must be a string/);
});

describe('without the plugin', () => {
  test('an interface fails the boot, which names the plugin', async () => {
    @Injectable()
    class Cars {
      @McpTool({ description: '.' })
      add(_car: { brand: string }) {}
    }
    await expect(boot(Cars)).rejects.toThrow(/leaves no metadata.*built without the compiler plugin/);
  });

  test('a tool with no description fails the boot, which names the plugin', async () => {
    @Injectable()
    class Cars {
      /** Counts the cars. */
      @McpTool()
      count() {}
    }
    await expect(boot(Cars)).rejects.toThrow(/no description.*built without the compiler plugin/);
  });

  test('an enum that SWC has recorded is enforced', async () => {
    @Injectable()
    class Users {
      @McpTool({ description: '.' })
      grant(@McpArg('role') role: string) {
        return role;
      }
    }
    Reflect.defineMetadata('design:paramtypes', [{ User: 'user' }], Users.prototype, 'grant');
    const app = await boot(Users);
    expect((await app.call('grant', { role: 'user' })).text).toBe('user');
    expect((await app.call('grant', { role: 'superadmin' })).text).toMatch(/role must be one of/);
  });

  test.each([[[]], [[new ParseArrayPipe()]]])(
    'a list with no item type fails the boot with its fixes (%#)',
    async (pipes) => {
      @Injectable()
      class Cars {
        @McpTool({ description: '.' })
        remove(@McpArg('ids', ...pipes) _ids: number[]) {}
      }
      await expect(boot(Cars)).rejects.toThrow(
        /'ids'.* is a list.*ParseArrayPipe\(\{ items.*compiler plugin/,
      );
    },
  );
});

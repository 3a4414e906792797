import { HostTree, type SchematicContext, type Tree } from '@angular-devkit/schematics';
import { nestAdd } from '../../lib/schematics/nest-add.js';

// An ES module, which the devkit needs only for edits of a kind that the schematic does not make.
jest.mock('magic-string', () => ({}));

const MODULE = `import { Module } from '@nestjs/common';

@Module({
  imports: [
    CarsModule, // The stock.
  ],
})
export class AppModule {}
`;

const APP = {
  'package.json': '{ "name": "@acme/cars" }',
  'nest-cli.json': '{\n  "sourceRoot": "src"\n}\n',
  'src/main.ts':
    'const app = await NestFactory.create(AppModule); await app.listen(process.env.PORT ?? 3000);',
  'src/app.module.ts': MODULE,
};

const guard = (name: string, strategy: string) =>
  `export class ${name} extends AuthGuard('${strategy}') {}\n`;

async function add(files: Record<string, string>, options: object = {}) {
  const tree = new HostTree();
  for (const [name, text] of Object.entries({ ...APP, ...files })) tree.create(name, text);
  const printed: string[] = [];
  const context = { logger: { info: (line: string) => printed.push(line) } } as unknown as SchematicContext;
  const run = async () => nestAdd({ sourceRoot: 'src', ...options })(tree, context);
  await run();
  const first = contentsOf(tree);
  await run();
  expect(contentsOf(tree)).toEqual(first);
  return { files: first, printed: printed.join('\n'), config: JSON.parse(first['nest-cli.json']) };
}

function contentsOf(tree: Tree) {
  const files: Record<string, string> = {};
  tree.visit((path) => (files[path.slice(1)] = tree.readText(path)));
  return files;
}

beforeAll(() => jest.replaceProperty(process, 'argv', [...process.argv, '--no-interactive']));

test('puts the endpoint behind the login guard, and not a sign-in, refresh or roles guard', async () => {
  const { files, config, printed } = await add(
    {
      'src/auth/guards.ts':
        guard('LocalAuthGuard', 'local') +
        guard('RenewGuard', 'jwt-refresh') +
        guard('OptionalJwtGuard', 'jwt') +
        guard('JwtAuthGuard', 'jwt') +
        'export class RolesGuard { canActivate() { throw new UnauthorizedException(); } }',
    },
    { routes: true },
  );
  expect(files['src/app.module.ts']).toBe(`import { Module } from '@nestjs/common';
import { McpModule } from 'nestjs-mcp-tools';
import { JwtAuthGuard } from './auth/guards';

@Module({
  imports: [
    CarsModule, // The stock.
    McpModule.forRoot({ routes: true, auth: { guards: [JwtAuthGuard] } }),
  ],
})
export class AppModule {}
`);
  expect(config).toEqual({ sourceRoot: 'src', compilerOptions: { plugins: ['nestjs-mcp-tools'] } });
  expect(printed).toContain('claude mcp add --transport http cars http://localhost:3000/mcp --header');
});

test("finds Passport's guard where the app uses it directly", async () => {
  const { files } = await add({
    'src/cars.ts': `import { AuthGuard } from '@nestjs/passport';
      @UseGuards(AuthGuard('google')) class A {}
      @UseGuards(AuthGuard('jwt'), RolesGuard) class B {}`,
  });
  expect(files['src/app.module.ts']).toMatch(/from '@nestjs\/passport'.*guards: \[AuthGuard\('jwt'\)\]/s);
});

test("proposes the guard of a JWT strategy where the app's own is built in a function", async () => {
  const { files } = await add({
    'src/jwt.strategy.ts':
      "import { Strategy } from 'passport-jwt'; class Jwt extends PassportStrategy(Strategy) {}",
  });
  expect(files['src/app.module.ts']).toContain("guards: [AuthGuard('jwt')]");
});

test('closes the endpoint with an API key where no guard reads a credential', async () => {
  const { files, printed } = await add({
    'src/a.ts': 'export class AuthGuard { canActivate() { return true; } }',
  });
  expect(files['src/app.module.ts']).toContain('forRoot({ auth: { guards: [McpApiKeyGuard] } })');
  expect(files['src/mcp-api-key.guard.ts']).toContain('process.env.MCP_API_KEY');
  expect(printed).toContain('Set MCP_API_KEY');
});

test('lists a guard with dependencies as a provider of a module that uses it', async () => {
  const { files } = await add({
    'src/auth.guard.ts': `export class AuthGuard {
      constructor(private readonly jwt: JwtService) {}
      canActivate() { throw new UnauthorizedException(); }
    }`,
    'src/cars/cars.controller.ts': '@UseGuards(AuthGuard) export class CarsController {}',
    'src/cars/cars.module.ts':
      "import 'a';\n@Module({ controllers: [CarsController] }) export class CarsModule {}",
  });
  expect(files['src/cars/cars.module.ts']).toMatch(
    /\{ AuthGuard \} from '..\/auth.guard'.*providers: \[AuthGuard\]/s,
  );
});

test('leaves the endpoint to a global login guard', async () => {
  const { files, printed } = await add({
    'src/a.ts': `${guard('JwtGuard', 'jwt')} const global = { provide: APP_GUARD, useClass: JwtGuard };`,
  });
  expect(files['src/app.module.ts']).toContain('McpModule.forRoot(),');
  expect(printed).toContain('behind JwtGuard');
});

test('opens the endpoint only when told to', async () => {
  const { files, printed } = await add({ 'src/a.ts': guard('JwtGuard', 'jwt') }, { auth: 'none' });
  expect(files['src/app.module.ts']).toContain('forRoot({ auth: false })');
  expect(printed).toContain('Anyone can reach the endpoint');
});

test('refuses a guard that the app does not have', async () => {
  await expect(add({ 'src/a.ts': guard('JwtGuard', 'jwt') }, { auth: 'JwtGard' })).rejects.toThrow(
    'Give --auth one of: JwtGuard, api-key, none.',
  );
});

test.each([
  ['{}', '{ imports: [McpModule.forRoot({ auth: false })] }'],
  ['{ imports: [] }', '{ imports: [McpModule.forRoot({ auth: false })] }'],
  ['{ imports: [A], providers: [] }', '{ imports: [A, McpModule.forRoot({ auth: false })], providers: [] }'],
  ['{ imports }', '{ imports: [...imports, McpModule.forRoot({ auth: false })] }'],
  ['{ imports: a ? b : c }', '{ imports: [...a ? b : c, McpModule.forRoot({ auth: false })] }'],
])('adds to @Module(%s) of the class that the app is created from', async (before, after) => {
  const { files } = await add(
    {
      'src/main.ts': 'NestFactory.create<App>(Root.register(), adapter);',
      'src/root.ts': `import 'a';\n@Module(${before}) export class Root {}`,
    },
    { auth: 'none' },
  );
  expect([files['src/root.ts'], files['src/app.module.ts']]).toEqual([
    expect.stringContaining(after),
    MODULE,
  ]);
});

test("keeps a project's other plugins, and passes the metadata of an Rspack build", async () => {
  const api = { sourceRoot: 'src', compilerOptions: { plugins: [{ name: '@nestjs/swagger' }] } };
  const { files, config } = await add({
    'package.json': '{ "type": "module" }',
    'nest-cli.json': JSON.stringify({
      compilerOptions: { builder: 'rspack', typeCheck: false },
      projects: { api },
    }),
  });
  expect(config.compilerOptions).toEqual({ builder: 'rspack', typeCheck: true });
  expect(config.projects.api.compilerOptions.plugins).toEqual([
    { name: '@nestjs/swagger' },
    'nestjs-mcp-tools',
  ]);
  expect(files['src/app.module.ts']).toMatch(/import metadata from '.\/metadata.js'.*, metadata \}\)/s);
});

test("prints the app's port and global prefix", async () => {
  const main = "const port = process.env.PORT || 8080; app.setGlobalPrefix('/api/'); app.listen(port);";
  expect((await add({ 'src/main.ts': main })).printed).toContain(' http://localhost:8080/api/mcp ');
});

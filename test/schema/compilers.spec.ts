import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { transformSync } from '@swc/core';
import ts from 'typescript';
import { outputOf, planOf, schemaOf, send, shaped } from './plans.js';

const SOURCE = `
import { PartialType } from '@nestjs/swagger';
import { Type } from 'class-transformer';
import { IsEnum, IsInt, IsNotEmpty, IsOptional, IsString, ValidateNested } from 'class-validator';

export enum Fuel { Petrol = 'petrol', Electric = 'electric' }

export class WheelDto {
  @IsInt() inches!: number;
}

export class CarDto {
  /** The maker's name. */
  @IsNotEmpty() brand!: string;
  @IsEnum(Fuel) fuel!: Fuel;
  @IsOptional() @IsString() note?: string | null;
  @IsOptional() limit = 20;
  @IsOptional() @ValidateNested({ each: true }) @Type(() => WheelDto) wheels?: WheelDto[];
}

export class UpdateCarDto extends PartialType(CarDto) {}

export class ListingDto {
  /**
   * In euros.
   * @example 9500
   */
  price!: number;
  state!: 'new' | 'used';
  seen?: Date;
  tags!: string[];
  seller!: { name: string; rating?: number };
  spare!: WheelDto | null;
  similar?: ListingDto[];
}
`;

const root = join(__dirname, '../..');
const project = mkdtempSync(join(tmpdir(), 'dto-builds-'));
symlinkSync(join(root, 'node_modules'), join(project, 'node_modules'), 'junction');
afterAll(() => rmSync(project, { recursive: true }));

const compilerOptions = {
  module: 'commonjs',
  target: 'es2023',
  strict: true,
  experimentalDecorators: true,
  emitDecoratorMetadata: true,
};

function load(name: string, code: string) {
  writeFileSync(join(project, `${name}.cjs`), code);
  return require(join(project, `${name}.cjs`));
}

const byTypeScript = (useDefineForClassFields: boolean) =>
  ts.transpileModule(SOURCE, { compilerOptions: { ...(compilerOptions as object), useDefineForClassFields } })
    .outputText;

const bySwc = (useDefineForClassFields: boolean) =>
  transformSync(SOURCE, {
    swcrc: false,
    module: { type: 'commonjs' },
    jsc: {
      target: 'es2022',
      parser: { syntax: 'typescript', decorators: true },
      transform: { legacyDecorator: true, decoratorMetadata: true, useDefineForClassFields },
    },
  }).code;

function expectCarSchema({ CarDto, UpdateCarDto }: any) {
  expect(schemaOf(CarDto)).toMatchObject({
    properties: {
      brand: { type: 'string', minLength: 1 },
      fuel: { type: 'string', enum: ['petrol', 'electric'] },
      note: { type: ['string', 'null'] },
      limit: { type: 'number', default: 20 },
      wheels: { type: ['array', 'null'], items: { properties: { inches: { type: 'integer' } } } },
    },
    required: ['brand', 'fuel'],
  });
  expect(Object.keys(schemaOf(UpdateCarDto).properties)).toHaveLength(5);
  expect(schemaOf(UpdateCarDto).required).toBeUndefined();
}

it.each<[string, boolean, (define: boolean) => string]>([
  ['tsc', true, byTypeScript],
  ['tsc', false, byTypeScript],
  ['swc', true, bySwc],
  ['swc', false, bySwc],
])('a DTO reads the same from %s, with useDefineForClassFields: %s', async (name, define, compile) => {
  const dtos = load(`${name}-${define}`, compile(define));
  expectCarSchema(dtos);
  expect(await send(dtos.CarDto, { brand: 'a', fuel: 'Petrol', limit: '5' })).toEqual({
    brand: 'a',
    fuel: 'petrol',
    limit: 5,
  });
  expect(planOf(dtos.ListingDto).warnings).toHaveLength(define ? 1 : 0);
});

describe('nest build with the Swagger CLI plugin', () => {
  let dtos: any;

  beforeAll(() => {
    const write = (name: string, json: object) => writeFileSync(join(project, name), JSON.stringify(json));
    mkdirSync(join(project, 'src'));
    writeFileSync(join(project, 'src/car.dto.ts'), SOURCE);
    write('package.json', { name: 'cars' });
    write('tsconfig.json', {
      compilerOptions: { ...compilerOptions, rootDir: 'src', outDir: 'dist', skipLibCheck: true, types: [] },
      include: ['src'],
    });
    write('nest-cli.json', {
      compilerOptions: { plugins: [{ name: '@nestjs/swagger', options: { introspectComments: true } }] },
    });
    execFileSync(process.execPath, [join(root, 'node_modules/@nestjs/cli/bin/nest.js'), 'build'], {
      cwd: project,
    });
    dtos = require(join(project, 'dist/car.dto.js'));
  }, 120_000);

  it('adds the comments to what the validators say', () => {
    expectCarSchema(dtos);
    expect(schemaOf(dtos.UpdateCarDto).properties.brand.description).toBe("The maker's name.");
  });

  it('describes a class that has no decorator', () => {
    expect(planOf(dtos.ListingDto).warnings).toEqual([]);
    expect(schemaOf(dtos.ListingDto)).toMatchObject({
      properties: {
        price: { type: 'number', description: 'In euros.', examples: [9500] },
        state: { type: 'string', enum: ['new', 'used'] },
        seen: { format: 'date-time' },
        tags: { type: 'array', items: { type: 'string' } },
        seller: { type: 'object', properties: { name: {}, rating: {} } },
        similar: { items: { $ref: '#/$defs/ListingDto' } },
      },
      required: ['price', 'state', 'tags', 'seller', 'spare'],
    });
  });

  it('shapes results by it', () => {
    const listing = { price: 1, state: 'new', tags: [], seller: { name: 'a' }, spare: null };
    expect(shaped(dtos.ListingDto, { ...listing, cost: 1, similar: [{ ...listing, cost: 1 }] })).toEqual({
      ...listing,
      similar: [listing],
    });
    expect(outputOf(dtos.ListingDto).schema?.properties.price).toEqual({
      type: 'number',
      description: 'In euros.',
    });
  });
});
